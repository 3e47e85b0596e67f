"""The model section: the diagnostics of a run's latest fits. A user's forecaster is never run."""

import math
from collections import defaultdict
from functools import cached_property

import pandas as pd

from models.bands import ROWS_TESTED, EarlierFit
from models.errors import ModelError
from models.long import AlwaysLong
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.analysis.wording import period_name
from trader.config.registry import BUILT_IN, Lineup, build_lineup
from trader.engine.plan import Slot, make_slots
from trader.reporting import fit_charts, fits
from trader.reporting.document import Block, Choice, Section, View
from trader.reporting.fits import UsedFit
from trader.reporting.predictors import predictor_block
from trader.results.backtest import Result
from trader.text.numbers import plural

TITLE = "Model"
STEPS_AHEAD, SIMULATIONS = 10, 500
# The errors of this many of the run's earlier fits give the forecast its band.
EARLIER_FITS = 6
# These bound the time that a report takes. `trader fit` has no such limits.
MOST_FITS = 12
MOST_TARGETS = 12
MOST_POSSIBLE_TERMS = 1000

# The exhibits, in their order on the page.
CAPTIONS = {
    "Coefficients": "Each row is the equation of one series. Blue is positive, red is negative, and"
    " a blank term is not in the model.",
    "Most probable terms": "For the targets: the terms of the best model, and the most probable"
    " others. A forecast that averages over many models gives every other term a little weight.",
    "Search progress": "The best score after each generation of the genetic algorithm; lower is"
    " better. A long flat end suggests that more searching would find little.",
    "Next best models": "A model whose score is within about 2 of the best is about as plausible."
    " +SPY:TLT(1) means that the term TLT(1) is added to the equation of SPY.",
    "Chosen terms against all terms": "The forecast error of the best model and of one that keeps"
    " every term. Both are measured on data simulated from the best model, which favours it.",
    "Forecast": "The forecast made on the day of the fit, and what then happened. The 95% band"
    " comes from the errors of earlier fits, scaled by the volatility on that day.",
    "Residuals": "The fit's errors within its own window. Bursts mean that the variance changes.",
    "Residuals against the normal": "Points leave the line where the tails are fatter than those"
    " of a normal distribution.",
    "Autocorrelation of residuals": "A bar outside the dotted lines suggests a pattern that the"
    " model missed.",
    "Tests of the assumptions": "A p-value below 0.05 rejects the hypothesis. ARCH is Engle's test"
    " for clustered volatility, and ADF is the augmented Dickey-Fuller test.",
}


def model_section(result: Result) -> Section:
    latest = _LatestRetraining(result)
    blocks = [
        Block(title, caption, latest.views[title], half=title != "Coefficients")
        for title, caption in CAPTIONS.items()
        if title in latest.views
    ]
    return Section(TITLE, [predictor_block(result), *blocks], list(dict.fromkeys(latest.remarks)))


