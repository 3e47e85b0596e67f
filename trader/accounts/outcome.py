"""What a step did, and where it leaves the account."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import pandas as pd

from storage.database import Database
from trader.accounts.account import (
    get_account,
)
from trader.accounts.intake import Intake, last_frozen_day
from trader.accounts.orders import order_table, orders_of
from trader.core import clock
from trader.text.numbers import listed, money, plural
from trader.text.terminal import Page, Readable


@dataclass(repr=False)
class Step(Readable):
    """What a step did. `days` is empty if there was nothing new."""

    name: str
    days: list[date] = field(default_factory=list)
    fits: int = 0
    status: str = "not started"
    last_day: date | None = None
    equity: float | None = None
    orders: pd.DataFrame = field(default_factory=pd.DataFrame)
    problem: str | None = None  # what it is waiting for, or why the account is stale
    absent: list[str] = field(default_factory=list)  # bars that these days went without
    stale: bool = False
    due: datetime | None = None  # when the next day can be stepped

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"orders": self.orders.to_dict("records")}

    def page(self) -> Page:
        title = f"{self.name}: {plural(len(self.days), 'new day')}; {self.status}"
        if self.last_day:
            title += f", equity {money(self.equity)} on {self.last_day}"
        tables = [order_table(self.orders)] if len(self.orders) else []
        return Page(
            title, self.problem or "", tables, [f"{listed(self.absent)}."] if self.absent else []
        )


def with_outcome(database: Database, done: Step, intake: Intake | None, as_of: date | None) -> Step:
    """Fill in where the account now stands, and what it is waiting for."""
    with database.read() as transaction:
        account = get_account(transaction, done.name)
        done.orders = orders_of(account, last_frozen_day(transaction, account))
    done.status, done.last_day, done.equity = account.status, account.last_day, account.book.equity
    if intake is None or account.finished:
        return done
    timetable = intake.timetable
    done.due = timetable.due(account.last_day)
    next_day = timetable.next_day(account.last_day)
    done.absent = [text for day in done.days for text in intake.readiness.absent.get(day, [])]
    wanted = all(next_day <= last for last in (as_of, timetable.settings.data.end) if last)
    if intake.readiness.awaited:
        done.problem = f"Waiting for {intake.readiness.awaited}."
    elif wanted and clock.now() >= done.due:
        stale = timetable.staleness(account.last_day, as_of)
        done.stale = stale is not None
        done.problem = stale or f"Waiting for the targets' bars of {next_day}."
    return done
