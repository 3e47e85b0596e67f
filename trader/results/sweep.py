"""A sweep's result, and its verdict in words."""

import itertools
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from trader.analysis.verdict import SIGNIFICANCE
from trader.config.settings import Settings
from trader.results.grid import GridCell, GridResult, short_key, shown
from trader.text.numbers import listed, number, p_clause, p_value, percent, plural, signed_percent
from trader.text.terminal import Page, Table

GRIDS_SHOWN = 6
# Backgrounds by Sharpe ratio, on a fixed scale so that noise never looks vivid.
SHADES = ((-0.75, "#d6604d"), (-0.25, "#f4c3ae"), (0.25, "#eeeeee"), (0.75, "#b8d8ea"))
BEST_SHADE = "#5ba3d0"


class SweepResult(GridResult):
    """`summary` holds the statistics: `spa_p_value`, `pbo`, `deflated_sharpe` and the rest."""

    @property
    def best(self) -> GridCell:
        return next(
            each for each in self.feasible if each.run and each.run.id == self.summary["best"]
        )

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"verdict": self.verdict(), "cells": self.cell_dicts()}

    def verdict(self) -> str:
        summary, best = self.summary, self.best
        winner = (
            f"The best of {plural(len(self.feasible), 'cell')} ({best.label}) has a Sharpe ratio of"
            f" {number(best.metrics['sharpe'])}"
        )
        spa = f"(SPA {p_clause(summary['spa_p_value'])})"
        if not any(member.metrics["trades"] for member in self.feasible):
            return "No evidence of an edge: no cell made a trade."
        if summary["finding"] == "too-short":
            return f"Too short to judge. {winner}."
        if summary["finding"] == "none":
            return f"No evidence of an edge. {winner}, which luck explains {spa}."
        if summary["finding"] == "mixed":
            return (
                f"Not proven. {winner}, and the sweep beats cash {spa}, but not once all"
                f" {plural(summary['trials'], 'stored trial')} on these targets are counted."
            )
        beats = summary["spa_p_value_buy_and_hold"] < SIGNIFICANCE
        return (
            f"An edge over cash{self._on_what_terms()}. {winner}, more than luck explains {spa}."
            f" It is {'also' if beats else 'not clearly'} better than buy-and-hold."
        )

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
            f"Sweep {self.run}: {listed(self.settings.traded, 6)},"
            f" {summary['first_day']} to {summary['last_day']}"
        )
        grids = [self._grid(*each) for each in itertools.islice(self.slices(), GRIDS_SHOWN)]
        return Page(title, self.verdict(), [*grids, self.statistics_table()], list(self._notes()))

    def statistics_table(self) -> Table:
        return Table(["", "", ""], [*self._winner_rows(), *self._test_rows()], left=3)

    def _winner_rows(self) -> Iterator[tuple[str, str, str]]:
        best = self.best.run
        assert best is not None
        metrics, at_2bp, held = (best.summary[key] for key in ("metrics", "at_2bp", "buy_and_hold"))
        for name, figures in (("Best cell", metrics), ("At 2 bp", at_2bp), ("Buy-and-hold", held)):
            if figures:
                detail = f"Sharpe ratio; {signed_percent(figures['total_return'])} in all"
                yield (
                    name,
                    number(figures["sharpe"]),
                    detail + f" (run {best.id})" * (figures is metrics),
                )
        if chosen := self.summary["walk_forward"]:
            detail = f"Sharpe ratio from {chosen['first_day']}, picking monthly from the past alone"
            yield "Chosen walk-forward", number(chosen["sharpe"]), detail

    def _test_rows(self) -> Iterator[tuple[str, str, str]]:
        summary = self.summary
        yield "SPA against cash", p_value(summary["spa_p_value"]), "p-value; below 0.05 is evidence"
        yield "SPA against buy-and-hold", p_value(summary["spa_p_value_buy_and_hold"]), "p-value"
        detail = f"p-value, allowing for {plural(summary['trials'], 'stored trial')}"
        yield "Best cell against cash", p_value(summary["all_trials_p_value"]), detail
        detail = "over the same trials; above 0.95 is evidence"
        yield "Deflated Sharpe ratio", number(summary["deflated_sharpe"]), detail
        detail = "chance that the winner later trails the median"
        yield "Backtest overfitting", percent(summary["pbo"], 0), detail
        if confident := summary["confidence_set"]:
            detail = f"of {len(self.feasible)} cells cannot be told from the best (*)"
            yield "Model confidence set", str(len(confident)), detail
        if luck := summary["seed_luck"]:
            detail = "standard deviation of Sharpe between seeds"
            if luck["between_settings"] is not None:
                detail += f"; {number(luck['between_settings'])} between settings"
            yield "Search luck", number(luck["between_seeds"]), detail

    def _grid(self, title: str, rows: list[list[GridCell]]) -> Table:
        down, *across = list(self.summary["axes"])[:2]
        header = [shown(member.varied[across[0]]) for member in rows[0]] if across else ["Sharpe"]
        body: list[list[str | Text]] = [
            [shown(row[0].varied[down]), *map(self._shaded, row)] for row in rows
        ]
        name = f"Sharpe ratio by {' and '.join(map(short_key, [down, *across]))}"
        return Table([short_key(down), *header], body, f"{name}; {title}" if title else name)

    def _shaded(self, member: GridCell) -> Text:
        if member.run is None:
            return Text("n/a ")
        sharpe = member.metrics["sharpe"]
        text = (
            "ruin" if member.run.summary["ruined"] else "flat" if sharpe is None else number(sharpe)
        )
        shade = next((shade for limit, shade in SHADES if (sharpe or 0) < limit), BEST_SHADE)
        star = "*" if member.run.id in (self.summary["confidence_set"] or []) else " "
        return Text(f"{text:>6}{star}", f"{'bold ' * (member is self.best)}#000000 on {shade}")

    def _on_what_terms(self) -> str:
        assert self.best.run is not None
        settings = Settings.model_validate(self.best.run.settings)
        if settings.trading.fill == "same-close":
            return ", but at fills that nobody can get"
        return ", before any costs" if settings.costs.free_to_trade else ""

    def _notes(self) -> Iterator[str]:
        if self.summary["finding"] == "edge" and self.summary["deflated_sharpe"] < 1 - SIGNIFICANCE:
            yield "The deflated Sharpe ratio disagrees: it takes the spread between cells for luck."
        if sum(1 for _ in self.slices()) > GRIDS_SHOWN:
            yield f"More grids are not shown: see `trader export {self.run} cells`."
        yield from self.common_notes()
