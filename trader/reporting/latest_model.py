"""The model section: a run's latest fits, looked at closely. A user's forecaster is never run."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from models.bands import ROWS_TESTED, EarlierFit
from models.errors import ModelError
from models.forecaster import Fit
from models.long import AlwaysLong
from models.subset.fit import SubsetFit
from models.subset.model import SubsetVAR
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.config.registry import BUILT_IN, Lineup, build_lineup
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.plan import Slot, make_slots
from trader.reporting import fit_charts, fits
from trader.reporting.document import Block, Choice, Section, View
from trader.reporting.fits import UsedFit
from trader.reporting.predictors import predictor_block
from trader.results.backtest import Result
from trader.text.numbers import plural

TITLE = "Model"
STEPS, DRAWS = 10, 500
# The errors of this many of the run's earlier fits give the forecast its band.
EARLIER_FITS = 6
# These bound the time that a report takes. `trader fit` has no such limits.
MOST_FITS = 12
MOST_TARGETS = 12
MOST_POSSIBLE_TERMS = 1000

CAPTIONS = {
    "Coefficients": "A row is the equation of one series. SPY(1) stands for SPY's latest return,"
    " and SPY(2) for the one before. Blue is positive, red negative, and a blank was left out.",
    "Likely terms": "The terms of the best model and the most probable others, for the targets."
    " A forecast that averages over many models also gives every other term a little weight.",
    "Search progress": "The best score after each generation of the genetic algorithm; lower is"
    " better. A long flat end suggests that more search would find little.",
    "Runners-up": "The next best models. Scores within about 2 of the best are as plausible.",
    "Chosen terms against all terms": "Simulated forecast error with the best model's terms, and"
    " with every term (the saturated model). The simulation assumes the first, which favours it.",
    "Forecast": "From the day of the fit, with what then happened. The 95% band comes from"
    " earlier fits' errors, scaled by the volatility on that day.",
    "Residuals": "The errors of the fit within its window. Bursts mean that the variance changes.",
    "Residuals against the normal": "Points leave the line where the tails are fatter than normal.",
    "Autocorrelation of residuals": "A bar outside the dotted lines suggests a pattern that the"
    " model missed.",
    "Tests": "A p-value below 0.05 rejects the assumption.",
}


def model_section(result: Result) -> Section:
    days = fits.retraining_days(result)
    (latest,) = fits.retrainings(result, days[-1:])
    settings, panel = fits.terms_on(result, days[-1])
    fitted = fits.window_end(result, days[-1])
    remarks = [
        f"{plural(len(days), 'retraining')} in all. The map covers the whole run, and the rest the"
        f" fit of {fitted:%Y-%m-%d}."
    ]
    if len(latest) > MOST_FITS:
        remarks.append(
            f"Of {len(latest)} latest fits, the first {MOST_FITS} are looked at closely."
        )
    slots, row = _slots(latest, settings, panel), panel.row(fitted)
    earlier = _earlier_retrainings(result, days[:-1], panel.dates[max(row - ROWS_TESTED, 0)], panel)
    views: dict[str, dict[Choice, View]] = defaultdict(dict)
    for used, slot in zip(latest[:MOST_FITS], slots, strict=False):
        if used.fit is None:
            remarks.append(f"The latest {used.model} fit failed: {used.stored.error}")
            continue
        remarks += used.fit.cautions()
        forecast = [name for name in fits.targets_by_series(settings) if used.only in ("", name)]
        try:
            for title, series, view in _stored_exhibits(used.fit, forecast):
                views[title][fits.choice(settings, used.model, series or used.only)] = view
            if used.stored.kind != AlwaysLong.kind:
                examined = _examined(slot, used, panel, row, earlier)
                for title, series, view in _close_look(examined, panel, forecast):
                    views[title][fits.choice(settings, used.model, series)] = view
        except ModelError as error:
            remarks.append(str(error))
    blocks = [
        Block(title, caption, views[title], half=title != "Coefficients")
        for title, caption in CAPTIONS.items()
        if title in views
    ]
    return Section(TITLE, [predictor_block(result), *blocks], list(dict.fromkeys(remarks)))


def _stored_exhibits(fit: Fit, forecast: list[str]) -> Iterator[tuple[str, str, View]]:
    """Each with its title and its series, if it is about one."""
    if not isinstance(fit, SubsetFit):
        yield "Coefficients", "", fit_charts.coefficients(fit, forecast)
        return
    yield "Likely terms", "", fit_charts.likely_terms(fit, forecast)
    yield "Search progress", "", fit_charts.search_progress(fit)


def _earlier_retrainings(
    result: Result, days: pd.DatetimeIndex, since: pd.Timestamp, panel: Panel
) -> dict[int, list[UsedFit]]:
    """A few of those on `days`, from the one in force at `since`, by their windows' last rows."""
    days = days[max(days.searchsorted(since, "right") - 1, 0) :]
    days = days[:: max(1, math.ceil(len(days) / EARLIER_FITS))]
    rows = [panel.row(fits.window_end(result, day)) for day in days]
    return dict(zip(rows, fits.retrainings(result, days), strict=True))


