"""The report of a sweep."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from trader.analysis.performance import excess_returns, sharpe_with_error
from trader.analysis.verdict import LEAST_PERIODS
from trader.analysis.wording import judged_sharpe
from trader.reporting import cells, figures
from trader.reporting.cells import flagged, run_of
from trader.reporting.document import Block, Document, HeatMap, Section, Shaded, Tile, View
from trader.reporting.figures import BLUE, BUY_AND_HOLD, GREY, RATIO
from trader.results.grid import GridCell, short_key, shown
from trader.results.sweep import SweepResult
from trader.text.numbers import number, p_value, percent, plural, signed_percent
from trader.text.terminal import Table

MOST_MAPS = 24
CELLS_RANKED = 12
# With more curves than this, they are drawn as one and cannot be pointed at.
MOST_NAMED_CURVES = 60


class Measure(NamedTuple):
    """A metric on a fixed scale, so that noise never looks vivid."""

    key: str
    text: Callable[[float], str]
    neutral: float
    vivid: float  # this far from neutral gets the deepest shade


MEASURES = {
    "Sharpe ratio": Measure("sharpe", number, 0.0, 1.25),
    "Total return": Measure("total_return", signed_percent, 0.0, 2.0),
    "Worst drawdown": Measure("max_drawdown", percent, 0.0, 1.0),
    "Hit rate": Measure("hit_rate", percent, 0.5, 0.08),
}


def sweep_document(sweep: SweepResult) -> Document:
    page, best = sweep.page(), sweep.best
    ranked = sorted(
        sweep.feasible, key=lambda each: (each is not best, -(each.metrics["sharpe"] or 0))
    )
    leaders = [(flagged(_values(each), each), each) for each in ranked[:CELLS_RANKED]]
    held = run_of(best).summary["buy_and_hold"]["sharpe"]
    luck = [
        Block(
            "Overfitting statistics",
            "The best of many tries looks good by luck alone. These allow for that.",
            sweep.statistics_table(),
        ),
        Block(
            "The leaders",
            f"Sharpe ratios by {', '.join(map(short_key, sweep.summary['axes']))}, with 95%"
            " intervals that make no allowance for the search.",
            cells.sharpe_intervals(leaders, held),
            half=True,
        ),
        _persistence(sweep),
    ]
    sections = [
        Section("Heat maps", *_heat_maps(sweep)),
        Section("Equity", [_curves(sweep)]),
        Section("Luck or edge", [*luck, _cell_list(sweep, ranked)]),
    ]
    return Document(page.title, page.verdict, _tiles(sweep), list(sweep.common_notes()), sections)


def _values(member: GridCell) -> str:
    return ", ".join(map(shown, member.varied.values()))


def _tiles(sweep: SweepResult) -> list[Tile]:
    summary, best = sweep.summary, run_of(sweep.best).summary
    chosen, trials = summary["walk_forward"] or {}, plural(summary["trials"], "stored trial")
    detail = f"buy-and-hold {judged_sharpe(best['buy_and_hold'])}"
    if best["at_2bp"]:
        detail = f"no costs; {judged_sharpe(best['at_2bp'])} at 2 bp"
    return [
        Tile("Best Sharpe ratio", judged_sharpe(best["metrics"]), detail),
        Tile("Chosen walk-forward", number(chosen.get("sharpe")), "Sharpe, no hindsight"),
        Tile("SPA p-value", p_value(summary["spa_p_value"]), "below 0.05 is evidence"),
        Tile("Best cell's p-value", p_value(summary["all_trials_p_value"]), f"over {trials}"),
        Tile("Deflated Sharpe", number(summary["deflated_sharpe"]), "above 0.95 is evidence"),
        Tile("Overfitting", percent(summary["pbo"], 0), "50% is a random pick"),
    ]


def _heat_maps(sweep: SweepResult) -> tuple[list[Block], list[str]]:
    slices = list(sweep.slices())
    blocks = [_heat_map(sweep, *each, half=len(slices) > 1) for each in slices[:MOST_MAPS]]
    remarks = [
        "Trust a blue region more than a lone blue cell. The best Sharpe ratio is outlined, and a"
        " star marks those that cannot be told from it."
        + " A dagger marks same-close fills, which nobody can trade."
        * any(map(cells.is_untradable, sweep.members))
    ]
    if len(blocks) < len(slices):
        remarks.append(f"Not every cell is mapped: see `trader export {sweep.run} cells`.")
    return blocks, remarks


def _heat_map(sweep: SweepResult, title: str, rows: list[list[GridCell]], half: bool) -> Block:
    """Over two axes there is a map a measure; over one, a column a measure."""
    down, *across = list(sweep.summary["axes"])[:2]

    def grid(columns: list[str], measures: list[Measure]) -> HeatMap:
        body = [
            (
                shown(row[0].varied[down]),
                [_shaded(sweep, each, measure) for each in row for measure in measures],
            )
            for row in rows
        ]
        return HeatMap(short_key(down), columns, body)

    if not across:
        return Block(f"By {short_key(down)}", "", grid(list(MEASURES), list(MEASURES.values())))
    columns = [shown(each.varied[across[0]]) for each in rows[0]]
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
        text, strength = "ruin", -1.0
    elif value is None:
        text, strength = number(None) if member.metrics["trades"] else "flat", 0.0
    else:
        text, strength = measure.text(value), (value - measure.neutral) / measure.vivid
    if measure.key == "sharpe" and member.run.id in (sweep.summary["confidence_set"] or []):
        text += "*"
    text += "†" * cells.is_untradable(member)
    return Shaded(text, strength, f"Run {member.run.id}", member.run.id == sweep.summary["best"])


def _curves(sweep: SweepResult) -> Block:
    growth = cells.growth(sweep)
    best, few = sweep.best, cells.thinned(growth)
    colour = figures.faded(BLUE, round(min(0.5, 2 / math.sqrt(growth.shape[1])), 2))
    if growth.shape[1] <= MOST_NAMED_CURVES:
        traces = [
            figures.line(few[place], flagged(each.label, each), colour, 0.8, showlegend=False)
            for place, each in enumerate(sweep.feasible)
            if each is not best
        ]
    else:
        curves = figures.rounded(few.to_numpy().T)
        faint = figures.faded(BLUE, 0.35)
        traces = [figures.line(few[0], "Every cell", faint, 0.5, curves=curves, hoverinfo="skip")]
    winner = growth[sweep.feasible.index(best)]
    traces += [
        figures.line(cells.held_growth(sweep, best), BUY_AND_HOLD, GREY, 1.6),
        figures.line(winner, flagged(f"Best: {best.label}", best), figures.AMBER, 2),
    ]
    views = figures.equity_views(traces, RATIO)
    for figure in views.values():
        figure.layout.update(hovermode="closest", height=400)
    caption = "What 1 became in every cell. The best was picked with hindsight."
    if len(few) < len(growth):
        caption += f" The others are drawn through {len(few):,} of {len(growth):,} closes."
    return Block("Every cell's equity", caption, views)


def half_sharpes(sweep: SweepResult) -> pd.DataFrame:
    """A row a feasible cell: its Sharpe ratio in the `first` and the `second` half of the dates."""
    rows = []
    for place, member in enumerate(sweep.feasible):
        settings = run_of(member).settings
        cash, rate = settings["trading"]["cash"], settings["costs"]["cash_rate"]
        excess = excess_returns(sweep.equity[place], cash, rate).to_numpy()
        rows.append([sharpe_with_error(half)[0] for half in np.array_split(excess, 2)])
    yearly = math.sqrt(sweep.panel.periods_per_year)
    return pd.DataFrame(rows, columns=["first", "second"]) * yearly


def _persistence(sweep: SweepResult) -> Block:
    title = "Do winners keep winning?"
    if len(sweep.equity) <= LEAST_PERIODS or len(halves := half_sharpes(sweep).dropna()) < 3:
        return Block(title, "", "There are too few days or trading cells to tell.", half=True)
    names = (flagged(sweep.feasible[place].label, sweep.feasible[place]) for place in halves.index)
    trace = figures.points(
        halves["first"].round(2),
        halves["second"].round(2),
        "Cell",
        figures.faded(BLUE, 0.6),
        9 if len(halves) < 100 else 5,
        text=figures.labels(names),
        hovertemplate="%{text}<br>%{x}, then %{y}<extra></extra>",
    )
    figure = figures.chart(
        [trace],
        height=380,
        xaxis=figures.axis(RATIO, "First half"),
        yaxis=figures.axis(RATIO, "Second half"),
        hovermode="closest",
    )
    caption = "Each cell's Sharpe ratio in each half of the dates. If so, points rise to the right."
    return Block(title, caption, figure, half=True)


def _cell_list(sweep: SweepResult, ranked: list[GridCell]) -> Block:
    rows = [
        [
            str(run_of(each).id),
            flagged(each.label, each),
            *(measure.text(each.metrics[measure.key]) for measure in MEASURES.values()),
            f"{each.metrics['trades']:,}",
        ]
        for each in ranked
    ]
    return Block(
        f"{plural(len(rows), 'cell')}, best first",
        "`trader report RUN` gives any cell's own report.",
        Table(["Run", "Settings", *MEASURES, "Trades"], rows, left=2),
        folded=True,
    )
