"""The latest window's models, and what they forecast."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models.bands import FEWEST_ERRORS
from models.long import AlwaysLong
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.config.settings import Settings, model_label
from trader.text.numbers import MISSING, listed, number, percent
from trader.text.terminal import Page, Readable, Table, frame_table

TERMS_SHOWN = 8
# The terminal's headings for columns whose names in Python and in JSON are short.
HEADINGS = {
    "of": "",
    "t": "t-ratio",
    "t_ratio": "t-ratio",
    "p_value": "p-value",
    "parameters": "size penalty",
    "p": "AR terms",
    "q": "MA terms",
    "loglik": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
    "ljung_box": "Ljung-Box p",
    "greedy": "in-sample growth",
    "discriminant": "by classifier",
    "inclusion": "probability",
    "size": "terms",
}
SHARES = ("probability", "inclusion", "discriminant", "weight", "gain_share")
TERM_LEGEND = "A term such as SPY(2) is SPY's value two periods earlier."
MASK_LEGEND = (
    "A mask is a set of terms, and the best mask has the lowest score. The forecast averages many"
    " masks, and a term's probability is the weight of those that keep it."
)


class NextForecast(NamedTuple):
    """What a position opened on the last day's signal would be traded on, with its 95% band."""

    forecast: float
    lower: float
    upper: float
    # The first and the last step ahead that it covers. Step 1 is the next period.
    steps: tuple[int, int]


