"""The terms of a run's models through time, read from its stored fits."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from trader.reporting import figures, fits
from trader.reporting.document import Block, Choice, Plain, View
from trader.results.backtest import Result
from trader.text.numbers import percent, plural

# The latest fits are read until they hold this many terms. Reading a fit counts as 8 more.
MOST_TERMS, TERMS_A_FIT = 100_000, 8
MOST_ROWS = 32
SHADES = 9
# A kept term is never so pale that it looks dropped.
PALEST = 3
FAILED = "fit failed"


class Entry(NamedTuple):
    """One term of one fit."""

    fits_back: int  # 0 is the latest retraining
    term: str
    coefficient: float
    probability: float | None


def predictor_block(result: Result) -> Block:
    every_date = fits.retraining_days(result)
    maps, failures, count = _read_terms(result, every_date[::-1])
    dates = every_date[-count:]
    # A model is in force until the next one, and the last until the run ends.
    edges = dates.append(result.portfolio.pnl.index[-1:] + pd.Timedelta(days=1))
    views: dict[Choice, View] = {
        choice: _map(entries, failures[choice], edges) for choice, entries in maps.items()
    }
    caption = (
        "Each row is a term. It is blue while it is in the model with a positive coefficient, red"
        " with a negative one, and vivid where larger. The percentage is the share of fits that"
        " had it. Point at a date to see that fit's terms."
    )
    if any(entries and entries[0].probability is not None for entries in maps.values()):
        caption += (
            " A subset VAR shows the terms of its best model, and any that are over 50% likely."
        )
    if any(choice.model.startswith("xgboost") for choice in maps):
        caption += " Boosted trees show each term's importance, which has no sign."
    if count < len(every_date):
        caption += (
            f" To keep the page small, it shows the last {count:,} of"
            f" {plural(len(every_date), 'fit')}, from {dates[0]:%Y-%m-%d} on."
        )
    return Block("Predictors through time", caption, views, export="models")


def _read_terms(
    result: Result, latest_first: pd.DatetimeIndex
) -> tuple[dict[Choice, list[Entry]], dict[Choice, list[int]], int]:
    """Each map's terms, the retrainings at which its fit failed, and how many were read."""
    settings, forecast = result.settings, fits.targets_by_series(result.settings)
    entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    failures, seen = defaultdict(list), {}
    room, count = MOST_TERMS, 0
    for retraining in fits.retrainings(result, latest_first):
        for used in retraining:
            terms = used.shown_terms()
            seen[used.model] = True
            if used.fit is None:
                failures[used.model, used.only].append(count)
            for equation, term, value, probability in terms:
                if equation in forecast or equation in fits.SHARED_EQUATIONS:
                    series = equation if equation in forecast else used.only
                    entries[used.model, series].append(Entry(count, term, value, probability))
            room -= TERMS_A_FIT + len(terms)
        count += 1
        if room <= 0:
            break
    keys = dict.fromkeys(
        (model, "" if (model, "") in entries else series) for series in forecast for model in seen
    )
    choices = {key: fits.choice(settings, *key) for key in keys}
    return (
        {choice: entries[key] for key, choice in choices.items()},
        {choice: failures[key] or failures[key[0], ""] for key, choice in choices.items()},
        count,
    )


def _map(entries: list[Entry], failures: list[int], edges: pd.DatetimeIndex) -> View:
    """The page's script lays the terms out on a grid, where the rarest share the last row."""
    if not entries:
        return (
            "Every fit failed." if len(failures) == len(edges) - 1 else "No fit has a term for it."
        )
    count = len(edges) - 1
    back, terms, values, chances = zip(*entries, strict=True)
    codes, names = pd.factorize(np.array(terms, dtype=object))
    often = np.bincount(codes)
    order = np.argsort(-often, kind="stable")
    # Terms have different units, so each has its own scale.
    sizes, largest = np.abs(values), np.zeros(len(names))
    np.maximum.at(largest, codes, sizes)
    shades = np.sign(values) * np.round(PALEST + (SHADES - PALEST) * sizes / largest[codes])
    rows = [f"{names[code]}  {percent(often[code] / count, 0)}" for code in order[:MOST_ROWS]]
    if len(names) > MOST_ROWS:
        rows[-1] = plural(len(names) - MOST_ROWS + 1, "other term")
    largest_first = np.lexsort((-sizes, back))
    columns = {
        "fit": count - 1 - np.array(back),
        "term": np.argsort(order)[codes],
        "value": figures.rounded(values, 3),
        "probability": np.array(chances, dtype=float).round(2),
        "shade": shades.astype(int),
    }
    failed = [count - 1 - place for place in failures]
    listing = {name: column[largest_first] for name, column in columns.items()}
    labels = figures.labels(rows + [FAILED] * bool(failed))
    grid: Plain = {"type": "heatmap", "x": edges, "y": labels, "ygap": 3}
    traces = [
        grid
        | figures.signed_colours(SHADES)
        | {"fits": listing | {"dates": edges[:-1], "failed": failed}, "rows": len(rows)}
        | {"names": figures.labels(names[order]), "hovertemplate": "%{text}<extra></extra>"}
    ]
    if failed:
        marks = np.zeros((len(labels), count), int)
        marks[-1, failed] = 1
        grey = {"colorscale": [[0, figures.faded(figures.GREY, 0)], [1, figures.GREY]], "zmin": 0}
        traces.append(grid | figures.signed_colours(1) | grey | {"z": marks, "hoverinfo": "skip"})
    layout = figures.category_rows(len(labels)) | {"height": max(110, 70 + 17 * len(labels))}
    return figures.timeline(traces, figures.RATIO, **layout)
