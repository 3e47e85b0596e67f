"""A sweep's result, and its verdict in words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from trader.analysis import wording
from trader.analysis.significance import SIGNIFICANCE
from trader.results.grid import GridCell, GridResult, short_key, shown
from trader.text.numbers import listed, number, p_value, percent, plural, signed_percent
from trader.text.terminal import Page, Styled, Table

GRIDS_SHOWN = 6
# Backgrounds by Sharpe ratio, on a fixed scale so that noise never looks vivid.
SHADES = ((-0.75, "#d6604d"), (-0.25, "#f4c3ae"), (0.25, "#eeeeee"), (0.75, "#b8d8ea"))
BEST_SHADE = "#5ba3d0"


class SweepResult(GridResult):
    """A backtest for each combination of some settings, which the API calls a cell.

    `summary` holds the `finding`, the count of `trials`, and the statistics of the whole search:
    `spa_p_value`, `pbo`, `deflated_sharpe` and the rest.

        sweep = trader.sweep(vary={"schedule.window": [60, 250]})
        sweep.summary["finding"], sweep.best.varied
        sweep.cells.sort_values("sharpe")
        sweep.cell(0).returns
    """

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"verdict": self.verdict(), "cells": self.cell_dicts()}

    def verdict(self) -> str:
        member, count = self.judged, plural(len(self.feasible), "combination")
        subject = f"{'The best' if member is self.best else 'One'} of {count} ({member.label})"
        return self._verdict_on(subject)

    def slices(self) -> Iterator[tuple[str, list[list[GridCell]]]]:
        """A titled grid over the first two axes, for each combination of the others."""
        keys, sizes = list(self.summary["axes"]), list(map(len, self.summary["axes"].values()))
        rows, columns = sizes[0], (sizes[1] if len(sizes) > 1 else 1)
        count = len(self.members) // (rows * columns)
        for index in range(count):
            members = self.members[index::count]
            title = ", ".join(
                f"{short_key(key)} {shown(members[0].varied[key])}" for key in keys[2:]
            )
            yield title, [members[row * columns : (row + 1) * columns] for row in range(rows)]

    def page(self) -> Page:
        summary = self.summary
        title = (
            f"Sweep {self.run}: {listed(self.best.settings.traded, 6)},"
            f" {summary['first_day']} to {summary['last_day']}"
        )
        grids = [self._grid(*each) for each in itertools.islice(self.slices(), GRIDS_SHOWN)]
        return Page(title, self.verdict(), [*grids, self.statistics_table()], list(self._notes()))

    def statistics_table(self) -> Table:
        return Table(["", "", ""], [*self._winner_rows(), *self._search_rows()], left=3)

    def _winner_rows(self) -> Iterator[Sequence[str]]:
        best = self.best.stored
        results = {
            "Best combination": best.summary["metrics"],
            "At 2 bp": best.summary["at_2bp"],
            best.summary["benchmark_name"]: best.summary["buy_and_hold"],
        }
        for position, (name, figures) in enumerate(results.items()):
            if figures:
                detail = f"Sharpe ratio; {signed_percent(figures['total_return'])} in all"
                yield name, number(figures["sharpe"]), detail + f" (run {best.id})" * (not position)
        if chosen := self.summary["walk_forward"]:
            detail = (
                f"Sharpe ratio from {chosen['first_day']}, switching monthly to the best so far"
            )
            yield "Without hindsight", number(chosen["sharpe"]), detail
        if self.judged is self.best:
            yield from wording.evidence_rows(best.summary)[:2]

    def _search_rows(self) -> Iterator[Sequence[str]]:
        summary = self.summary
        if summary["spa_p_value"] is None:
            return
        detail = "p-value; market exposure alone can bring it below 0.05"
        yield "Any beats cash", p_value(summary["spa_p_value"]), detail
        detail = "p-value; below 0.05 means a higher Sharpe ratio"
        yield "Any beats the benchmark", p_value(summary["spa_p_value_buy_and_hold"]), detail
        detail = "chance that it beats the luckiest trial, if only by market exposure"
        yield "Deflated Sharpe ratio", percent(summary["deflated_sharpe"], 0), detail
        if summary["pbo"] is not None:
            detail = "how often the best on half the dates is below median on the rest"
            yield "Winner later trails", percent(summary["pbo"], 0), detail
        detail = f"of {len(self.feasible)} combinations cannot be told from the best (marked *)"
        yield "As good as the best", str(len(summary["confidence_set"])), detail
        if luck := summary["seed_luck"]:
            detail = "standard deviation of the Sharpe ratio between seeds"
            if luck["between_settings"] is not None:
                detail += f"; {number(luck['between_settings'])} between settings"
            yield "Search luck", number(luck["between_seeds"]), detail

    def _grid(self, title: str, rows: list[list[GridCell]]) -> Table:
        down, *across = list(self.summary["axes"])[:2]
        header = [shown(member.varied[across[0]]) for member in rows[0]] if across else ["Sharpe"]
        body = [[shown(row[0].varied[down]), *map(self._shaded, row)] for row in rows]
        name = f"Sharpe ratio by {' and '.join(map(short_key, [down, *across]))}"
        return Table([short_key(down), *header], body, f"{name}; {title}" if title else name)

    def _shaded(self, member: GridCell) -> str:
        if member.run is None:
            return "n/a "
        sharpe = member.metrics["sharpe"]
        text = (
            "ruin" if member.run.summary["ruined"] else "flat" if sharpe is None else number(sharpe)
        )
        shade = next((shade for limit, shade in SHADES if (sharpe or 0) < limit), BEST_SHADE)
        star = "*" if member.run.id in (self.summary["confidence_set"] or []) else " "
        return Styled(f"{text:>6}{star}", f"{'bold ' * (member is self.best)}#000000 on {shade}")

    def _notes(self) -> Iterator[str]:
        deflated = self.summary["deflated_sharpe"]
        if self.summary["finding"] == "edge" and (deflated or 0) < 1 - SIGNIFICANCE:
            yield "The deflated Sharpe ratio is low because it takes all differences for luck."
        if sum(1 for _ in self.slices()) > GRIDS_SHOWN:
            yield f"More grids are not shown: see `trader export {self.run} cells`."
        yield from self.common_notes()
