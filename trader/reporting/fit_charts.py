"""Charts and tables of one fit. Each function gives a sentence where it has nothing to draw."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from models.forecaster import Fit
from models.serial_dependence import autocorrelations
from models.subset.fit import SubsetFit
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.analysis.significance import NORMAL, Z_95
from trader.analysis.wording import period_name
from trader.data.panel import Panel
from trader.reporting import figures
from trader.reporting.document import HeatMap, Shaded, View
from trader.reporting.figures import BLUE, GREY, RATIO, RED
from trader.text.numbers import listed, number, p_value, percent, plural
from trader.text.terminal import Table

if TYPE_CHECKING:
    from models.subset.analysis import SubsetAnalysis

MOST_ROWS, MOST_COLUMNS = 30, 40
PAST_SHOWN = 20
LAGS_SHOWN = 6
MOST_POINTS = 500
MODELS_LISTED, TERMS_LISTED = 6, 8
# For changes, which may be returns or differences in any unit.
CHANGE = ".3~g"
ASSUMPTIONS = {
    "Mardia": "The errors are jointly normal",
    "Ljung-Box": "The errors are uncorrelated over time",
    "ARCH": "The errors' variance is constant",
    "ADF": "The series wanders like a random walk (rejecting this is good)",
}


def coefficients(fit: Fit, targets: list[str]) -> View:
    """The targets' equations come first. A term that no equation has gets no column."""
    values = {(equation, term): value for equation, term, value in fit.terms() if value}
    if not values:
        return "The fit has no terms."
    equations, names = (list(dict.fromkeys(each)) for each in zip(*values, strict=True))
    equations = sorted(equations, key=lambda name: name not in targets)
    shown, largest = names[:MOST_COLUMNS], max(map(abs, values.values()))

    def cell(equation: str, term: str) -> Shaded:
        value = values.get((equation, term))
        return Shaded() if value is None else Shaded(number(value, ".2g"), value / largest)

    rows = [(name, [cell(name, term) for term in shown]) for name in equations[:MOST_ROWS]]
    is_cut = len(shown) < len(names) or len(rows) < len(equations)
    corner = f"Part of {len(equations)} equations by {len(names)} terms" if is_cut else ""
    return HeatMap(corner, shown, rows)


def likely_terms(fit: SubsetFit, targets: list[str]) -> View:
    """The best model's terms come first, and then the most probable."""
    own = [row for row, equation in enumerate(fit.equations) if equation in targets]
    best, chance = fit.mask.to_numpy()[own], fit.inclusion_matrix()[own]
    order = np.argsort(-(best + chance), axis=None, kind="stable")
    count = min(max(TERMS_LISTED, (best | (chance >= 0.5)).sum()), np.count_nonzero(best + chance))
    coefficients, equations, names = fit.coefficient_matrix()[own], fit.equations, fit.regressors
    rows = [
        [
            equations[own[row]],
            names[column],
            "yes" if best[row, column] else "no",
            percent(chance[row, column], 0),
            number(coefficients[row, column], ".3g"),
        ]
        for row, column in zip(*np.unravel_index(order[:count], best.shape), strict=True)
    ]
    if not rows:
        return "No term was worth keeping, so the forecast is zero."
    header = ["Target", "Term", "In the best model", "Probability", "Coefficient"]
    return Table(header, rows, left=3)


def search_progress(fit: SubsetFit) -> View:
    if fit.exhaustive:
        return f"All {fit.scored:,} models were scored, so this one is proven the best."
    if len(set(fit.history)) < 2:
        return f"Of {fit.scored:,} models scored, none beat the best one of the first generation."
    scores = pd.Series(fit.history, range(1, len(fit.history) + 1), dtype=float)
    name = f"Best of {fit.scored:,} models scored"
    return figures.chart(
        [figures.line(scores, name, BLUE, 1.8, digits=8, line={"shape": "hv"})],
        xaxis=figures.axis("d", "Generation", **({"dtick": 1} if len(scores) < 12 else {})),
        yaxis=figures.axis(",.2f", tickformat=",.8~r"),
        showlegend=True,
    )


def next_best(analysis: "SubsetAnalysis") -> View:
    rows = [
        [
            listed([f"+{name}" for name in row.added] + [f"-{name}" for name in row.dropped], 4)
            or "the best model",
            number(row.score, ",.1f"),
            percent(row.weight, 0),
        ]
        for row in analysis.best_models[:MODELS_LISTED].itertuples()
    ]
    return Table(["Terms added or dropped", "Score", "Share of evidence"], rows)


