"""An account's days, in spans that each ran under one set of terms."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import pandas as pd

from models.forecaster import Floats
from storage import panels
from storage.accounts import Terms
from storage.database import Transaction
from strategies.records import Book, Ledger
from trader.accounts.account import Account
from trader.accounts.corrections import cash_by_day
from trader.config.registry import Lineup, build_lineup
from trader.config.settings import Settings
from trader.config.stored import stored_settings
from trader.core.errors import InputError
from trader.data.panel import Panel
from trader.engine.trading import trade


@dataclass(frozen=True)
class Span:
    terms: Terms
    panel: Panel  # the prices that these terms used, up to the span's last day
    start: int  # the panel's row of its first day

    @cached_property
    def settings(self) -> Settings:
        return stored_settings(self.terms.settings)

    @property
    def days(self) -> pd.DatetimeIndex:
        return self.panel.dates[self.start :]

    def stored_forecasts(self, signals: pd.DataFrame) -> Floats:
        table = signals.pivot(index="date", columns="symbol", values="forecast")
        values: Floats = table.reindex(self.days, columns=self.settings.trading.targets).to_numpy()
        return values

    def trade(self, forecasts: Floats, book: Book | None, corrections: pd.DataFrame) -> Ledger:
        return trade(
            self.settings,
            self.panel,
            self.start,
            forecasts,
            book,
            paused=self.terms.status == "paused",
            corrections=cash_by_day(corrections),
        )


def read_spans(
    transaction: Transaction, account: Account, frozen: Panel, until: date | None = None
) -> list[Span]:
    """Oldest first, up to `until` or the last day. Of two terms for a day, the later one holds.

    `frozen` is the account's whole panel. Those that it has replaced are read here.
    """
    read = {account.run.panel_id: frozen}
    spans, last = [], until or account.last_day
    for terms in reversed(account.terms):
        first = terms.after + timedelta(1) if terms.after else account.first_day
        if first > last:
            continue
        panel_id = terms.panel_id or account.run.panel_id
        if panel_id not in read:
            read[panel_id] = Panel.restored(panels.read_panel(transaction, panel_id))
        panel = read[panel_id]
        spans.append(Span(terms, panel[: panel.row(last + timedelta(1))], panel.row(first)))
        last = first - timedelta(1)
    return [span for span in reversed(spans) if len(span.days)]


def current_lineup(terms: Terms) -> Lineup | None:
    """The forecasters of these terms, or None if their code is no longer what it was."""
    try:
        lineup = build_lineup(stored_settings(terms.settings).model)
    except InputError:  # The user's own forecaster has been edited or moved since.
        return None
    return lineup if lineup.versions == terms.model_versions else None
