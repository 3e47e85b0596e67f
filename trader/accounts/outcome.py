"""What a step did, and where it leaves the account."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import pandas as pd

from storage.database import Database
from trader.accounts.health import WAITING, health
from trader.accounts.holds import explanation, holding
from trader.accounts.intake import Intake
from trader.accounts.orders import order_table
from trader.core import clock
from trader.text.numbers import listed, money, plural
from trader.text.terminal import Page, Readable


@dataclass(repr=False)
class Step(Readable):
    """What a paper step did, and where it left the account.

    `days` lists the days stored, and is empty if there was nothing new. `fits` counts the models
    fitted. `status`, `last_day` and `equity` are the account's afterwards, and `orders` is the
    table of its next orders. `problem` says what it is waiting for, if anything. It is `held` if a
    suspect price stops its next day, and `stale` if that day is overdue.
    """

    name: str
    days: list[date] = field(default_factory=list)
    fits: int = 0
    opened: bool = False  # whether this step opened the account
    status: str = "not started"
    last_day: date | None = None
    equity: float | None = None
    orders: pd.DataFrame = field(default_factory=pd.DataFrame)
    problem: str | None = None  # what it is waiting for, or why the account is held or stale
    absent: list[str] = field(default_factory=list)  # bars that these days went without
    held: bool = False  # whether a suspect bar holds the next day
    stale: bool = False
    due: datetime | None = None  # when the next day can be stepped
    notes: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"orders": self.orders.to_dict("records")}

    @property
    def title(self) -> str:
        title = f"{self.name}: {plural(len(self.days), 'new day')}; {self.status}"
        return (
            f"{title}, equity {money(self.equity)} on {self.last_day}" if self.last_day else title
        )

    def page(self) -> Page:
        tables = [order_table(self.orders)] if len(self.orders) and not self.held else []
        absent = [f"{listed(self.absent)}."] if self.absent else []
        return Page(self.title, self.problem or "", tables, self.notes + absent)


def with_outcome(database: Database, done: Step, intake: Intake | None, as_of: date | None) -> Step:
    """Fill in where the account now stands, and what it is waiting for."""
    now = health(database, done.name)
    done.status, done.last_day, done.equity = now.status, now.last_day, now.equity
    done.orders, done.due = now.orders, now.due
    if now.due is None and not now.account.finished:
        done.notes.append(now.ended)
    if intake is None or now.due is None:
        return done
    timetable = intake.timetable
    next_day = timetable.next_day(now.last_day)
    if suspects := holding(intake.suspects):
        done.held, done.problem = True, explanation(suspects)
    elif intake.readiness.awaited:
        done.problem = f"{WAITING}{intake.readiness.awaited}."
    elif next_day <= (as_of or next_day) and clock.now() >= now.due:
        stale = timetable.staleness(now.last_day, as_of)
        done.stale = stale is not None
        done.problem = stale or f"{WAITING}the targets' bars of {next_day}."
    if now.stopped_series and not (done.held or done.stale):
        done.stale, done.problem = True, now.stopped_series
    return done
