"""The terms of a run's models through time, read from its stored fits."""

import itertools
from collections import defaultdict
from collections.abc import Container

import numpy as np
import pandas as pd

from storage.fits import read_fits
from trader.config.registry import load_fit
from trader.reporting import figures
from trader.reporting.document import Block, Figure, Plain, View
from trader.results.backtest import Result
from trader.text.numbers import percent, plural

# These bound the page's size and the fits that are read.
CELLS_DRAWN = 32_000
MOST_RETRAININGS = 400
MOST_MAPS = 40
MOST_TERMS = 16
SHADES = 9
# A kept term is never so pale that it looks dropped.
PALEST = 3
FAILED = "fit failed"
# The equations of terms that bear on every target: a user's own model's, and joint trees'.
SHARED_EQUATIONS = ("", "all")

Terms = dict[str, dict[int, float]]  # by term, then by the retraining's position


def view_name(result: Result, kind: str, equation: str, taken: Container[str]) -> str:
    """What a menu calls one model's equation. Members of one kind are numbered."""
    name = kind if equation in SHARED_EQUATIONS else equation
    if name != kind and kind != result.settings.model["kind"]:
        name += f", {kind}"
    numbered = (f"{name} ({count})" for count in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def predictor_block(result: Result) -> Block:
    retrainings, targets = result.history.retrainings, result.settings.trading.targets
    every_date = pd.DatetimeIndex(retrainings["date"].unique()).sort_values()
    expected = min(MOST_MAPS, max(len(targets), retrainings["slot"].nunique()))
    most = min(MOST_RETRAININGS, CELLS_DRAWN // (expected * MOST_TERMS))
    dates = every_date[figures.evenly(len(every_date), most)]
    courses, failures = _read_terms(result, dates)
    # A model is in force until the next one, and the last until the run ends.
    edges = dates.append(result.portfolio.pnl.index[-1:] + pd.Timedelta(days=1))
    views: dict[str, View] = {}
    for (slot, kind, equation), terms in list(courses.items())[:MOST_MAPS]:
        views[view_name(result, kind, equation, views)] = _map(terms, failures[slot], edges)
    caption = (
        "A term is blue while it is in the model and positive, red while negative, and deeper where"
        " larger. The percentage is how often it was in."
    )
    if any(len(terms) > MOST_TERMS for terms in courses.values()):
        caption += f" The {MOST_TERMS} terms kept most often are drawn."
    if any(kind == "xgboost-var" for _, kind, _ in courses):
        caption += " Trees give shares of their gain, which have no sign."
    if len(dates) < len(every_date):
        caption += f" It samples {len(dates)} of {plural(len(every_date), 'retraining')}."
    if len(courses) > MOST_MAPS:
        caption += f" The first {MOST_MAPS} of {len(courses)} equations are drawn."
    return Block("Predictors through time", caption, views or "No fit has a term for a target.")


def _read_terms(
    result: Result, dates: pd.DatetimeIndex
) -> tuple[dict[tuple[int, str, str], Terms], dict[int, list[int]]]:
    """The targets' terms by slot, kind and equation; and by slot, the retrainings that failed."""
    retrainings, targets = result.history.retrainings, result.settings.trading.targets
    retrainings = retrainings[retrainings["date"].isin(dates)]
    order = {name: place for place, name in enumerate((*targets, *SHARED_EQUATIONS))}
    courses: dict[tuple[int, str, str], Terms] = defaultdict(lambda: defaultdict(dict))
    failures = defaultdict(list)
    fits = read_fits(result.database, retrainings["fit_key"].tolist())
    places = dates.get_indexer(retrainings["date"]).tolist()
    for place, slot, stored in zip(places, retrainings["slot"], fits, strict=True):
        if stored.data is None:
            failures[slot].append(place)
            continue
        for equation, term, value in load_fit(stored.kind, stored.data).terms():
            if equation in order:
                courses[slot, stored.kind, equation][term][place] = value
    return dict(sorted(courses.items(), key=lambda each: (order[each[0][2]], each[0]))), failures


def _map(terms: Terms, failures: list[int], edges: pd.DatetimeIndex) -> Figure:
    count = len(edges) - 1
    names = sorted(terms, key=lambda name: -len(terms[name]))[:MOST_TERMS]
    values = np.zeros((len(names), count))
    for row, name in zip(values, names, strict=True):
        row[list(terms[name])] = list(terms[name].values())
    # Terms have different units, so each row has its own scale.
    largest = np.abs(values).max(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    shades = np.sign(values) * np.round(PALEST + (SHADES - PALEST) * np.abs(values) / largest)
    rows = [f"{name}  {percent(len(terms[name]) / count, 0)}" for name in names]
    if failures:
        rows.append(FAILED)
        shades, values = (np.vstack([each, np.zeros(count)]) for each in (shades, values))
    grid: Plain = {"type": "heatmap", "x": edges, "y": figures.labels(rows), "ygap": 3}
    grid |= figures.signed_colours(SHADES)
    hover = "%{y}<br>%{x|%b %Y}: %{customdata}<extra></extra>"
    kept = {"z": shades.astype(int), "customdata": figures.rounded(values, 2)}
    traces = [grid | kept | {"hovertemplate": hover}]
    if failures:
        failed = np.zeros(shades.shape, dtype=int)
        failed[-1, failures] = 1
        grey = [[0, figures.faded(figures.GREY, 0)], [1, figures.GREY]]
        scale = {"colorscale": grey, "zmin": 0, "zmax": 1}
        traces.append(grid | scale | {"z": failed, "hoverinfo": "skip"})
    layout = figures.category_rows(len(rows)) | {"height": 50 + 20 * len(rows)}
    return figures.timeline(traces, figures.RATIO, **layout)
