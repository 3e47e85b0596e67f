"""Exhibits of several equity curves together."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trader.analysis.performance import LEAST_PERIODS
from trader.analysis.portfolio import Portfolio
from trader.reporting import figures
from trader.reporting.document import Block, HeatMap, PeriodTable, Plain, Shaded
from trader.reporting.figures import GREY, PALETTE, PERCENT, RATIO
from trader.reporting.glossary import MEANINGS
from trader.text.numbers import percent
from trader.text.terminal import Table

# The total over all of a chart's curves, which bounds the page's size.
POINTS_DRAWN = 120_000
# The return that gets a month's or a year's deepest shade. It is fixed, so noise stays pale.
VIVID_MONTH, VIVID_YEAR = 0.1, 0.35
# In the order in which period_table.js computes them.
PERIOD_FIGURES = (
    "Total return",
    "Annual return",
    "Annual volatility",
    "Sharpe ratio",
    "Maximum drawdown",
)
FOLLOWS_DATES = "Over the dates chosen at the top of the page."


def curve_blocks(curves: pd.DataFrame, caption: str, benchmark: str = "") -> list[Block]:
    """Equity and drawdown, with one curve per column. The one named `benchmark` is grey."""
    palette = itertools.cycle(PALETTE)
    colours = [GREY if name == benchmark else next(palette) for name in curves]

    def lines(table: pd.DataFrame, digits: int) -> list[Plain]:
        return [
            figures.line(curve, name, colour, 1.3, digits, connectgaps=True)
            for (name, curve), colour in zip(thinned(table).items(), colours, strict=True)
        ]

    falls = figures.timeline(lines(curves / curves.cummax() - 1, 4), PERCENT, 220, showlegend=False)
    return [
        Block(
            "Equity",
            f"{caption} Click a name in the legend to hide its line.",
            figures.equity_views(lines(curves, 6), RATIO),
        ),
        Block("Drawdown", "How far each stands below its highest close so far.", falls),
    ]


def period_table(
    whole: Table, curves: Sequence[tuple[str, pd.Series, Portfolio]], tallies: Sequence[Plain] = ()
) -> PeriodTable:
    """`whole` until the reader chooses dates, and then the figures of each curve over them.

    A curve is in money, on its portfolio's dates. `tallies` have a value for each of the first's.
    """
    series = [
        {
            "name": name,
            "dates": portfolio.pnl.index[: len(equity)],
            "equity": figures.rounded(equity, 7),
            "start": portfolio.settings.trading.cash,
            "cashReturns": figures.rounded(portfolio.cash_returns),
            "periodsPerYear": portfolio.panel.periods_per_year,
        }
        for name, equity, portfolio in curves
    ]
    rows = [(name, MEANINGS[name]) for name in PERIOD_FIGURES]
    return PeriodTable(
        whole, {"curves": series, "rows": rows, "tallies": tallies, "leastPeriods": LEAST_PERIODS}
    )


def yearly_block(curves: pd.DataFrame) -> Block:
    years = pd.concat(
        [
            calendar_returns(curve.dropna(), curve.dropna().iloc[0], "Y")
            for _, curve in curves.items()
        ],
        axis=1,
        sort=True,
    )
    rows = [
        (str(year), [shaded_return(value, VIVID_YEAR) for value in values])
        for year, *values in years.itertuples(name=None)
    ]
    caption = "In percent. The first and last years may be incomplete."
    return Block("Yearly returns", caption, HeatMap("", list(curves), rows))


def calendar_returns(equity: pd.Series, cash: float, period: str) -> pd.Series:
    """By month ("M") or year ("Y"). The first and last may be parts of one."""
    ends = equity.groupby(equity.index.to_period(period)).last()
    before = ends.shift(fill_value=cash)
    return ends / before.where(before > 0) - 1


def shaded_return(value: float | None, vivid: float) -> Shaded:
    """In percent, but with no % sign."""
    if value is None or np.isnan(value):
        return Shaded()
    return Shaded(percent(value).removesuffix("%"), value / vivid)


def thinned(curves: pd.DataFrame) -> pd.DataFrame:
    """Fewer dates, if need be. Each year's last stays, so that a year's return is exact."""
    most = max(POINTS_DRAWN // curves.shape[1], 2)
    year_ends = np.flatnonzero(np.diff(curves.index.year)).tolist()
    return curves.iloc[sorted({*year_ends, *figures.evenly(len(curves), most)})]
