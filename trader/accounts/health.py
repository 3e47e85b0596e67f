"""Where each account stands now. This reads no history, so it is cheap enough to poll."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from storage import accounts, runs
from storage.database import Database, Transaction
from trader.accounts.account import Account, frozen_days, get_account
from trader.accounts.holds import explanation, holding, stored_suspects
from trader.accounts.orders import orders_of, positions_of, whole_positions
from trader.accounts.timetable import Timetable
from trader.core import clock
from trader.data import exchanges
from trader.data.panel import STALE_AFTER, Panel
from trader.text.numbers import listed, money, plural
from trader.text.terminal import Page, Readable, Table

# How a stored problem begins.
FAILED, WAITING = "The step failed: ", "Waiting for "
# Longer than the gap between two monthly bars.
TWO_DAYS_WITHIN = timedelta(days=70)


@dataclass(frozen=True)
class Health:
    """An account's condition, positions and next orders. Shares are today's real ones."""

    account: Account
    prices: Panel  # of its last day
    last_pnl: float  # that day's change in equity

    @property
    def run(self) -> int:
        return self.account.run.id

    @property
    def name(self) -> str:
        return self.account.run.name

    @property
    def status(self) -> str:
        """Active, paused, closed or ruined."""
        return self.account.status

    @property
    def last_day(self) -> date:
        return self.account.last_day

    @property
    def equity(self) -> float:
        return self.account.book.equity

    @property
    def pnl(self) -> float:
        return self.equity - self.account.settings.trading.cash

    @property
    def total_return(self) -> float:
        return self.pnl / self.account.settings.trading.cash

    @cached_property
    def timetable(self) -> Timetable:
        return self.account.timetable

    @property
    def condition(self) -> str:
        """One of ok, waiting, held, stale, failed, paused, closed, ended and ruined."""
        return self._diagnosis[0]

    @property
    def sentence(self) -> str | None:
        """The condition in words, with what to do about it; None if it is ok."""
        return self._diagnosis[1]

    @property
    def needs_attention(self) -> bool:
        return self.condition in ("held", "stale", "failed")

    @property
    def stale(self) -> str | None:
        """Why the account is behind or has no forecast, or None."""
        if self.due is None:
            return None
        return self.timetable.staleness(self.last_day) or self.stopped_series

    @property
    def ended(self) -> str:
        return f"The account has ended, since data.end is {self.account.settings.data.end}."

    @property
    def stopped_series(self) -> str | None:
        """Which series have had no bar for too long, in a sentence; None if all are up to date."""
        if not (symbols := [name for name in self.prices.stale if name in self.prices.listed]):
            return None
        return (
            f"The account is stale: {listed(symbols)} has had no bar for over {STALE_AFTER} trading"
            " days, so what depends on it stays flat. If a predictor was delisted or renamed,"
            " change the config and run `trader paper apply`."
        )

    @property
    def why_untradable(self) -> str | None:
        """Why `orders` must not be sent to a broker, or None if they are current."""
        if self.due is None or self.condition in ("held", "failed"):
            return self.sentence
        day = self.timetable.next_day(self.last_day)
        if clock.now() >= self.timetable.close(day):
            over = f"The account's orders were for {day}, which is over. Step it first."
            return self.timetable.staleness(self.last_day) or over
        return None

    @cached_property
    def expires(self) -> datetime | None:
        """When the account turns stale unless it is stepped; None if it has no next day."""
        return None if self.account.finished else self.timetable.deadline(self.last_day)

    @cached_property
    def due(self) -> datetime | None:
        """When the next day can be stepped; None if there is none."""
        return self.timetable.due(self.last_day) if self.expires else None

    @property
    def held_days(self) -> int:
        """The finished trading days that wait behind a suspect bar."""
        if self.condition != "held":
            return 0
        exchange = self.timetable.exchange
        today = exchanges.last_finished_day(exchange, clock.now())
        return len(exchanges.sessions(exchange, self.last_day + timedelta(1), today))

    @cached_property
    def positions(self) -> pd.DataFrame:
        return positions_of(self.account, self.prices)

    @cached_property
    def orders(self) -> pd.DataFrame:
        """Empty for an account that has no next day."""
        return orders_of(self.account, self.prices)[: None if self.due else 0]

    @property
    def targets(self) -> dict[str, int]:
        """By traded symbol, the whole shares that are held once the open orders have filled."""
        _, wanted = whole_positions(self.account, self.prices)
        return dict(zip(self.account.settings.traded, map(int, wanted), strict=True))

    @cached_property
    def _diagnosis(self) -> tuple[str, str | None]:
        account, problem = self.account, self.account.state.problem or ""
        if account.status == "closed":
            return "closed", f"The account is closed. It ended at its value of {self.last_day}."
        if account.status == "ruined":
            return "ruined", (
                f"The account was ruined on {self.last_day}. If a bad price did that, correct it"
                " and run `trader paper rewind`."
            )
        if problem.startswith(FAILED):
            return "failed", problem
        if self.due is None:
            return "ended", self.ended
        if suspects := holding(stored_suspects(account)):
            return "held", explanation(suspects)
        if stale := self.stale:
            return "stale", stale
        if account.status == "paused":
            return "paused", "The account is paused: it holds its positions, and sends no orders."
        return ("waiting", problem) if problem.startswith(WAITING) else ("ok", None)

    def as_dict(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "name": self.name,
            "status": self.status,
            "health": self.condition,
            "stale": self.stale is not None,
            "held": self.condition == "held",
            "held_days": self.held_days,
            "problem": self.sentence
            if self.needs_attention or self.condition == "waiting"
            else None,
            "last_day": self.last_day,
            "equity": self.equity,
            "cash": self.account.book.cash,
            "pnl": self.pnl,
            "last_pnl": self.last_pnl,
            "last_run": self.account.state.stepped_at,
            "next_run": self.due and self.due.isoformat(),
            "positions": self.positions.to_dict("records"),
            "orders": self.orders.to_dict("records"),
        }


@dataclass(repr=False)
class Overview(Readable):
    """Every paper account of a database, in `accounts`.

    Each has a `name`, a `condition` such as "ok" or "stale", its `last_day`, `equity` and `pnl`
    (profit and loss), and tables of its `positions` and `orders`.
    """

    accounts: list[Health]

    def as_dict(self) -> dict[str, Any]:
        return {"accounts": [each.as_dict() for each in self.accounts]}

    def page(self) -> Page:
        if not self.accounts:
            return Page(
                "There is no paper account. `trader paper step CONFIG` opens one.", "", [], []
            )
        header = [
            "Account",
            "Health",
            "Last day",
            "Equity",
            "Profit",
            "Last day's profit",
            "Orders",
        ]
        rows = [
            [
                each.name,
                each.condition,
                str(each.last_day),
                *map(money, (each.equity, each.pnl, each.last_pnl)),
                str(len(each.orders)),
            ]
            for each in self.accounts
        ]
        notes = [f"{each.name}: {each.sentence}" for each in self.accounts if each.needs_attention]
        return Page(plural(len(rows), "paper account"), "", [Table(header, rows, left=3)], notes)


def health(database: Database, name: str) -> Health:
    with database.read() as transaction:
        return _read(transaction, name)


def healths(database: Database) -> list[Health]:
    """That of every account, oldest first."""
    with database.read() as transaction:
        return [_read(transaction, name) for name in accounts.account_names(transaction)]


def _read(transaction: Transaction, name: str) -> Health:
    account = get_account(transaction, name)
    recent = runs.read_rows(transaction, account.run.id, "pnl", account.last_day - TWO_DAYS_WITHIN)
    last_pnl = np.diff([account.settings.trading.cash, *recent["equity"][-2:]])[-1]
    return Health(account, frozen_days(transaction, account, account.last_day), float(last_pnl))
