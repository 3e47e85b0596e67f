"""A sweep's result, and its verdict in words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from trader.analysis import wording
from trader.analysis.significance import SIGNIFICANCE
from trader.results.grid import GridCell, GridResult, settings_label
from trader.text.numbers import listed, number, p_value, percent, plural, signed_percent
from trader.text.settings import setting_text, short_key
from trader.text.terminal import Page, Styled, Table

GRIDS_SHOWN = 6
# Backgrounds by Sharpe ratio, on a fixed scale so that noise never looks vivid.
SHADES = ((-0.75, "#d6604d"), (-0.25, "#f4c3ae"), (0.25, "#eeeeee"), (0.75, "#b8d8ea"))
BEST_SHADE = "#5ba3d0"


class SweepResult(GridResult):
    """A backtest for each combination of some settings, each of which is called a cell.

    `summary` holds the `finding`, the count of `trials`, and the statistics of the whole search:
    `spa_p_value`, `pbo`, `deflated_sharpe` and the rest.

        sweep = trader.sweep({"model": {"kind": "var"}}, vary={"model.lags": [1, 2]})
        sweep.summary["finding"], sweep.best.varied
        sweep.cells.sort_values("sharpe")
        sweep.cell(sweep.best).returns
    """

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"verdict": self.verdict(), "cells": self.cell_dicts()}

    def verdict(self) -> str:
        """The finding and its reasons, in words."""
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
            title = settings_label({key: members[0].varied[key] for key in keys[2:]})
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
        returned = signed_percent(best.summary["metrics"]["total_return"])
        detail = f"the Sharpe ratio of run {best.id}, which returned {returned}"
        yield "Best combination", number(best.summary["metrics"]["sharpe"]), detail
        for name, key in (("At 2 bp", "at_2bp"), (best.summary["benchmark_name"], "buy_and_hold")):
            if figures := best.summary[key]:
                detail = f"the Sharpe ratio; it returned {signed_percent(figures['total_return'])}"
                yield name, number(figures["sharpe"]), detail
        if chosen := self.summary["walk_forward"]:
            detail = (
                "the Sharpe ratio of switching each month to the best combination so far, from"
                f" {chosen['first_day']}"
            )
            yield "Without hindsight", number(chosen["sharpe"]), detail
        if self.judged is self.best:
            yield from wording.evidence_rows(best.summary)[:2]

    def _search_rows(self) -> Iterator[Sequence[str]]:
        summary = self.summary
        if summary["spa_p_value"] is None:
            return
        yield (
            "p-value against cash",
            p_value(summary["spa_p_value"]),
            "if below 0.05, some combination beats cash, for which market exposure is enough",
        )
        yield (
            "p-value against the benchmark",
            p_value(summary["spa_p_value_buy_and_hold"]),
            "if below 0.05, some combination has a higher Sharpe ratio than the benchmark",
        )
        yield (
            "Deflated Sharpe ratio",
            percent(summary["deflated_sharpe"], 0),
            f"the probability that the best is above the luckiest of"
            f" {plural(summary['trials'], 'trial')}, if only through market exposure",
        )
        if summary["pbo"] is not None:
            yield (
                "Risk of overfitting",
                percent(summary["pbo"], 0),
                "how often the best on half of the dates is in the worse half on the others;"
                " picking at random gives 50%",
            )
        yield (
            "Tied with the best",
            f"{len(summary['confidence_set'])} of {len(self.feasible)}",
            "the combinations whose returns differ from the best by no more than luck, marked *",
        )
        if luck := summary["seed_luck"]:
            detail = "the standard deviation of the Sharpe ratio between seeds"
            if luck["between_settings"] is not None:
                detail += f"; between other settings it is {number(luck['between_settings'])}"
            yield "Effect of the seed", number(luck["between_seeds"]), detail

    def _grid(self, title: str, rows: list[list[GridCell]]) -> Table:
        down, *across = list(self.summary["axes"])[:2]
        header = [setting_text(each.varied[across[0]]) for each in rows[0]] if across else [""]
        body = [[setting_text(row[0].varied[down]), *map(self._shaded, row)] for row in rows]
        name = f"Sharpe ratio by {short_key(down)}"
        name += f" (rows) and {short_key(across[0])} (columns)" if across else ""
        return Table([short_key(down), *header], body, f"{name}; {title}" if title else name)

    def _shaded(self, member: GridCell) -> str:
        if member.run is None:
            return "not run "
        sharpe = member.metrics["sharpe"]
        text = "no trades" if sharpe is None else number(sharpe)
        if member.run.summary["ruined"]:
            text = "ruined"
        shade = next((shade for limit, shade in SHADES if (sharpe or 0) < limit), BEST_SHADE)
        star = "*" if member.run.id in (self.summary["confidence_set"] or []) else " "
        return Styled(f"{text:>6}{star}", f"{'bold ' * (member is self.best)}#000000 on {shade}")

    def _notes(self) -> Iterator[str]:
        deflated = self.summary["deflated_sharpe"]
        if self.summary["finding"] == "edge" and (deflated or 0) < 1 - SIGNIFICANCE:
            yield (
                "The deflated Sharpe ratio is low because it takes every difference between"
                " combinations for luck."
            )
        if sum(1 for _ in self.slices()) > GRIDS_SHOWN:
            yield f"Some tables are left out. `trader export {self.run} cells` lists every result."
        yield from self.common_notes()
