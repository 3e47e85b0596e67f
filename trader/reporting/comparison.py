"""The report of a comparison."""

import itertools

import pandas as pd

from trader.analysis.performance import drawdown
from trader.analysis.wording import judged_sharpe
from trader.reporting import cells, figures
from trader.reporting.cells import flagged, run_of
from trader.reporting.document import Block, Document, HeatMap, Plain, Section, Tile, View
from trader.reporting.figures import BUY_AND_HOLD, GREY, PALETTE, PERCENT, RATIO
from trader.reporting.returns import VIVID_YEAR, calendar_returns, shaded_return
from trader.results.comparison import Comparison
from trader.text.numbers import signed_percent

MODELS_TILED = 5


def comparison_document(comparison: Comparison) -> Document:
    page, members = comparison.page(), comparison.feasible
    names = list(map(flagged, comparison.names, members))
    longest = max(members, key=lambda each: run_of(each).summary["days"])
    held = run_of(longest).summary["buy_and_hold"]
    curves = cells.growth(comparison).set_axis(names, axis=1)
    curves.insert(0, BUY_AND_HOLD, cells.held_growth(comparison, longest))
    trading, accuracy, agreement = page.tables
    falls = curves.apply(drawdown, cash=1.0)
    performance = [
        Block(
            "Equity",
            "What 1 became under each model, on the same dates. Click a name to hide its line.",
            figures.equity_views(_lines(curves), RATIO),
        ),
        Block(
            "Drawdown",
            "How far each stands below its highest close so far.",
            figures.timeline(_lines(falls), PERCENT, 220, showlegend=False),
        ),
        Block(trading.title, "`trader report RUN` gives any model's own report.", trading),
        Block(
            "Sharpe ratios",
            "With 95% intervals. One that crosses the dotted line could be luck.",
            cells.sharpe_intervals(list(zip(names, members, strict=True)), held["sharpe"]),
            half=True,
        ),
        Block("Agreement", f"{agreement.title}.", agreement, half=True),
        Block(
            "Yearly returns", "In percent; the first and last may be incomplete.", _years(curves)
        ),
    ]
    forecasts = [
        Block(
            "Error against forecasting zero",
            "Mean squared error out of sample, above that of always forecasting no change."
            " Only a bar below zero is any use. Bars stop at 100%.",
            _errors(comparison),
        ),
        Block("Forecast errors", f"{accuracy.title}.", accuracy),
    ]
    ranked = sorted(zip(names, members, strict=True), key=lambda x: -(x[1].metrics["sharpe"] or 0))
    tiled = [(name, each.metrics) for name, each in ranked[:MODELS_TILED]] + [(BUY_AND_HOLD, held)]
    tiles = [
        Tile(name, judged_sharpe(each), f"Sharpe; {signed_percent(each['total_return'])} in all")
        for name, each in tiled
    ]
    sections = [Section("Performance", performance), Section("Forecasts", forecasts)]
    return Document(page.title, page.verdict, tiles, page.notes, sections)


def _lines(curves: pd.DataFrame) -> list[Plain]:
    """The first column is buy-and-hold."""
    colours = itertools.chain([GREY], itertools.cycle(PALETTE))
    return [
        figures.line(curve, name, colour, 1.3)
        for (name, curve), colour in zip(cells.thinned(curves).items(), colours, strict=False)
    ]


def _years(curves: pd.DataFrame) -> HeatMap:
    years = curves.apply(calendar_returns, cash=1.0, period="Y")
    rows = [
        (str(year), [shaded_return(value, VIVID_YEAR) for value in values])
        for year, *values in years.itertuples(name=None)
    ]
    return HeatMap("", list(curves), rows)


def _errors(comparison: Comparison) -> View:
    by_model = [pd.DataFrame(rows) for rows in comparison.summary["accuracy"]]
    if "mse_over_zero" not in by_model[0]:
        return "There is no day on which every model has a forecast with a known outcome."
    traces = [
        figures.bars(
            [f"{horizon} ahead" for horizon in rows["horizon"]],
            figures.rounded(rows["mse_over_zero"].astype(float) - 1),
            name,
            colour,
        )
        for name, rows, colour in zip(
            comparison.names, by_model, itertools.cycle(PALETTE), strict=False
        )
    ]
    # An explosive model's error would flatten every other bar.
    capped = figures.axis(PERCENT, autorangeoptions={"clipmax": 1})
    return figures.chart(traces, yaxis=capped, bargap=0.4, showlegend=True)
