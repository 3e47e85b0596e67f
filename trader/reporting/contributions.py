"""What each term of the fits in force added to the forecasts that were traded."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.analysis.wording import period_name
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.horizon import held_days, held_steps, misses_next_day
from trader.reporting.fits import UsedFit
from trader.text.numbers import plural


class Contributions(NamedTuple):
    """The parts of one target's forecasts."""

    terms: list[str]
    values: Floats  # (days, terms)
    remainder: str  # names whatever else went into the forecast: a vote, or a nonlinear model


@dataclass(frozen=True)
class Spell:
    """Consecutive days with the same fits and settings."""

    settings: Settings
    panel: Panel
    fits: list[UsedFit]
    fitted: int  # the panel's row on which the fits' window ends
    rows: slice  # of the panel

    def __len__(self) -> int:
        return len(self._fills_at_next_close)

    def horizons(self, column: int) -> list[str]:
        """For the target in that column, what each day's forecast is of, in words."""
        count = held_days(self.settings, self.panel)
        period = period_name(self.panel.periods_per_year)
        span = f"The {period if count == 1 else plural(count, period)} after"
        words = [f"{span} this one", f"{span} the next, since an order fills at the next close"]
        return [words[late] for late in self._fills_at_next_close[:, column].tolist()]

    def contributions(self, column: int) -> Contributions:
        """For the target in that column. An ensemble's members have equal shares."""
        members = len({used.model for used in self.fits})
        terms: dict[str, Floats] = defaultdict(lambda: np.zeros(len(self)))
        unsplit = {}
        for series, step, days in self._forecasts_traded(column):
            for used, returns in zip(self.fits, self._windows, strict=True):
                if used.fit is None or used.only not in ("", series):
                    continue
                found = None
                if returns is not None:
                    found = used.fit.contributions(returns, series, len(self), step)
                if found is None:
                    unsplit[f"{used.model} as a whole"] = True
                    continue
                prefix, share = f"{used.model}: " if members > 1 else "", days / members
                for name, values in found.items():
                    terms[prefix + name] += values * share
        if self.settings.model.get("combine") == "vote":
            unsplit["the vote"] = True
        by_day = np.array(list(terms.values())).reshape(len(terms), len(self)).T
        return Contributions(list(terms), by_day, " and ".join(unsplit))

    def _forecasts_traded(self, column: int) -> Iterator[tuple[str, int, NDArray[np.bool_]]]:
        """Each series and step ahead that is part of a target's forecast, and on which days."""
        target, late = self.settings.trading.targets[column], self._fills_at_next_close[:, column]
        for first in np.unique(late, return_index=True)[1]:
            row = self.rows.start + first
            for series, step in held_steps(self.settings, self.panel, row, target):
                yield series, step, late == late[first]

    @cached_property
    def _fills_at_next_close(self) -> NDArray[np.bool_]:
        return misses_next_day(self.settings, self.panel[self.rows], self.settings.trading.fill)

    @cached_property
    def _windows(self) -> list[Floats | None]:
        return [self._returns(used) for used in self.fits]

    def _returns(self, used: UsedFit) -> Floats | None:
        """From the start of the fit's window to the spell's end; None if a series is missing."""
        if used.fit is None or not set(used.fit.columns) <= set(self.panel.symbols):
            return None
        schedule = self.settings.schedule
        first = (
            1 if schedule.expanding else self.fitted + 1 - schedule.window - used.fit.rows_needed
        )
        columns = self.panel.columns(used.fit.columns)
        return self.panel.change[max(first, 1) : self.rows.stop, columns]
