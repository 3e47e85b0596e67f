"""Trades an account's new days, and stores them in one transaction."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd

from storage import accounts, panels, runs, trials
from storage.accounts import Terms
from storage.database import Database, Transaction
from storage.runs import DailyRows
from strategies.records import Book, Ledger
from trader.accounts.account import Account, check_unchanged, get_account, record_event, save_book
from trader.accounts.corrections import cash_by_day, corrections_due
from trader.accounts.feeds import Feed, last_bar, save_feeds
from trader.accounts.intake import Intake
from trader.accounts.orders import SIDES, split_ratios
from trader.core import clock
from trader.core.versions import library_versions
from trader.data.bars import simple_ratio
from trader.data.panel import Panel
from trader.engine.forecasts import Forecasts
from trader.engine.horizon import misses_next_day
from trader.engine.plan import Plan
from trader.engine.trading import ledger_history, trade
from trader.text.numbers import money, plural

log = logging.getLogger("trader")

PAUSED = "the account was paused"
HORIZON_UPGRADE = (
    "an order that fills at the next close now trades the forecast of the day after that, which is"
    " the day that the position will be held"
)
# The events that follow from a day's prices, so that a rewind undoes them with the day.
DAILY_EVENTS = ("absent", "correction", "repaired", "rescaled", "ruined", "split", "stopped")

DayEvent = tuple[date, str, str]  # its day, kind and detail


def post_days(
    database: Database, account: Account | None, intake: Intake, plan: Plan, forecasts: Forecasts
) -> list[date]:
    """Return the days stored. A new account is opened in the same transaction."""
    settings, first_day = plan.settings, plan.panel.dates[plan.start].date()
    paused, book, corrections, redone_until = False, None, None, None
    if account:
        paused, book = account.next_terms[0].status == "paused", account.book
        with database.read() as transaction:
            corrections = corrections_due(transaction, account, intake, first_day)
            redone_until = accounts.last_undone_day(transaction, account.run.id)
    cash = {} if corrections is None else cash_by_day(corrections)
    ledger = trade(
        settings, plan.panel, plan.start, forecasts.traded, book, paused=paused, corrections=cash
    )
    days = plan.panel[plan.start : plan.start + len(ledger.pnl)]
    late = intake.timetable.fill_times(days.dates) < clock.now()
    late |= days.dates.date <= (redone_until or date.min)
    history = _daily_rows(plan, forecasts, ledger, late, paused=paused)
    with database.write() as transaction:
        if account:
            check_unchanged(transaction, account)
            history = history._replace(retrainings=_new_retrainings(transaction, account, history))
            was_old = plan.panel[: plan.start].predates_horizons
            if was_old and misses_next_day(settings, days, settings.trading.fill).any():
                record_event(
                    transaction, account.run.id, account.last_day, "upgraded", HORIZON_UPGRADE
                )
        else:
            account = _open(transaction, intake, plan, ledger.book)
        run = account.run
        save_feeds(transaction, run.id, intake.feeds, days)
        panels.extend_panel(transaction, run.panel_id, days.stored().rows)
        runs.add_history(transaction, run.id, history)
        save_book(transaction, account, ledger.book)
        trials.record_trial(
            transaction, f"account {run.id}", account.first_day, days.dates[-1].date()
        )
        if corrections is not None:
            accounts.add_corrections(transaction, run.id, corrections)
        for event in sorted(_events(intake, plan, ledger, corrections), key=lambda each: each[0]):
            record_event(transaction, run.id, *event)
    log.info("%s %s: %s", settings.name, ledger.book.day, _decision(plan, ledger, late[-1]))
    return list(days.dates.date)


def _daily_rows(
    plan: Plan, forecasts: Forecasts, ledger: Ledger, late: np.ndarray, *, paused: bool
) -> DailyRows:
    targets = plan.settings.trading.targets
    reasons = np.full_like(forecasts.reasons, PAUSED) if paused else forecasts.reasons
    history = ledger_history(ledger, targets, forecasts.traded, reasons, plan.retrainings())
    signals = history.signals.assign(
        made_at=clock.stamp(),
        late=late.repeat(len(targets)),
        **forecasts.signal_columns(slice(len(late))),
    )
    return history._replace(signals=signals)


def _open(transaction: Transaction, intake: Intake, plan: Plan, book: Book) -> Account:
    """Store the prices of the days before the first, and the account's first terms."""
    name, settings = plan.settings.name, plan.settings.model_dump(mode="json")
    first_day = plan.panel.dates[plan.start].date()
    run = runs.add_run(
        transaction,
        "paper",
        name,
        panel_id=panels.add_panel(transaction, plan.panel[: plan.start].stored(), None),
        settings=settings,
        versions=library_versions(),
        summary={"exchange": intake.timetable.exchange, "first_day": first_day},
    )
    accounts.add_account(transaction, run.id, name, asdict(book))
    accounts.add_terms(transaction, run.id, Terms(None, "active", settings, plan.lineup.versions))
    return get_account(transaction, name)


