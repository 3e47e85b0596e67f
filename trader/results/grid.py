"""A stored sweep or comparison."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage import runs, trials
from storage.database import Database
from storage.runs import RunRow
from trader.analysis import wording
from trader.analysis.performance import returns_of
from trader.analysis.verdict import standing
from trader.config.settings import Settings
from trader.config.stored import stored_settings
from trader.data.panel import Panel
from trader.engine.market import cash_returns
from trader.results.backtest import Result
from trader.results.judging import judged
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
    def stored(self) -> RunRow:
        """The run of a cell that is known to have one."""
        assert self.run is not None
        return self.run

    @property
    def settings(self) -> Settings:
        return stored_settings(self.stored.settings)

    @property
    def finding(self) -> str | None:
        return self.run.summary["finding"] if self.run else None

    @property
    def label(self) -> str:
        return ", ".join(f"{short_key(key)} {shown(value)}" for key, value in self.varied.items())


def short_key(key: str) -> str:
    return key.rpartition(".")[2]


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def on_shared_dates(curves: list[pd.Series]) -> pd.DataFrame:
    """By date, a column an equity curve. A ruined one stays where it ended."""
    equity = pd.concat(curves, axis=1, ignore_index=True, sort=True)
    ended = equity.bfill().isna()
    return equity.where(~ended, equity.ffill()).dropna()


def excess_returns(equity: pd.DataFrame, terms: Sequence[tuple[Settings, Panel]]) -> Floats:
    """(days - 1, columns): each curve's returns over cash, given its settings and its prices."""
    columns, dates = [], equity.index.to_numpy()
    for curve, (settings, panel) in zip(equity.to_numpy().T, terms, strict=True):
        in_cash = np.append(1, np.cumprod(1 + cash_returns(settings, panel)))
        in_cash = in_cash[panel.dates.to_numpy().searchsorted(dates, "right") - 1]
        with np.errstate(invalid="ignore"):  # Ruin can leave exactly nothing.
            returns = np.nan_to_num(returns_of(curve, settings.trading.cash)).clip(min=-1)
        columns.append(returns - (in_cash[1:] / in_cash[:-1] - 1))
    return np.column_stack(columns)


class GridResult(RunResult):
    """`cells` is a DataFrame with a row a variation; `cell(i)` is that row's full Result."""

    exports: tuple[str, ...] = ("cells", "pnl", "signals", "trades", "models", "prices")

    def __init__(self, database: Database, stored: RunRow, fits: int = 0, cached_fits: int = 0):
        super().__init__(database, stored, fits, cached_fits)
        with database.read() as transaction:
            stored_cells = runs.read_cells(transaction, stored.id)
            ran = iter(judged(transaction, trials.read_cell_runs(transaction, stored.id)))
        self.members = [
            GridCell(varied, next(ran) if cell_id else None, error)
            for varied, cell_id, error in stored_cells
        ]
        self.feasible = [member for member in self.members if member.run]

    @cached_property
    def ranked(self) -> list[GridCell]:
        """The cells that were run, best first."""
        return sorted(self.feasible, key=lambda member: standing(member.stored), reverse=True)

    @property
    def best(self) -> GridCell:
        """The cell with the highest Sharpe ratio."""
        return self.ranked[0]

    @property
    def judged(self) -> GridCell:
        """The cell that the verdict is about: the best, unless it was idle or lacks the edge."""
        return next(each for each in self.feasible if each.stored.id == self.summary["judged"])

    def _verdict_on(self, subject: str) -> str:
        """The verdict in words, where `subject` names the judged cell."""
        text = wording.verdict(self.judged.settings, self.judged.stored.summary, subject)
        if self.judged is self.best:
            return text
        why = "has no edge" if self.best.metrics["trades"] else "never traded"
        return f"{text} The highest Sharpe ratio ({self.best.label}) belongs to a run that {why}."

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
            | {"finding": member.finding, "error": member.error}
            for member in self.members
        ]
        cells = pd.DataFrame(rows).astype({"run": "Int64", "finding": str, "error": str})
        mixed = dict.fromkeys(cells.select_dtypes(include="object", exclude="str"), str)
        return cells.astype(mixed)[[*cells.columns.drop(["finding", "error"]), "finding", "error"]]

    @cached_property
    def equity(self) -> pd.DataFrame:
        """By date, a column for each cell that was run."""
        with self.database, self.database.read() as transaction:
            ids = [member.stored.id for member in self.feasible]
            return on_shared_dates([runs.read_equity(transaction, run_id) for run_id in ids])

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
                *wording.assumptions(stored_settings(run.settings), run.summary),
                *run.summary["notes"],
            )
        )
        for note, count in assumed.items():
            yield note if count == len(stored) else f"In {plural(count, 'run')}: {note}"

    def cell_dicts(self) -> list[dict[str, Any]]:
        return [
            {
                "run": member.run and member.run.id,
                "settings": member.varied,
                "metrics": member.metrics or None,
                "finding": member.finding,
                "error": member.error,
            }
            for member in self.members
        ]
