"""The report of a backtest, much of which an account shares."""

from trader.analysis.wording import Summary, judged_sharpe
from trader.reporting.document import Document, Section, Tile
from trader.reporting.execution import execution_section
from trader.reporting.latest_model import model_section
from trader.reporting.positions import positions_section
from trader.reporting.returns import consistency_section, performance_section
from trader.results.backtest import Result
from trader.text.numbers import number, p_clause, percent, plural, signed_percent

ONE_OF_MANY = "This is one cell of a sweep or comparison, whose report allows for the other tries."


def backtest_document(result: Result) -> Document:
    page = result.page()
    notes = [ONE_OF_MANY] * (result.row.kind == "cell") + page.notes
    sections = run_sections(result, replayable=True)
    return Document(page.title, page.verdict, run_tiles(result.summary), notes, sections)


def run_sections(result: Result, *, replayable: bool) -> list[Section]:
    """`replayable` says that the run's settings alone gave its trades."""
    portfolio, summary = result.portfolio, result.summary
    sections = []
    if len(portfolio.pnl) > 1:
        sections.append(performance_section(portfolio, summary, replayable=replayable))
        if len(result.trades):
            sections += [execution_section(portfolio, summary)] if replayable else []
            sections.append(consistency_section(portfolio))
        sections.append(positions_section(portfolio, summary))
    return [*sections, model_section(result)]


def run_tiles(summary: Summary) -> list[Tile]:
    metrics, held, at_2bp = summary["metrics"], summary["buy_and_hold"], summary["at_2bp"]
    interval = "too little to judge"
    if metrics["sharpe_low"] is not None:
        interval = f"95%: {number(metrics['sharpe_low'])} to {number(metrics['sharpe_high'])}"
    calls = plural(metrics["calls"], "call")
    if metrics["direction_p_value"] is not None:
        calls += f", {p_clause(metrics['direction_p_value'])}"
    costs = Tile("Costs paid", number(metrics["costs_paid"], ",.0f"), "fees and borrow")
    if at_2bp:
        detail = f"Sharpe ratio {judged_sharpe(at_2bp)}"
        costs = Tile("Return at 2 bp", signed_percent(at_2bp["total_return"]), detail)
    return [
        Tile(
            "Total return",
            signed_percent(metrics["total_return"]),
            f"buy-and-hold {signed_percent(held['total_return'])}",
        ),
        Tile("Sharpe ratio", judged_sharpe(metrics), interval),
        Tile(
            "Worst drawdown",
            percent(metrics["max_drawdown"]),
            f"buy-and-hold {percent(held['max_drawdown'])}",
        ),
        Tile("Hit rate", percent(metrics["hit_rate"]), calls),
        costs,
        _break_even(metrics["break_even_bps"]),
    ]


def _break_even(bps: float | None) -> Tile:
    if bps is not None and bps < 0:
        return Tile("Break-even cost", "none", "trails cash even at 0 bp")
    value = number(None) if bps is None else f"{bps:,.1f} bp"
    return Tile("Break-even cost", value, "of traded value")
