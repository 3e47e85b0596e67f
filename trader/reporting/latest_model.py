"""The model section: a run's latest fits, looked at closely. A user's forecaster is never run."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from models.errors import ModelError
from models.forecaster import Fit
from models.long import AlwaysLong
from models.subset.fit import SubsetFit
from storage.fits import StoredFit, read_fits
from trader.analysis.fit_diagnostics import FitDiagnostics, examine
from trader.config.registry import BUILT_IN, Lineup, build_lineup, load_fit
from trader.engine.plan import Slot, make_slots
from trader.reporting import fit_charts
from trader.reporting.document import Block, Section, View
from trader.reporting.predictors import predictor_block, view_name
from trader.results.backtest import Result
from trader.text.numbers import plural

STEPS = 10
# These bound the time that a report takes. `trader fit` has no such limits.
MOST_FITS = 8
MOST_TARGETS = 30
MOST_POSSIBLE_TERMS = 1000

CAPTIONS = {
    "Coefficients": "A row is an equation, and SYMBOL(2) is that symbol two closes before."
    " Blue is positive, red negative, and a blank was left out.",
    "Search progress": "The best score after each generation; lower is better. A long flat end"
    " suggests that more search would find little.",
    "Runners-up": "The next best models. Scores within about 2 of the best are as plausible.",
    "Subset against saturated": "Forecast error with the chosen terms, and with all of them. The"
    " bootstrap simulates the subset model, which favours it.",
    "Forecast": "From the day of the fit, with what then happened. The band rests on the window's"
    " own errors, so it may be too narrow.",
    "Residuals": "One-step errors in the window. Bursts mean that the variance changes.",
    "Residuals against the normal": "Points leave the line where the tails are fatter than normal.",
    "Autocorrelation of residuals": "A bar outside the dotted lines suggests a pattern that the"
    " model missed.",
    "Tests": "A small p-value rejects the assumption.",
}


def model_section(result: Result) -> Section:
    retrainings = result.history.retrainings
    day = retrainings["date"].max()
    keys = result.history.latest_retraining["fit_key"].tolist()
    remarks = []
    if len(keys) > MOST_FITS:
        remarks.append(f"Of {len(keys)} latest fits, the first {MOST_FITS} are looked at closely.")
    views: dict[str, dict[str, View]] = defaultdict(dict)
    for stored in read_fits(result.database, keys[:MOST_FITS]):
        if stored.data is None:
            remarks.append(f"The latest {stored.kind} fit failed: {stored.error}")
            continue
        fit = load_fit(stored.kind, stored.data)
        try:
            for title, equation, view in _exhibits(result, stored, fit, day):
                views[title][view_name(result, stored.kind, equation, views[title])] = view
        except ModelError as error:
            remarks.append(str(error))
    blocks = [
        Block(title, caption, views[title], half=title != "Coefficients")
        for title, caption in CAPTIONS.items()
        if title in views
    ]
    count = plural(retrainings["date"].nunique(), "retraining")
    lead = f"{count} in all. The map covers the whole run, and the rest the fit of {day:%Y-%m-%d}."
    remarks = list(dict.fromkeys([lead, *remarks]))
    return Section("Model", [predictor_block(result), *blocks], remarks)


def _exhibits(
    result: Result, stored: StoredFit, fit: Fit, day: pd.Timestamp
) -> Iterator[tuple[str, str, View]]:
    """Each with its title and its equation. ModelError says why the rest are missing."""
    yield "Coefficients", "", fit_charts.coefficients(fit, result.settings.trading.targets)
    if stored.kind == AlwaysLong.kind:
        return
    if isinstance(fit, SubsetFit):
        yield "Search progress", "", fit_charts.search_progress(fit)
    examined = _examined(result, stored, fit, day)
    if examined.analysis:
        yield "Runners-up", "", fit_charts.runners_up(examined.analysis)
    targets = [name for name in result.settings.trading.targets if name in examined.residuals]
    tests = examined.tests()
    for target in targets[:MOST_TARGETS]:
        residuals = examined.residuals[target]
        if examined.analysis:
            yield "Subset against saturated", target, fit_charts.rivals(examined.analysis, target)
        yield "Forecast", target, fit_charts.forecast(examined, target, result.panel)
        yield "Residuals", target, fit_charts.residuals(residuals)
        yield "Residuals against the normal", target, fit_charts.quantiles(residuals)
        yield "Autocorrelation of residuals", target, fit_charts.autocorrelation(residuals)
        yield "Tests", target, fit_charts.tests(tests, target)
    if len(targets) > MOST_TARGETS:
        raise ModelError(f"The first {MOST_TARGETS} targets are looked at closely.")


def _examined(result: Result, stored: StoredFit, fit: Fit, day: pd.Timestamp) -> FitDiagnostics:
    if stored.kind not in BUILT_IN:
        raise ModelError("A report never runs your own forecaster, so it shows only stored terms.")
    if isinstance(fit, SubsetFit) and fit.mask.size > MOST_POSSIBLE_TERMS:
        raise ModelError("This model is too large to bootstrap here: `trader fit` examines it.")
    slots = [slot for slot in _built_in_slots(result) if slot.model.kind == stored.kind]
    last = result.panel.row(day)
    # An account dates a fit by its first use, which can be later than its window.
    for row in range(last, 0, -1) if result.row.kind == "paper" else [last]:
        for slot in slots:
            if row >= slot.length and slot.key(row) == stored.key:
                dates = result.panel.dates[row + 1 - slot.length : row + 1]
                window = pd.DataFrame(slot.window(row), dates, slot.symbols)
                return examine(slot.model, fit, window, STEPS)
    raise ModelError(
        f"The {stored.kind} fit was made on earlier terms or by another version, so only its stored"
        " terms are shown."
    )


def _built_in_slots(result: Result) -> list[Slot]:
    model = result.settings.model
    tables = [table for table in model.get("members", [model]) if table["kind"] in BUILT_IN]
    lineup = Lineup([build_lineup(table).members[0] for table in tables])
    return make_slots(result.settings, result.panel, lineup)
