"""The exhibits of a sweep that need its runs' daily equity."""

import math

import numpy as np
import pandas as pd

from trader.analysis.performance import sharpe_with_error
from trader.analysis.verdict import VERDICT_PERIODS
from trader.analysis.wording import performance_table
from trader.reporting import cells, figures
from trader.reporting.cells import flagged
from trader.reporting.curves import FOLLOWS_DATES, period_table, thinned
from trader.reporting.document import Block, Section
from trader.reporting.figures import BLUE, GREY, RATIO
from trader.reporting.returns import named_curves
from trader.results.backtest import Result
from trader.results.grid import GridCell, excess_returns
from trader.results.sweep import SweepResult

# A larger sweep is shown by a sample, since reading equity takes most of the report's time.
RUNS_READ = 60


def equity_section(sweep: SweepResult) -> Section:
    ranked, best = sweep.ranked, Result(sweep.database, sweep.best.stored)
    sample = [ranked[place] for place in figures.evenly(len(ranked), RUNS_READ)]
    equity = sweep.equity_of(sample)
    whole = performance_table(best.summary)
    table = period_table(whole, named_curves(whole, best.portfolio))
    blocks = [
        _curves(equity, sample, best),
        Block("The best combination", FOLLOWS_DATES, table, half=True),
        _persistence(half_sharpes(equity, sample, best), sample),
    ]
    remark = f"The charts show {RUNS_READ} of {len(ranked):,} runs, spaced from best to worst."
    return Section("Equity", blocks, [remark] if len(ranked) > RUNS_READ else [])


def _curves(equity: pd.DataFrame, sample: list[GridCell], best: Result) -> Block:
    """The first of `sample` is the best."""
    growth = cells.growth(equity, sample)
    few, colour = thinned(growth), figures.faded(BLUE, round(min(0.5, 2 / len(sample) ** 0.5), 2))
    traces = [
        figures.line(few[place], flagged(each.label, each), colour, 0.8, showlegend=False)
        for place, each in enumerate(sample[1:], 1)
    ]
    winner = flagged(f"Best: {sample[0].label}", sample[0])
    traces += [
        figures.line(cells.benchmark_growth(best), best.summary["benchmark_name"], GREY, 1.6, 6),
        figures.line(growth[0], winner, figures.AMBER, 2, 6),
    ]
    views = figures.equity_views(traces, RATIO)
    for figure in views.values():
        figure.layout.update(hovermode="closest", height=400)
    caption = "Equity as a multiple of the starting cash. The best was picked with hindsight."
    if len(few) < len(growth):
        caption += f" The others are drawn at {len(few):,} of the {len(growth):,} dates."
    return Block("Equity of the combinations", caption, views)


def half_sharpes(equity: pd.DataFrame, sample: list[GridCell], best: Result) -> pd.DataFrame:
    """A row for each curve: its Sharpe ratio in the `first` and `second` half of the dates."""
    if len(equity) <= VERDICT_PERIODS:
        return pd.DataFrame(columns=["first", "second"])
    terms = [(each.settings, best.panel) for each in sample]
    # Only a series of interest rates is read from the prices, which may differ between runs.
    for place, (settings, panel) in enumerate(terms):
        if settings.costs.rate_symbol not in (None, *panel.symbols):
            terms[place] = settings, Result(best.database, sample[place].stored).panel
    halves = np.array_split(excess_returns(equity, terms), 2)
    ratios = [[sharpe_with_error(column)[0] for column in half.T] for half in halves]
    return pd.DataFrame(ratios, ["first", "second"]).T * math.sqrt(best.panel.periods_per_year)


def _persistence(halves: pd.DataFrame, sample: list[GridCell]) -> Block:
    title, halves = "Do winners keep winning?", halves.dropna()
    if len(halves) < 3:
        return Block(title, "", "There are too few days, or runs that trade, to tell.", half=True)
    trace = figures.points(
        halves["first"].round(2),
        halves["second"].round(2),
        "Combination",
        figures.faded(BLUE, 0.6),
        9 if len(halves) < 100 else 5,
        text=figures.labels(flagged(sample[place].label, sample[place]) for place in halves.index),
        hovertemplate="%{text}<br>%{x}, then %{y}<extra></extra>",
    )
    figure = figures.chart(
        [trace],
        height=380,
        xaxis=figures.axis(RATIO, "First half"),
        yaxis=figures.axis(RATIO, "Second half"),
        hovermode="closest",
    )
    caption = (
        "Each point is one run's Sharpe ratio in the first half of the dates, against the second."
        " If winners keep winning, the points rise to the right."
    )
    return Block(title, caption, figure, half=True)