class _LatestRetraining:
    """Its `views`, by title and menu entry, and `remarks`, which say why any are missing."""

    def __init__(self, result: Result) -> None:
        self._result, self._days = result, fits.retraining_days(result)
        self._settings, self._panel = fits.terms_on(result, self._days[-1])
        fitted = fits.window_end(result, self._days[-1])
        self._row = self._panel.row(fitted)
        self.views: dict[str, dict[Choice, View]] = defaultdict(dict)
        self.remarks = [
            f"The model was fitted {plural(len(self._days), 'time')}. The first chart covers every"
            f" fit, and the rest describe the latest, of {fitted:%Y-%m-%d}. {fits.TERM_NAMES}"
        ]
        (latest,) = fits.retrainings(result, self._days[-1:])
        if len(latest) > MOST_FITS:
            self.remarks.append(f"It has {len(latest)} fits, and the first {MOST_FITS} are shown.")
        slots = self._built_in_slots()
        for used in latest[:MOST_FITS]:
            try:
                self._add_fit(used, slots.pop(0) if used.stored.kind in BUILT_IN else None)
            except ModelError as error:
                self.remarks.append(str(error))

    def _add(self, title: str, used: UsedFit, view: View, series: str = "") -> None:
        self.views[title][fits.choice(self._settings, used.model, series or used.only)] = view

    def _add_fit(self, used: UsedFit, slot: Slot | None) -> None:
        """`slot` is None for a user's own model."""
        if used.fit is None:
            self.remarks.append(f"The latest {used.model} fit failed: {used.stored.error}")
            return
        self.remarks += used.fit.cautions()
        series = [used.only] if used.only else list(fits.targets_by_series(self._settings))
        if isinstance(used.fit, SubsetFit):
            self._add("Most probable terms", used, fit_charts.likely_terms(used.fit, series))
            self._add("Search progress", used, fit_charts.search_progress(used.fit))
        else:
            self._add("Coefficients", used, fit_charts.coefficients(used.fit, series))
        if slot is None:
            self.remarks.append("A report never runs your own forecaster, so it shows only terms.")
        elif not isinstance(slot.model, AlwaysLong):
            self._add_diagnostics(used, slot, series)

    def _add_diagnostics(self, used: UsedFit, slot: Slot, series: list[str]) -> None:
        assert used.fit is not None
        row, panel = self._row, self._panel
        window = pd.DataFrame(slot.window(row), panel.dates[slot.rows(row)], slot.symbols)
        history, earlier = slot.changes[: row + 1], self._earlier_fits(used, slot)
        diagnostics = FitDiagnostics(slot.model, used.fit, window, STEPS_AHEAD, history, earlier)
        shown = [name for name in series if name in diagnostics.residuals][:MOST_TARGETS]
        # The tests load SciPy, which would add a tenth to the time of the slowest reports.
        tests = diagnostics.tests(shown) if len(series) <= MOST_TARGETS else None
        for name in shown:
            residuals = diagnostics.residuals[name]
            self._add("Forecast", used, fit_charts.forecast(diagnostics, name, panel), name)
            self._add("Residuals", used, fit_charts.residuals(residuals), name)
            self._add("Residuals against the normal", used, fit_charts.quantiles(residuals), name)
            correlations = fit_charts.autocorrelation(residuals)
            self._add("Autocorrelation of residuals", used, correlations, name)
            if tests:
                self._add("Tests of the assumptions", used, fit_charts.tests(tests, name), name)
        if len(series) > MOST_TARGETS:
            self.remarks.append(
                f"The first {MOST_TARGETS} targets are shown. `trader fit` examines them all, and"
                " tests their residuals."
            )
        if isinstance(slot.model, SubsetVAR):
            self._add_simulation(used, slot.model, window, shown)

    def _add_simulation(
        self, used: UsedFit, model: SubsetVAR, window: pd.DataFrame, series: list[str]
    ) -> None:
        assert isinstance(used.fit, SubsetFit)
        if used.fit.mask.size > MOST_POSSIBLE_TERMS:
            self.remarks.append("The model is too large to simulate: `trader fit` examines it.")
            return
        from models.subset.analysis import analyse  # It loads Numba.

        analysis = analyse(model, used.fit, window, STEPS_AHEAD, SIMULATIONS)
        self._add("Next best models", used, fit_charts.next_best(analysis))
        period = period_name(self._panel.periods_per_year)
        for name in series:
            chart = fit_charts.against_all_terms(analysis, name, period)
            self._add("Chosen terms against all terms", used, chart, name)

    def _earlier_fits(self, latest: UsedFit, slot: Slot) -> list[EarlierFit]:
        """Those of the same model and series. An account may have changed either."""
        assert latest.fit is not None
        return [
            EarlierFit(used.fit, slot.rows(end))
            for end, retraining in self._earlier_retrainings.items()
            for used in retraining
            if slot.length <= end < self._row and used.fit and used.model == latest.model
            if used.fit.columns == latest.fit.columns and used.fit.rows_needed <= slot.length
        ]

    @cached_property
    def _earlier_retrainings(self) -> dict[int, list[UsedFit]]:
        """A few that span the days on which a band is measured, by their windows' last rows."""
        days, since = self._days[:-1], self._panel.dates[max(self._row - ROWS_TESTED, 0)]
        days = days[max(days.searchsorted(since, "right") - 1, 0) :]
        days = days[:: max(1, math.ceil(len(days) / EARLIER_FITS))]
        rows = [self._panel.row(fits.window_end(self._result, day)) for day in days]
        return dict(zip(rows, fits.retrainings(self._result, days), strict=True))

    def _built_in_slots(self) -> list[Slot]:
        """In the order of the stored fits. Building a user's own model would run their code."""
        model = self._settings.model
        tables = [table for table in model.get("members", [model]) if table["kind"] in BUILT_IN]
        lineup = Lineup([build_lineup(table).members[0] for table in tables])
        return make_slots(self._settings, self._panel, lineup)
