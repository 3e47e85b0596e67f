"""What the result of every kind of run has."""

from functools import cached_property
from typing import Any

import pandas as pd

from storage import panels
from storage.database import Database
from storage.runs import RunRow
from trader.config.stored import stored_settings
from trader.config.validation import nearest
from trader.core.errors import InputError
from trader.data.panel import Panel
from trader.results.judging import judged
from trader.results.terms import dated_terms
from trader.text.terminal import Readable


class RunResult(Readable):
    """What every kind of run has.

    `run` is its id, `settings` all that it was made with, and `summary` a dict of its results, with
    the verdict's `finding`. `fits` counts the models fitted for it, and `cached_fits` those reused.
    """

    exports: tuple[str, ...] = ("prices",)

    def __init__(self, database: Database, stored: RunRow, fits: int = 0, cached_fits: int = 0):
        with database.read() as transaction:
            (stored,) = judged(transaction, [stored])
            self.terms = dated_terms(transaction, stored)
        self.database = database
        self.row = stored
        self.run = stored.id
        self.settings = stored_settings(stored.settings)
        self.summary = stored.summary
        self.fits = fits
        self.cached_fits = cached_fits

    @property
    def name(self) -> str:
        """The name given by `trader name`, or else the config's."""
        return self.row.label or self.row.name

    @property
    def note(self) -> str | None:
        """The text given by `trader note`."""
        return self.row.note

    @cached_property
    def panel(self) -> Panel:
        with self.database, self.database.read() as transaction:
            return Panel.restored(panels.read_panel(transaction, self.row.panel_id))

    @property
    def prices(self) -> pd.DataFrame:
        """The aligned prices that were used, and the returns that models saw."""
        rows = self.panel.stored().rows
        symbols = pd.array(self.panel.symbols, dtype=str).take(rows.pop("position"))
        rows.insert(1, "symbol", symbols)
        return rows.drop(columns="next_open") if self.panel.predates_horizons else rows

    @property
    def config_names_prices(self) -> bool:
        """Whether its settings say where its prices are, which they cannot for a DataFrame."""
        from trader.data.sources import SAMPLE

        data = self.settings.data
        return bool(data.files or data.symbols) or self.panel.listed == list(SAMPLE)

    def table(self, name: str) -> pd.DataFrame:
        """The table that `trader export` prints under this `name`."""
        if name not in self.exports:
            raise InputError(f"A {self.row.kind} has no {name}. {nearest(name, self.exports)}")
        return getattr(self, name)

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        stored = self.row
        return {
            "run": stored.id,
            "kind": stored.kind,
            "name": self.name,
            "note": self.note,
            "created_at": stored.created_at,
            "fits": self.fits,
            "cached_fits": self.cached_fits,
            **self.summary,
            "settings": stored.settings,
            "versions": stored.versions,
        }
