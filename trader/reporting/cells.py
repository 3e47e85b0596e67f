"""What the reports of sweeps and comparisons share."""

from typing import Any

import pandas as pd

from storage.runs import RunRow
from trader.reporting import figures
from trader.reporting.document import View
from trader.reporting.figures import BLUE, RATIO
from trader.results.grid import GridCell, GridResult

# The values that all of a chart's curves share, which bounds the page's size.
POINTS_DRAWN = 120_000
LONGEST_LABEL = 36


def run_of(member: GridCell) -> RunRow:
    assert member.run is not None
    return member.run


def is_untradable(member: GridCell) -> bool:
    return bool(member.run and member.run.settings["trading"]["fill"] == "same-close")


def flagged(name: str, member: GridCell) -> str:
    flags = ["untradable"] * is_untradable(member) + ["ruined"] * run_of(member).summary["ruined"]
    return f"{name} ({', '.join(flags)})" if flags else name


def growth(result: GridResult) -> pd.DataFrame:
    """What 1 became in each feasible cell. Cells may start with different cash."""
    return result.equity / [run_of(each).settings["trading"]["cash"] for each in result.feasible]


def held_growth(result: GridResult, member: GridCell) -> pd.Series:
    """What 1 became under buy-and-hold of that cell's targets."""
    portfolio = result.cell(result.members.index(member)).portfolio
    return portfolio.buy_and_hold / portfolio.settings.trading.cash


def thinned(curves: pd.DataFrame) -> pd.DataFrame:
    most = max(POINTS_DRAWN // curves.shape[1], 2)
    return curves.iloc[sorted({0, *figures.evenly(len(curves), most)})]


def sharpe_intervals(named: list[tuple[str, GridCell]], held: float | None) -> View:
    """A row a cell, in the order given. `held` is buy-and-hold's Sharpe ratio."""
    judged = [
        (name, each.metrics) for name, each in named if each.metrics["sharpe_low"] is not None
    ]
    if not judged:
        return "No run is long enough, with trades, to give an interval."
    sharpes = figures.rounded([metrics["sharpe"] for _, metrics in judged])
    errors = figures.rounded([metrics["sharpe"] - metrics["sharpe_low"] for _, metrics in judged])
    rows = list(range(len(judged)))
    bars = {"array": errors, "color": figures.faded(BLUE, 0.5), "thickness": 2, "width": 0}
    names = figures.labels(name for name, _ in judged)
    hover = {"text": names, "hovertemplate": "%{text}: %{x}<extra></extra>"}
    traces = [figures.points(sharpes, rows, "Sharpe ratio", BLUE, 8, error_x=bars, **hover)]
    if held is not None:
        upright = {"x": [held, held], "y": [-0.5, len(rows) - 0.5], "hoverinfo": "skip"}
        ends = pd.Series([0, 0])
        traces.append(figures.line(ends, figures.BUY_AND_HOLD, figures.GREY) | upright)
    layout: dict[str, Any] = figures.category_rows(len(rows))
    ticks = figures.labels(_shortened(name) for name, _ in judged)
    layout["yaxis"] |= {"type": "linear", "tickvals": rows, "ticktext": ticks, "zeroline": False}
    return figures.chart(traces, xaxis=figures.axis(RATIO), shapes=[figures.rule(x=0)], **layout)


def _shortened(name: str) -> str:
    half = LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"