def against_all_terms(analysis: "SubsetAnalysis", target: str, period: str) -> View:
    subset, saturated = analysis.subset, analysis.saturated
    if subset.mse is None:
        return "The chosen model is unstable, so it cannot be simulated."
    if saturated is None or saturated.mse is None:
        return "The window is too short or too collinear for a model with every term."
    traces = [
        figures.line(
            np.sqrt(errors[target]),
            f"{name}: {plural(model.size, 'term')}, score {model.criterion.score:,.1f}",
            colour,
            mode="lines+markers",
        )
        for name, model, errors, colour in (
            ("Chosen", subset, subset.mse, BLUE),
            ("All", saturated, saturated.mse, GREY),
        )
    ]
    return figures.chart(
        traces,
        xaxis=figures.axis("d", f"{period.capitalize()}s ahead", dtick=1),
        yaxis=figures.axis(CHANGE, "Root mean squared error", rangemode="tozero"),
    )


def forecast(diagnostics: FitDiagnostics, target: str, panel: Panel) -> View:
    forecasts, fitted = diagnostics.forecasts, diagnostics.window.index[-1]
    ahead, row = forecasts[forecasts["series"] == target].set_index("step"), panel.row(fitted)
    changes = pd.Series(panel.change[:, panel.symbols.index(target)], np.arange(len(panel)) - row)
    actual = changes.loc[-PAST_SHOWN : len(ahead)]
    traces = [
        figures.line(actual, "Actual", GREY, 1, mode="lines+markers", marker={"size": 4}),
        figures.line(ahead["forecast"], "Forecast", BLUE, 2),
    ]
    if ahead["lower"].notna().any():
        traces += figures.band(ahead["lower"], ahead["upper"], "95% band", BLUE)
    title = f"{period_name(panel.periods_per_year).capitalize()}s after {fitted:%Y-%m-%d}"
    return figures.chart(traces, xaxis=figures.axis("d", title), yaxis=figures.axis(CHANGE))


def residuals(errors: pd.Series) -> View:
    trace = figures.line(errors[-MOST_POINTS:], "Residual", BLUE, 1, digits=3)
    return figures.chart([trace], xaxis={"hoverformat": "%Y-%m-%d"}, yaxis=figures.axis(CHANGE))


def quantiles(errors: pd.Series) -> View:
    if not errors.std() > 0:
        return "The residuals do not vary."
    places = figures.evenly(len(errors), MOST_POINTS)
    observed = np.sort((errors - errors.mean()) / errors.std())[places]
    normal = np.round([NORMAL.inv_cdf((place + 0.5) / len(errors)) for place in places], 2)
    ends = normal[[0, -1]]
    traces = [
        figures.line(pd.Series(ends, ends), "Normal", GREY, 1, hoverinfo="skip"),
        figures.points(normal, observed.round(2), "Residual", figures.faded(BLUE, 0.7), 5),
    ]
    return figures.chart(
        traces,
        xaxis=figures.axis(RATIO, "Normal quantile", zeroline=False),
        yaxis=figures.axis(RATIO, "Standard deviations", zeroline=False),
        showlegend=False,
        hovermode="closest",
    )


def autocorrelation(errors: pd.Series) -> View:
    if len(errors) <= 2 * LAGS_SHOWN or not errors.std() > 0:
        return "The residuals are too few, or do not vary."
    found = autocorrelations(errors.to_numpy(), LAGS_SHOWN)
    limit = Z_95 / math.sqrt(len(errors))
    colours = [RED if abs(value) > limit else BLUE for value in found]
    reach = 1.2 * max(limit, np.abs(found).max())
    return figures.chart(
        [figures.bars(np.arange(len(found)) + 1, found.round(3), "Correlation", colours)],
        xaxis=figures.axis("d", "Lag", dtick=1),
        yaxis=figures.axis(RATIO, range=[-reach, reach]),
        shapes=[figures.rule(y=limit), figures.rule(y=-limit)],
        bargap=0.6,
    )


def tests(results: dict[str, pd.DataFrame], target: str) -> View:
    """`results` is what `FitDiagnostics.tests` gives: each title ends with its test's name."""
    rows = []
    for title, table in results.items():
        test = title.rpartition("(")[2].rstrip(")")
        joint = test == "Mardia"
        for row in (table if joint else table[table["of"] == target]).itertuples():
            name = f"{test}, {row.of}" if joint else test
            figures_shown = number(row.statistic, ",.1f"), p_value(row.p_value)
            rows.append([ASSUMPTIONS.get(test, title), name, *figures_shown])
    return Table(["Hypothesis", "Test", "Statistic", "p-value"], rows, left=2)
