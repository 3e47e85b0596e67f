"""The report of a comparison."""

import itertools

from trader.analysis.wording import judged_sharpe, period_name
from trader.reporting import cells, figures
from trader.reporting.cells import flagged
from trader.reporting.curves import FOLLOWS_DATES, curve_blocks, period_table, yearly_block
from trader.reporting.document import Block, Document, Section, Tile, View
from trader.reporting.figures import PALETTE, PERCENT
from trader.results.backtest import Result
from trader.results.comparison import Comparison
from trader.text.numbers import plural, signed_percent

MODELS_TILED = 5


def comparison_document(comparison: Comparison) -> Document:
    page, best = comparison.page(), comparison.best.stored.summary
    named = [(flagged(each.varied["model"], each), each) for each in comparison.ranked]
    tiled = [(name, each.metrics) for name, each in named[:MODELS_TILED]]
    tiles = [
        Tile(
            name,
            signed_percent(each["total_return"]),
            f"Total return; Sharpe ratio {judged_sharpe(each)}",
        )
        for name, each in [*tiled, (best["benchmark_name"], best["buy_and_hold"])]
    ]
    sections = [_trading(comparison)]
    if comparison.forecasters:
        sections.insert(0, _forecasts(comparison))
    return Document(page.title, page.verdict, tiles, list(comparison.common_notes()), sections)


def _trading(comparison: Comparison) -> Section:
    members = comparison.ranked
    names = [flagged(each.varied["model"], each) for each in members]
    results = [Result(comparison.database, each.stored) for each in members]
    longest = max(results, key=lambda result: len(result.pnl))
    benchmark, portfolio = longest.summary["benchmark_name"], longest.portfolio
    curves = cells.growth(comparison.equity_of(members), members).set_axis(names, axis=1)
    curves.insert(0, benchmark, cells.benchmark_growth(longest))
    named = [(name, each.equity, each.portfolio) for name, each in zip(names, results, strict=True)]
    trading, agreement = comparison.trading_table(), comparison.agreement_table()
    table = period_table(trading, [*named, (benchmark, portfolio.buy_and_hold, portfolio)])
    blocks = [
        *curve_blocks(curves, "Equity as a multiple of the starting cash.", benchmark),
        Block(trading.title, FOLLOWS_DATES, table, export="cells"),
        Block(
            "Sharpe ratios",
            "With 95% intervals. A ratio whose interval includes 0 could be luck.",
            cells.sharpe_intervals(list(zip(names, members, strict=True)), comparison.best),
            half=True,
        ),
        Block("Agreement", f"{agreement.title}.", agreement, half=True),
        yearly_block(curves),
    ]
    return Section("Trading", blocks)


def _forecasts(comparison: Comparison) -> Section:
    accuracy = comparison.accuracy_table()
    caption = (
        "How much smaller each model's squared error is, out of sample, than that of always"
        " forecasting zero. A model is useful only if its bar is above zero. Bars stop at -100%."
    )
    blocks = [
        Block("Squared error saved", caption, _errors(comparison)),
        Block(accuracy.title, "", accuracy, export="accuracy"),
    ]
    return Section("Forecasts", blocks)


def _errors(comparison: Comparison) -> View:
    accuracy, period = comparison.accuracy, period_name(comparison.panel.periods_per_year)
    # Each model has the colour of its equity.
    colours = zip(comparison.ranked, itertools.cycle(PALETTE), strict=False)
    traces = [
        figures.bars(
            [f"{plural(horizon, period)} ahead" for horizon in rows["horizon"]],
            figures.rounded(1 - rows["mse_over_zero"].astype(float)),
            each.varied["model"],
            colour,
        )
        for each, colour in colours
        if len(rows := accuracy[accuracy["model"] == each.varied["model"]])
    ]
    # An explosive model's error would flatten every other bar.
    capped = figures.axis(
        ".2%", tickformat=figures.TICKS[PERCENT], autorangeoptions={"clipmin": -1}
    )
    return figures.chart(traces, yaxis=capped, bargap=0.4, showlegend=True)
