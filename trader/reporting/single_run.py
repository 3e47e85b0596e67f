"""The report of a backtest, much of which an account shares."""

from trader.analysis.wording import judged_sharpe
from trader.reporting import execution, latest_model
from trader.reporting.days import day_section
from trader.reporting.document import Deferred, Document, Section, Tile
from trader.reporting.positions import positions_section
from trader.reporting.returns import consistency_section, performance_section
from trader.results.backtest import Result
from trader.text.numbers import number, percent, signed_percent

ONE_OF_MANY = "This is one of the runs of a sweep or comparison, which tried other settings too."


def backtest_document(result: Result) -> Document:
    page = result.page()
    notes = [ONE_OF_MANY, *page.notes] if result.row.kind == "cell" else page.notes
    sections = run_sections(result, replayable=True)
    return Document(page.title, page.verdict, run_tiles(result), notes, sections)


def run_sections(result: Result, *, replayable: bool) -> list[Section | Deferred]:
    """`replayable` is false for an account that changed, which no backtest would reproduce."""
    portfolio, summary = result.portfolio, result.summary
    model = Deferred(latest_model.TITLE, lambda: latest_model.model_section(result))
    if len(portfolio.pnl) < 2:
        return [day_section(result), model]
    sections: list[Section | Deferred] = [performance_section(portfolio, summary)]
    sections += [day_section(result), positions_section(portfolio, summary)]
    if len(result.trades):
        sections.append(consistency_section(portfolio))
        if replayable:
            replays = Deferred(
                execution.TITLE, lambda: execution.execution_section(portfolio, summary)
            )
            sections.append(replays)
    return [*sections, model]


def run_tiles(result: Result) -> list[Tile]:
    metrics, held = result.metrics, result.summary["buy_and_hold"]
    sharpe = alpha = "Too few days or trades to judge"
    if metrics["sharpe_low"] is not None:
        sharpe = f"95% interval {number(metrics['sharpe_low'])} to {number(metrics['sharpe_high'])}"
    if metrics["alpha"] is not None:
        low, high = (signed_percent(metrics[end]) for end in ("alpha_low", "alpha_high"))
        alpha = f"95% interval {low} to {high}"
    return [
        Tile(
            "Total return",
            signed_percent(metrics["total_return"]),
            f"Benchmark {signed_percent(held['total_return'])}",
        ),
        Tile("Annual alpha", signed_percent(metrics["alpha"]), alpha),
        Tile("Sharpe ratio", judged_sharpe(metrics), sharpe),
        Tile(
            "Maximum drawdown",
            percent(metrics["max_drawdown"]),
            f"Benchmark {percent(held['max_drawdown'])}",
        ),
        Tile(
            "Hit rate",
            percent(metrics["hit_rate"]),
            f"Always long {percent(metrics['always_long_hit_rate'])}",
        ),
        _break_even(metrics["break_even_bps"]),
    ]


def _break_even(bps: float | None) -> Tile:
    if bps is not None and bps < 0:
        return Tile("Break-even cost", "none", "Cash did better even at no cost")
    value = number(None) if bps is None else f"{bps:,.1f} bp"
    return Tile("Break-even cost", value, "A basis point (bp) is 0.01%")