def _examined(
    slot: Slot | None, latest: UsedFit, panel: Panel, row: int, earlier: dict[int, list[UsedFit]]
) -> FitDiagnostics:
    if slot is None or latest.fit is None:
        raise ModelError("A report never runs your own forecaster, so it shows only stored terms.")
    window = pd.DataFrame(slot.window(row), panel.dates[slot.rows(row)], slot.symbols)
    # An account's earlier fits may be of other models or series.
    own = [
        EarlierFit(used.fit, slot.rows(end))
        for end, retraining in earlier.items()
        for used in retraining
        if slot.length <= end < row and used.fit and used.model == latest.model
        if used.fit.columns == latest.fit.columns and used.fit.rows_needed <= slot.length
    ]
    return FitDiagnostics(slot.model, latest.fit, window, STEPS, slot.changes[: row + 1], own)


def _close_look(
    examined: FitDiagnostics, panel: Panel, forecast: list[str]
) -> Iterator[tuple[str, str, View]]:
    """The exhibits that need the fit's window. ModelError says why the rest are missing."""
    shown = [name for name in forecast if name in examined.residuals][:MOST_TARGETS]
    # Loading the libraries of the tests would take a third of a large report's time.
    tests = examined.tests(shown) if len(forecast) <= MOST_TARGETS else {}
    for series in shown:
        residuals = examined.residuals[series]
        yield "Forecast", series, fit_charts.forecast(examined, series, panel)
        yield "Residuals", series, fit_charts.residuals(residuals)
        yield "Residuals against the normal", series, fit_charts.quantiles(residuals)
        yield "Autocorrelation of residuals", series, fit_charts.autocorrelation(residuals)
        if tests:
            yield "Tests", series, fit_charts.tests(tests, series)
    if isinstance(examined.model, SubsetVAR) and isinstance(examined.fit, SubsetFit):
        yield from _against_rivals(examined.model, examined.fit, examined.window, shown)
    if len(forecast) > MOST_TARGETS:
        raise ModelError(
            f"The first {MOST_TARGETS} targets are looked at closely. `trader fit` examines all,"
            " and tests the residuals."
        )


def _against_rivals(
    model: SubsetVAR, fit: SubsetFit, window: pd.DataFrame, shown: list[str]
) -> Iterator[tuple[str, str, View]]:
    if fit.mask.size > MOST_POSSIBLE_TERMS:
        raise ModelError("This model is too large to simulate here: `trader fit` examines it.")
    from models.subset.analysis import analyse

    analysis = analyse(model, fit, window, STEPS, DRAWS)
    yield "Runners-up", "", fit_charts.runners_up(analysis)
    for series in shown:
        yield "Chosen terms against all terms", series, fit_charts.rivals(analysis, series)


def _slots(retraining: list[UsedFit], settings: Settings, panel: Panel) -> list[Slot | None]:
    """The slot of each fit, or None for a user's own model."""
    model = settings.model
    tables = [table for table in model.get("members", [model]) if table["kind"] in BUILT_IN]
    lineup = Lineup([build_lineup(table).members[0] for table in tables])
    slots = iter(make_slots(settings, panel, lineup))
    return [next(slots) if used.stored.kind in BUILT_IN else None for used in retraining]
