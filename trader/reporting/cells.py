"""What the reports of sweeps and comparisons share. A cell is one of their runs."""

from typing import Any

import pandas as pd

from trader.reporting import figures
from trader.reporting.document import View
from trader.reporting.figures import BLUE, RATIO
from trader.results.backtest import Result
from trader.results.grid import GridCell

LONGEST_LABEL = 36


def is_untradable(member: GridCell) -> bool:
    return bool(member.run and member.run.settings["trading"]["fill"] == "same-close")


def flagged(name: str, member: GridCell) -> str:
    """`name`, with any reason not to take the run's figures at face value."""
    reasons = {"untradable": is_untradable(member), "ruined": member.stored.summary["ruined"]}
    flags = ", ".join(reason for reason, applies in reasons.items() if applies)
    return f"{name} ({flags})" if flags else name


def growth(equity: pd.DataFrame, members: list[GridCell]) -> pd.DataFrame:
    """Equity as a multiple of the starting cash, which may differ between cells."""
    return equity / [each.stored.settings["trading"]["cash"] for each in members]


def benchmark_growth(result: Result) -> pd.Series:
    """`growth` of that run's benchmark."""
    return result.portfolio.buy_and_hold / result.settings.trading.cash


def sharpe_intervals(named: list[tuple[str, GridCell]], best: GridCell) -> View:
    """One row per cell, in the order given, against the benchmark of `best`."""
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
    summary = best.stored.summary
    if (held := summary["buy_and_hold"]["sharpe"]) is not None:
        upright = pd.Series([-0.5, len(rows) - 0.5], [held, held])
        name = summary["benchmark_name"]
        traces.append(figures.line(upright, name, figures.GREY, hoverinfo="skip"))
    layout: dict[str, Any] = figures.category_rows(len(rows))
    ticks = figures.labels(_shortened(name) for name, _ in judged)
    layout["yaxis"] |= {"type": "linear", "tickvals": rows, "ticktext": ticks, "zeroline": False}
    return figures.chart(traces, xaxis=figures.axis(RATIO), shapes=[figures.rule(x=0)], **layout)


def _shortened(name: str) -> str:
    half = LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"
