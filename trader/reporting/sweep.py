"""The report of a sweep."""

from collections.abc import Callable
from typing import NamedTuple

from trader.analysis.wording import FINDINGS, judged_sharpe
from trader.reporting import cells
from trader.reporting.cells import flagged
from trader.reporting.document import Block, Document, HeatMap, Section, Shaded, Tile, View
from trader.reporting.sweep_equity import equity_section
from trader.results.grid import GridCell
from trader.results.sweep import SweepResult
from trader.text.numbers import number, p_value, percent, plural, signed_percent
from trader.text.settings import setting_text, short_key
from trader.text.terminal import Table

MOST_MAPS = 24
CELLS_RANKED = 12


class Measure(NamedTuple):
    """A metric on a fixed scale, so that noise never looks vivid."""

    key: str
    text: Callable[[float], str]
    neutral: float
    vivid: float  # this far from neutral gets the deepest shade


MEASURES = {
    "Sharpe ratio": Measure("sharpe", number, 0.0, 1.25),
    "Total return": Measure("total_return", signed_percent, 0.0, 2.0),
    "Maximum drawdown": Measure("max_drawdown", percent, 0.0, 1.0),
    "Hit rate": Measure("hit_rate", percent, 0.5, 0.08),
}


def sweep_document(sweep: SweepResult) -> Document:
    page = sweep.page()
    top = [(flagged(_values(each), each), each) for each in sweep.ranked[:CELLS_RANKED]]
    luck = [
        Block(
            "Allowing for the search",
            "The best of many tries looks good by luck alone. These figures allow for that.",
            sweep.statistics_table(),
        ),
        Block(
            "The best combinations",
            f"Sharpe ratios by {', '.join(map(short_key, sweep.summary['axes']))}, with 95%"
            " intervals that make no allowance for the search.",
            cells.sharpe_intervals(top, sweep.best),
        ),
        _run_list(sweep),
    ]
    sections = [
        Section("Heat maps", *_heat_maps(sweep)),
        equity_section(sweep),
        Section("Luck or edge", luck),
    ]
    return Document(page.title, page.verdict, _tiles(sweep), list(sweep.common_notes()), sections)


def _values(member: GridCell) -> str:
    return ", ".join(map(setting_text, member.varied.values()))


def _tiles(sweep: SweepResult) -> list[Tile]:
    summary, best = sweep.summary, sweep.best.stored.summary
    chosen = summary["walk_forward"] or {}
    detail = f"{best['benchmark_name']} {judged_sharpe(best['buy_and_hold'])}"
    if best["at_2bp"]:
        detail = f"{judged_sharpe(best['at_2bp'])} at costs of 2 basis points"
    return [
        Tile("Best Sharpe ratio", judged_sharpe(best["metrics"]), detail),
        Tile("Without hindsight", number(chosen.get("sharpe")), "A Sharpe ratio"),
        Tile(
            "Best alpha's p-value",
            p_value(summary["all_trials_p_value"]),
            "An edge needs below 0.05",
        ),
        Tile("Trials", f"{summary['trials']:,}", f"This sweep has {len(sweep.feasible):,} runs"),
        Tile("Deflated Sharpe ratio", percent(summary["deflated_sharpe"], 0), "Above 95% is good"),
        Tile("Risk of overfitting", percent(summary["pbo"], 0), "Well below 50% is good"),
    ]


def _heat_maps(sweep: SweepResult) -> tuple[list[Block], list[str]]:
    slices = list(sweep.slices())
    blocks = [_heat_map(sweep, *each, half=len(slices) > 1) for each in slices[:MOST_MAPS]]
    remarks = [
        "Each square is a backtest of one combination of settings. Trust a blue region more than a"
        " lone blue square. The best is outlined, and a star marks those that are about as good."
    ]
    if any(map(cells.is_untradable, sweep.members)):
        remarks.append("A dagger (†) marks same-close fills, which nobody can trade.")
    if len(blocks) < len(slices):
        remarks.append(f"These are the first {MOST_MAPS} maps. Every run is listed below.")
    return blocks, remarks


def _heat_map(sweep: SweepResult, title: str, rows: list[list[GridCell]], half: bool) -> Block:
    """With two settings varied, each measure is a map in a menu. With one, it is a column."""
    down, *across = list(sweep.summary["axes"])[:2]

    def grid(columns: list[str], measures: list[Measure]) -> HeatMap:
        body = [
            (
                setting_text(row[0].varied[down]),
                [_shaded(sweep, each, measure) for each in row for measure in measures],
            )
            for row in rows
        ]
        return HeatMap(short_key(down), columns, body)

    if not across:
        return Block(f"By {short_key(down)}", "", grid(list(MEASURES), list(MEASURES.values())))
    columns = [setting_text(each.varied[across[0]]) for each in rows[0]]
    views: dict[str, View] = {name: grid(columns, [each]) for name, each in MEASURES.items()}
    by = f"By {short_key(down)} (down) and {short_key(across[0])} (across)"
    half = half and len(columns) <= 8
    if not any(each.run for row in rows for each in row):
        return Block(title, "", f"Not run. {rows[0][0].error}", half=half)
    return Block(title or by, f"{by}." if title else "", views, half=half)


def _shaded(sweep: SweepResult, member: GridCell, measure: Measure) -> Shaded:
    if member.run is None:
        return Shaded("not run", tip=member.error or "")
    value = member.metrics[measure.key]
    if member.run.summary["ruined"]:
        text, strength = "ruined", -1.0
    elif value is None:
        text, strength = number(None) if member.metrics["trades"] else "no trades", 0.0
    else:
        text, strength = measure.text(value), (value - measure.neutral) / measure.vivid
    if measure.key == "sharpe" and member.run.id in (sweep.summary["confidence_set"] or []):
        text += "*"
    if cells.is_untradable(member):
        text += "†"
    return Shaded(text, strength, f"Run {member.run.id}", member is sweep.best, member.run.id)


def _run_list(sweep: SweepResult) -> Block:
    rows = [
        [
            str(each.stored.id),
            flagged(each.label, each),
            FINDINGS[each.stored.summary["finding"]],
            *(measure.text(each.metrics[measure.key]) for measure in MEASURES.values()),
            f"{each.metrics['trades']:,}",
        ]
        for each in sweep.ranked
    ]
    return Block(
        f"{plural(len(rows), 'run')}, best first",
        "`trader report RUN` gives any run's own report.",
        Table(["Run", "Settings", "Verdict", *MEASURES, "Trades"], rows, left=3),
        folded=True,
        export="cells",
    )
