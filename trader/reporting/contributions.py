"""What each term of the fits in force added to the forecasts that were traded."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis.wording import period_name
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.horizon import held_days, held_steps, misses_next_day
from trader.reporting.fits import UsedFit
from trader.text.numbers import plural


@dataclass(frozen=True)
class Spell:
    """Consecutive days with the same fits and settings. `rows` and `fitted` are the panel's."""

    settings: Settings
    panel: Panel
    fits: list[UsedFit]
    fitted: int
    rows: slice

    @property
    def days(self) -> Panel:
        return self.panel[self.rows]

    def horizons(self) -> list[list[str]]:
        """By target, then by day: what the forecast is of, in words."""
        count = held_days(self.settings, self.panel)
        period = period_name(self.panel.periods_per_year)
        span = f"The {period if count == 1 else plural(count, period)} after"
        words = np.array([f"{span} this one", f"{span} the next, at whose close an order fills"])
        late = misses_next_day(self.settings, self.days, self.settings.trading.fill)
        by_target: list[list[str]] = words[late.T.astype(int)].tolist()
        return by_target

    def contributions(self) -> list[tuple[list[str], Floats, str]]:
        """By target: its terms' names, their (days, terms) contributions, and what else counts.

        An ensemble's members have equal shares. The last item names the part of the forecast that
        no term gives: a vote, or a model that is not linear.
        """
        late = misses_next_day(self.settings, self.days, self.settings.trading.fill)
        windows = [self._returns(used) for used in self.fits]
        return [
            self._of_target(target, is_late, windows)
            for target, is_late in zip(self.settings.trading.targets, late.T, strict=True)
        ]

    def _of_target(
        self, target: str, late: Floats, windows: list[Floats | None]
    ) -> tuple[list[str], Floats, str]:
        members = len({used.model for used in self.fits})
        terms: dict[str, Floats] = defaultdict(lambda: np.zeros(len(late)))
        whole = {}
        for row in np.unique(late, return_index=True)[1]:
            share = (late == late[row]) / members
            for series, step in held_steps(
                self.settings, self.panel, self.rows.start + row, target
            ):
                for used, returns in zip(self.fits, windows, strict=True):
                    if used.fit is None or used.only not in ("", series):
                        continue
                    found = None
                    if returns is not None:
                        found = used.fit.contributions(returns, series, len(late), step)
                    if found is None:
                        whole[used.model] = True
                    else:
                        _add(terms, found, share, f"{used.model}: " * (members > 1))
        others = [f"{model} as a whole" for model in whole]
        others += ["the vote"] * (self.settings.model.get("combine") == "vote")
        values = np.array(list(terms.values())).reshape(len(terms), len(late)).T
        return list(terms), values, " and ".join(others)

    def _returns(self, used: UsedFit) -> Floats | None:
        """From the start of the fit's window to the last day."""
        if used.fit is None or not set(used.fit.columns) <= set(self.panel.symbols):
            return None
        schedule = self.settings.schedule
        first = (
            1 if schedule.expanding else self.fitted + 1 - schedule.window - used.fit.rows_needed
        )
        columns = self.panel.columns(used.fit.columns)
        return self.panel.change[max(first, 1) : self.rows.stop, columns]


def _add(terms: dict[str, Floats], found: pd.DataFrame, share: Floats, prefix: str) -> None:
    for name, values in zip(found.columns.tolist(), found.to_numpy().T * share, strict=True):
        terms[prefix + name] += values
