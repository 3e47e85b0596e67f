"""The report of several stored runs, side by side."""

from trader.analysis.wording import FINDINGS, judged_sharpe
from trader.reporting.curves import FOLLOWS_DATES, curve_blocks, period_table, yearly_block
from trader.reporting.document import Block, Document, Section, Tile
from trader.runlog.side_by_side import SideBySide
from trader.text.numbers import plural, signed_percent
from trader.text.terminal import Table

RUNS_TILED = 6


def side_by_side_document(runs: SideBySide) -> Document:
    page, named = runs.page(), list(zip(runs.labels, runs.results, strict=True))
    *differences, figures = page.tables
    curves = [(label, result.equity, result.portfolio) for label, result in named]
    tables = [Block(table.title, "", table) for table in differences]
    tables.append(Block(figures.title, FOLLOWS_DATES, period_table(figures, curves)))
    verdicts = [[str(result.run), label, result.page().verdict] for label, result in named]
    tables.append(Block("Verdicts", "", Table(["Run", "Name", "Verdict"], verdicts, left=3)))
    tiles = [
        Tile(
            label,
            signed_percent(result.metrics["total_return"]),
            f"Total return; Sharpe ratio {judged_sharpe(result.metrics)}."
            f" {FINDINGS[result.summary['finding']]}.",
        )
        for label, result in named[:RUNS_TILED]
    ]
    caption = "Each run's equity, as a multiple of its value on the first day that all share."
    charts = curve_blocks(runs.equity, caption)
    heading = f"{len(named)} runs, side by side."
    if len(runs.differences):
        heading += f" They differ in {plural(len(runs.differences), 'setting')}."
    return Document(
        page.title,
        heading,
        tiles,
        page.notes,
        [Section("Equity", charts), Section("Figures", [*tables, yearly_block(runs.equity)])],
    )