def _new_retrainings(
    transaction: Transaction, account: Account, history: DailyRows
) -> pd.DataFrame:
    """Those of the new days. A model that new terms put in force is dated by its first use."""
    retrainings, first_day = history.retrainings, history.pnl["date"].iloc[0]
    earlier = retrainings["date"] < first_day
    stored = runs.latest_fit_keys(transaction, account.run.id)
    new_terms = account.next_terms[0].after == account.last_day
    if new_terms and retrainings["fit_key"][earlier].tolist() != stored:
        return retrainings.assign(date=retrainings["date"].clip(lower=first_day))
    return retrainings[~earlier]


def _events(
    intake: Intake, plan: Plan, ledger: Ledger, corrections: pd.DataFrame | None
) -> Iterator[DayEvent]:
    last_day = ledger.pnl[-1].date
    for day, texts in intake.readiness.absent.items():
        yield from ((day, "absent", text) for text in texts if day <= last_day)
    days = plan.panel[plan.start - 1 : plan.start + len(ledger.pnl)]
    yield from _repairs(intake.feeds, days)
    yield from _splits(days)
    for row in [] if corrections is None else corrections.itertuples():
        yield (
            row.date.date(),
            "correction",
            f"{row.symbol}: the source changed the distribution of {row.ex_date.date()}, so the"
            f" account {'receives' if row.amount > 0 else 'pays'} {money(abs(row.amount))}",
        )
    for day, symbol, text in ledger.stops:
        yield day, "stopped", f"{symbol}: {text}" if symbol else text
    if ledger.book.ruined:
        yield last_day, "ruined", "equity fell to zero, so every position was closed"


def _repairs(feeds: dict[str, Feed], days: Panel) -> Iterator[DayEvent]:
    """Those that the screen made to the new bars. `days` begins with the day before them."""
    for symbol, feed in feeds.items():
        for repair in feed.listing.repairs:
            if last_bar(days[:1], symbol) < repair.last <= last_bar(days, symbol):
                day = days.dates[max(1, days.row(repair.last))].date()
                yield day, "repaired", str(repair).rstrip(".")


def _splits(days: Panel) -> Iterator[DayEvent]:
    """`days` begins with the day before the new ones."""
    ratios = split_ratios(days)
    for row, column in np.argwhere(np.isfinite(ratios)):
        ratio = ratios[row, column]
        # A file of adjusted closes alone is rescaled by each dividend, which is thus reinvested.
        is_split = abs(ratio - 1) > 0.1 or simple_ratio(ratio, 1e-5, largest_term=20)
        detail = f"{days.symbols[column]}: each share is now {ratio:.6g}"
        yield days.dates[row].date(), "split" if is_split else "rescaled", detail


def _decision(plan: Plan, ledger: Ledger, late: bool) -> str:
    book = ledger.book
    signals = ", ".join(
        f"{symbol} {SIDES[signal]}"
        for symbol, signal in zip(plan.settings.traded, book.signals, strict=True)
    )
    orders = sum(shares is not None for shares in book.pending)
    return (
        f"equity {money(book.equity)}, {plural(len(ledger.trades), 'fill')}; {signals};"
        f" {plural(orders, 'order')}{', made after the fact' if late else ''}"
    )
