"""A stored sweep or comparison."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage import runs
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
from trader.text.settings import setting_text, short_key

REASONS_SHOWN = 5


class GridCell(NamedTuple):
    """The settings that were `varied`, with their stored `run` or else an `error`."""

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
        return settings_label(self.varied)


def settings_label(settings: Mapping[str, Any]) -> str:
    """Such as "window 60, lags 2"."""
    return ", ".join(f"{short_key(key)} {setting_text(value)}" for key, value in settings.items())


def on_shared_dates(curves: list[pd.Series]) -> pd.DataFrame:
    """By date, one column per equity curve. A ruined one stays where it ended."""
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


def _terms(run: RunRow) -> str:
    return repr((run.settings["trading"]["fill"], run.settings["costs"]))


def _flat(value: object) -> object:
    """A list or a table becomes JSON, so that it fits in one field of a CSV file."""
    return json.dumps(value, separators=(",", ":")) if isinstance(value, list | dict) else value


class GridResult(RunResult):
    """Several backtests on the same dates. Each is a cell of the grid."""

    exports: tuple[str, ...] = ("cells", "pnl", "signals", "trades", "models", "prices")

    def __init__(self, database: Database, stored: RunRow, fits: int = 0, cached_fits: int = 0):
        super().__init__(database, stored, fits, cached_fits)
        with database.read() as transaction:
            stored_cells = runs.read_cells(transaction, stored.id)
            ran = iter(judged(transaction, runs.read_cell_runs(transaction, stored.id)))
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
        """The cell with the highest Sharpe ratio: its `varied` settings and its `metrics`.

        `cell(best)` gives its full result.
        """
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

    def cell(self, position: int | GridCell) -> Result:
        """The full result of the backtest at this `position` in `cells`, or of `best`."""
        member = position if isinstance(position, GridCell) else self.members[position]
        if member.run is None:
            raise LookupError(f"The cell ({member.label}) was not run: {member.error}")
        with self.database:
            return Result(self.database, member.run)

    @property
    def cells(self) -> pd.DataFrame:
        """One row per backtest: its `run`, varied settings, metrics, and `finding` or `error`."""
        rows = [
            {"run": member.run and member.run.id}
            | {key: _flat(value) for key, value in member.varied.items()}
            | member.metrics
            | {"finding": member.finding, "error": member.error}
            for member in self.members
        ]
        cells = pd.DataFrame(rows).astype({"run": "Int64", "finding": str, "error": str})
        mixed = dict.fromkeys(cells.select_dtypes(include="object", exclude="str"), str)
        return cells.astype(mixed)[[*cells.columns.drop(["finding", "error"]), "finding", "error"]]

    @cached_property
    def equity(self) -> pd.DataFrame:
        """Equity by date, with one column per cell that was run."""
        return self.equity_of(self.feasible)

    def equity_of(self, members: Sequence[GridCell]) -> pd.DataFrame:
        """`equity`, for only these cells."""
        with self.database, self.database.read() as transaction:
            curves = [runs.read_equity(transaction, member.stored.id) for member in members]
        return on_shared_dates(curves)

    def table(self, name: str) -> pd.DataFrame:
        """The cells' own tables come one after another, with each row's `run`."""
        if name not in Result.exports or name == "prices":
            return super().table(name)
        results = map(self.cell, self.feasible)
        return pd.concat([result.table(name).assign(run=result.run) for result in results])

    def common_notes(self) -> Iterator[str]:
        """Why cells were not run, then what holds for those that were."""
        infeasible = defaultdict(list)
        for member in self.members:
            if member.error:
                infeasible[member.error].append(f"({member.label})")
        for error, labels in list(infeasible.items())[:REASONS_SHOWN]:
            yield f"Not run: {listed(labels)}. {error}"
        stored = [member.stored for member in self.feasible]
        if ruined := [f"({each.label})" for each in self.feasible if each.stored.summary["ruined"]]:
            yield f"Ruined, and stopped there: {listed(ruined)}."
        # Validating every cell's settings is slow, and the notes read only these few.
        by_terms = {_terms(run): run for run in stored}
        settings = {terms: stored_settings(run.settings) for terms, run in by_terms.items()}
        assumed: Counter[str] = Counter()
        for run in stored:
            assumed.update(wording.assumptions(settings[_terms(run)], run.summary))
            assumed.update(run.summary["notes"])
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