@dataclass(repr=False)
class FitResult(Readable):
    """The forecasts of the latest window, and the models that made them.

    `next_forecast` and `next_band` are by target, as fractions for a series of returns. `models`
    has one entry, or one for each member of an ensemble and each target of a univariate model.
    Each has its `fit`, `residuals`, `forecasts` and `tests()`.

        result = trader.fit()
        result.next_forecast, result.next_band, result.models[0].forecasts
    """

    settings: Settings
    period: str  # such as "day" or "week"
    models: list[FitDiagnostics]
    by_target: dict[str, NextForecast]
    notes: list[str]
    shows_steps: bool
    shows_details: bool

    @property
    def next_forecast(self) -> dict[str, float]:
        """By target, the forecast of the move that the next position would be held over."""
        return {target: each.forecast for target, each in self.by_target.items()}

    @property
    def next_band(self) -> dict[str, tuple[float, float]]:
        """By target, the 95% band of that move."""
        return {target: (each.lower, each.upper) for target, each in self.by_target.items()}

    def as_dict(self) -> dict[str, Any]:
        models = [
            {
                "kind": each.model.kind,
                "series": list(each.window.columns),
                "terms": [term._asdict() for term in each.fit.terms()],
                "score": getattr(each.fit, "score", None),
                "tables": _as_records(each.model_tables()),
                "diagnostics": _as_records(each.tests()),
                "forecasts": each.forecasts.to_dict("records"),
            }
            for each in self.models
        ]
        answer = {"next_forecast": self.next_forecast, "next_band": self.next_band}
        return {"date": self._last_day, **answer, "notes": self._notes(), "models": models}

    def page(self) -> Page:
        tables = [self._forecast_table()] if len(self.by_target) > 1 else []
        for each in self.models:
            prefix = f"{each.model.kind}: " if self.settings.model.get("members") else ""
            tables += [
                _printed(table, prefix + title) for title, table in self._tables(each) if len(table)
            ]
        first, label = self.models[0], model_label(self.settings.model)
        rows = len(first.window) - first.model.presample
        notes = self._notes()
        if any(
            re.search(r"\(\d+\)$", cell) for table in tables for row in table.rows for cell in row
        ):
            notes.append(TERM_LEGEND)
        if any("In best mask" in table.header for table in tables):
            notes.append(MASK_LEGEND)
        if not self.shows_details:
            notes.append("--details (details=True) adds every estimate, the tests and later steps.")
        title = f"{label}, fitted to the {rows:,} returns up to {self._last_day}"
        return Page(title, self._answer(), tables, notes)

    def _answer(self) -> str:
        if len(self.by_target) > 1:
            sides: dict[str, list[str]] = {}
            for target, each in self.by_target.items():
                sides.setdefault(_direction(each.forecast), []).append(target)
            return " ".join(f"{side} for {listed(names, 6)}." for side, names in sides.items())
        ((target, each),) = self.by_target.items()
        if np.isnan(each.forecast):
            return f"No forecast for {target}."
        forecast, band = self._shown(target)
        sentence = f"The forecast for {target} is {forecast} for {self._period(each)}"
        return sentence + ("." if band == MISSING else f", with a 95% band from {band}.")

    def _forecast_table(self) -> Table:
        rows = [
            [target, self._period(each), *self._shown(target)]
            for target, each in self.by_target.items()
        ]
        return Table(["Target", "Period", "Forecast", "95% band"], rows, left=2)

    def _shown(self, target: str) -> tuple[str, str]:
        """A target's forecast and band, as text."""
        forecast, lower, upper, _ = self.by_target[target]
        size, low, high = (self._change(target, value) for value in (forecast, lower, upper))
        return size, MISSING if np.isnan(lower) else f"{low} to {high}"

    def _change(self, target: str, value: float, decimals: int = 2) -> str:
        is_return = self.settings.data.transform_of(target) == "return"
        return percent(value, decimals, "+") if is_return else number(value, "+.3g")

    def _steps(self, each: FitDiagnostics) -> pd.DataFrame:
        """The targets' rows of `forecasts`, with the numbers as text."""
        rows = [
            [series, step, *(self._change(target, value, 3) for value in values)]
            for target in self.by_target
            for series, step, *values in each.forecasts.itertuples(index=False)
            if series in self.settings.data.parts_of(target)
        ]
        return pd.DataFrame(rows, columns=each.forecasts.columns)

    def _period(self, forecast: NextForecast) -> str:
        first, last = forecast.steps
        named = {(1, 1): f"the next {self.period}", (2, 2): f"the {self.period} after next"}
        return named.get(forecast.steps, f"{self.period}s {first} to {last} ahead")

    def _tables(self, each: FitDiagnostics) -> list[tuple[str, pd.DataFrame]]:
        targets = [part for name in self.by_target for part in self.settings.data.parts_of(name)]
        titled = {}
        if self.shows_steps or self.shows_details:
            titled["Forecasts of each step, with 95% bands"] = self._steps(each)
        if self.shows_details:
            return list((titled | each.model_tables() | each.tests()).items())
        terms = each.fit.overview()
        # An equation that is no series, such as that of joint trees, serves every target.
        terms = terms[terms["equation"].isin(targets) | ~terms["equation"].isin(each.fit.columns)]
        if len(self.models) <= TERMS_SHOWN:
            cut = f" ({TERMS_SHOWN} of {len(terms):,})" if len(terms) > TERMS_SHOWN else ""
            titled[f"Leading terms{cut}"] = terms.head(TERMS_SHOWN)
        return list(titled.items())

    def _notes(self) -> list[str]:
        notes = [note for each in self.models for note in each.fit.cautions()]
        made = [each for each in self.by_target.values() if not np.isnan(each.forecast)]
        if any(each.steps[0] == 2 for each in made):
            notes.append(
                "Where the order would fill at the next close, the move up to that close cannot be"
                " traded, so the forecast is of the move after it."
            )
        if any(np.isnan(each.lower) for each in made):
            notes.append(
                f"A band needs the errors of at least {FEWEST_ERRORS} earlier forecasts. Give more"
                " history before the window."
            )
        if any(each.forecast == 0 for each in made):
            notes.append("A forecast of exactly 0 leaves the position flat.")
        if self.settings.model["kind"] == AlwaysLong.kind:
            notes.append("Only the sign of this model's forecast has a meaning.")
        return list(dict.fromkeys([*notes, *self.notes]))

    @property
    def _last_day(self) -> str:
        return str(self.models[0].window.index[-1].date())


def _printed(table: pd.DataFrame, title: str) -> Table:
    shares = {name: table[name].map("{:.1%}".format) for name in SHARES if name in table}
    shown = frame_table(table.assign(**shares).rename(columns=HEADINGS), title)
    header = [name[:1].upper() + name[1:] for name in shown.header]
    return shown._replace(header=header, left=min(shown.left, len(header) - 1))


def _direction(forecast: float) -> str:
    moves = {1.0: "A rise is forecast", -1.0: "A fall is forecast", 0.0: "No move is forecast"}
    return moves.get(np.sign(forecast), "There is no forecast")


def _as_records(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {title: table.to_dict("records") for title, table in tables.items()}
