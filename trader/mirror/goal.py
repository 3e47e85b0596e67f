"""What a paper account wants the broker to hold, and for which trading day."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

import numpy as np
import pandas as pd

from storage.database import Database
from trader.accounts.account import frozen_days
from trader.accounts.health import health
from trader.accounts.orders import split_ratios
from trader.data.exchanges import NEW_YORK
from trader.data.panel import Panel

# A broker that has not applied a split by then never will.
SPLITS_REMEMBERED = timedelta(days=30)
HALTS = {
    "held": "the account is waiting at a suspect price",
    "failed": "the account's last step failed",
    "ended": "the account has reached its data.end",
}


@dataclass(frozen=True)
class Goal:
    run_id: int
    name: str
    opened_at: str
    session: date  # the trading day after the account's last
    opens_at: str
    targets: dict[str, int]  # whole real shares, once the account's open orders have filled
    splits: dict[str, dict[date, float]]  # recent ones, by symbol: new shares for one old
    finished: bool
    unfit: str | None  # why no account like this can be mirrored
    halted: str | None  # why this one sends nothing now

    @classmethod
    def of(cls, database: Database, name: str) -> Self:
        with database.read() as transaction:
            state = health(database, name)
            account, timetable = state.account, state.timetable
            since = account.last_day - SPLITS_REMEMBERED
            recent = frozen_days(transaction, account, since)
        settings, session = account.settings, timetable.next_day(account.last_day)
        unfit = halted = None
        if settings.trading.fill != "next-open":
            unfit = f'its trading.fill is {settings.trading.fill}, and the mirror needs "next-open"'
        elif timetable.exchange != NEW_YORK:
            unfit = (
                f"it trades on the {timetable.exchange} calendar, and the mirror needs New York's"
            )
        # Whether the account is behind is for the broker's clock to say, in `obstacle`.
        if account.status != "active":
            halted = f"the account is {account.status}"
        elif state.condition in HALTS:
            halted = HALTS[state.condition]
        elif state.stopped_series:
            halted = "the account is stale, since one of its series has stopped"
        return cls(
            account.run.id,
            name,
            account.run.created_at,
            session,
            timetable.fill_times(pd.DatetimeIndex([account.last_day]))[0].isoformat(),
            state.targets,
            {symbol: _splits(recent, symbol) for symbol in state.targets},
            account.finished,
            unfit,
            halted or unfit,
        )

    def obstacle(self, session: date) -> str | None:
        """Why no order may be sent for the broker's next `session`, if none may."""
        if self.halted or session == self.session:
            return self.halted
        if session > self.session:
            return (
                f"the account is stale: its orders were for {self.session}, which is over, and old"
                " days are never replayed. Run `trader paper step` first"
            )
        return f"its orders are for {self.session}, and the broker would fill them on {session}"


def _splits(panel: Panel, symbol: str) -> dict[date, float]:
    ratios = split_ratios(panel)[:, panel.symbols.index(symbol)]
    split = np.isfinite(ratios)
    return dict(zip(panel.dates[split].date, ratios[split].tolist(), strict=True))
