"""Trades an account's new days, and stores each in a transaction of its own."""

import logging
from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd

from storage import accounts, panels, runs
from storage.accounts import Terms
from storage.database import Database, Transaction
from storage.runs import DailyRows
from strategies.records import Book, Ledger
from trader.accounts.account import Account, get_account, record_event, save_book
from trader.accounts.intake import Intake, keep_files
from trader.core import clock
from trader.core.errors import InputError
from trader.core.versions import library_versions
from trader.engine.forecasts import Forecasts
from trader.engine.plan import Plan
from trader.engine.trading import ledger_history, trade
from trader.text.numbers import money, plural
from trader.text.progress import track

log = logging.getLogger("trader")

PAUSED = "the account is paused"
# A long catch-up logs only its latest days.
DAYS_LOGGED = 10


def post_days(
    database: Database, account: Account | None, intake: Intake, plan: Plan, forecasts: Forecasts
) -> list[date]:
    """Return the days stored. A new account is opened in its first day's transaction."""
    settings, days = plan.settings, plan.panel.dates[plan.start :]
    paused = account is not None and account.status == "paused"
    reasons = np.full_like(forecasts.reasons, PAUSED) if paused else forecasts.reasons
    fill_times = intake.timetable.fill_times(days)
    retrainings = plan.retrainings()
    book = account.book if account else None
    stored = []
    for offset, day in track(enumerate(days.date), len(days), "Trading"):
        row, today = plan.start + offset, slice(offset, offset + 1)
        values = forecasts.values[today, 0]
        ledger = trade(settings, plan.panel, row, values, book, paused=paused)
        history = ledger_history(
            ledger, settings.trading.targets, values, reasons[today], retrainings
        )
        late = bool(clock.now() > fill_times[offset])
        history = history._replace(signals=history.signals.assign(made_at=clock.stamp(), late=late))
        with database.write() as transaction:
            account = account or _open(transaction, intake, plan, ledger.book)
            _store_day(transaction, account, plan, row, history, ledger.book)
            for kind, detail in _events(intake, plan, row, ledger):
                record_event(transaction, account.run.id, day, kind, detail)
        book = ledger.book
        stored.append(day)
        if len(days) - offset <= DAYS_LOGGED:
            log.info("%s %s: %s", settings.name, day, _decision(plan, ledger, late))
        if book.ruined:
            break
    return stored


def _open(transaction: Transaction, intake: Intake, plan: Plan, book: Book) -> Account:
    """Freeze the days before the first, and store the account's first terms."""
    name, settings = plan.settings.name, plan.settings.model_dump(mode="json")
    run = runs.add_run(
        transaction,
        "paper",
        name,
        panel_id=panels.add_panel(transaction, plan.panel[: plan.start].stored(), None),
        settings=settings,
        versions=library_versions(),
        summary={"exchange": intake.timetable.exchange, "first_day": book.day},
    )
    accounts.add_account(transaction, run.id, name, asdict(book))
    accounts.add_terms(transaction, run.id, Terms(None, "active", settings, plan.lineup.versions))
    keep_files(transaction, run.id, intake.listings)
    return get_account(transaction, name)


def _store_day(
    transaction: Transaction, account: Account, plan: Plan, row: int, history: DailyRows, book: Book
) -> None:
    run = account.run
    if accounts.read_terms(transaction, run.id) != account.terms:
        raise InputError(f"The account {run.name} was changed during this step. Run it again.")
    panels.extend_panel(transaction, run.panel_id, plan.panel[row : row + 1].stored().rows)
    retrainings = _new_retrainings(transaction, run.id, history)
    runs.add_history(transaction, run.id, history._replace(retrainings=retrainings))
    save_book(transaction, run.id, book)
    metrics = {"total_return": book.equity / plan.settings.trading.cash - 1}
    runs.update_run(
        transaction, run.id, summary=run.summary | {"last_day": book.day, "metrics": metrics}
    )


def _new_retrainings(transaction: Transaction, run_id: int, history: DailyRows) -> pd.DataFrame:
    """The models in force, if not yet stored. Later ones are dated by their first use."""
    in_force = history.latest_retraining
    stored = runs.latest_fit_keys(transaction, run_id)
    if stored == in_force["fit_key"].tolist():
        return in_force[:0]
    return in_force.assign(date=history.pnl["date"].iloc[0]) if stored else in_force


def _events(intake: Intake, plan: Plan, row: int, ledger: Ledger) -> list[tuple[str, str]]:
    panel = plan.panel
    events = [("absent", text) for text in intake.readiness.absent.get(panel.dates[row].date(), [])]
    splits = panel.split_factor[row] / panel.split_factor[row - 1]
    events += [
        ("split", f"{symbol}: each share is now {split:.6g}")
        for symbol, split in zip(panel.symbols, splits, strict=True)
        if abs(split - 1) > 1e-4
    ]
    if ledger.book.ruined:
        events.append(("ruined", "equity fell to zero, so every position was closed"))
    return events


def _decision(plan: Plan, ledger: Ledger, late: bool) -> str:
    book = ledger.book
    signals = ", ".join(
        f"{symbol} {('flat', 'long', 'short')[signal]}"
        for symbol, signal in zip(plan.settings.traded, book.signals, strict=True)
    )
    orders = sum(shares is not None for shares in book.pending)
    return (
        f"equity {money(book.equity)}, {plural(len(ledger.trades), 'fill')}; {signals};"
        f" {plural(orders, 'order')}{' (late)' if late else ''}"
    )
