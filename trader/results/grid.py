"""A stored sweep or comparison."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from storage import runs
from storage.database import Database
from storage.runs import RunRow
from trader.analysis import wording
from trader.config.settings import Settings
from trader.results.backtest import Result
from trader.results.run import RunResult
from trader.text.numbers import listed, plural

REASONS_SHOWN = 5


class GridCell(NamedTuple):
    varied: dict[str, Any]
    run: RunRow | None
    error: str | None

    @property
    def metrics(self) -> dict[str, Any]:
        metrics: dict[str, Any] = self.run.summary["metrics"] if self.run else {}
        return metrics

    @property
    def label(self) -> str:
        return ", ".join(f"{short_key(key)} {shown(value)}" for key, value in self.varied.items())


def short_key(key: str) -> str:
    return key.rpartition(".")[2]


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def read_equity(database: Database, run_ids: list[int]) -> pd.DataFrame:
    """By date, a column a run, on the dates that all share. A ruined run stays where it ended."""
    with database.read() as transaction:
        curves = [runs.read_equity(transaction, run_id) for run_id in run_ids]
    equity = pd.concat(curves, axis=1, ignore_index=True, sort=True)
    ended = equity.bfill().isna()
    return equity.where(~ended, equity.ffill()).dropna()


class GridResult(RunResult):
    """`cells` is a DataFrame with a row a variation; `cell(i)` is that row's full Result."""

    exports: tuple[str, ...] = ("cells", "pnl", "signals", "trades", "models", "prices")

    def __init__(self, database: Database, stored: RunRow, fits: int = 0, cached_fits: int = 0):
        super().__init__(database, stored, fits, cached_fits)
        with database.read() as transaction:
            self.members = [
                GridCell(varied, runs.get_run(transaction, cell_id) if cell_id else None, error)
                for varied, cell_id, error in runs.read_cells(transaction, stored.id)
            ]
        self.feasible = [member for member in self.members if member.run]

    def cell(self, position: int) -> Result:
        member = self.members[position]
        if member.run is None:
            raise LookupError(f"Cell {position} was not run: {member.error}")
        with self.database:
            return Result(self.database, member.run)

    @property
    def cells(self) -> pd.DataFrame:
        rows = [
            {"run": member.run and member.run.id}
            | {
                key: shown(v) if isinstance(v, list | dict) else v
                for key, v in member.varied.items()
            }
            | member.metrics
            | {"error": member.error}
            for member in self.members
        ]
        cells = pd.DataFrame(rows).astype({"run": "Int64", "error": str})
        mixed = dict.fromkeys(cells.select_dtypes(include="object", exclude="str"), str)
        return cells.astype(mixed)[[*cells.columns.drop("error"), "error"]]

    @cached_property
    def equity(self) -> pd.DataFrame:
        """By date, a column for each cell that was run."""
        with self.database:
            return read_equity(
                self.database, [member.run.id for member in self.feasible if member.run]
            )

    def table(self, name: str) -> pd.DataFrame:
        """The cells' own tables come one after another, with each row's `run`."""
        if name not in Result.exports or name == "prices":
            return super().table(name)
        results = (
            self.cell(position) for position, member in enumerate(self.members) if member.run
        )
        return pd.concat([result.table(name).assign(run=result.run) for result in results])

    def common_notes(self) -> Iterator[str]:
        """Why cells were not run, then what holds for those that were."""
        infeasible = defaultdict(list)
        for member in self.members:
            if member.error:
                infeasible[member.error].append(f"({member.label})")
        for error, labels in list(infeasible.items())[:REASONS_SHOWN]:
            yield f"Not run: {listed(labels)}. {error}"
        stored = [member.run for member in self.feasible if member.run]
        if ruined := [
            each.label for each in self.feasible if each.run and each.run.summary["ruined"]
        ]:
            yield f"Ruined, and stopped there: {listed([f'({label})' for label in ruined])}."
        assumed = Counter(
            note
            for run in stored
            for note in (
                *wording.assumptions(Settings.model_validate(run.settings)),
                *run.summary["notes"],
            )
        )
        for note, count in assumed.items():
            yield note if count == len(stored) else f"In {plural(count, 'cell')}: {note}"

    def cell_dicts(self) -> list[dict[str, Any]]:
        return [
            {
                "run": member.run and member.run.id,
                "settings": member.varied,
                "metrics": member.metrics or None,
                "error": member.error,
            }
            for member in self.members
        ]
