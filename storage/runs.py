"""Runs: backtests, sweeps and their cells, comparisons and paper accounts.

Daily rows import pandas only when they are used, since a list of runs does without it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, func, insert, or_, select, update

from storage import tables
from storage.database import Transaction
from storage.errors import StorageError
from storage.tables import accounts, cells, runs

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["backtest", "cell", "sweep", "comparison", "paper"]


class RunRow(NamedTuple):
    id: int
    kind: Kind
    name: str
    created_at: str
    key: str | None
    market: str | None
    panel_id: int
    settings: dict[str, Any]
    versions: dict[str, str]
    summary: dict[str, Any]
    label: str | None
    note: str | None


class DailyRows(NamedTuple):
    """A run's dated rows. Each frame has the columns of the table of its name."""

    retrainings: pd.DataFrame
    signals: pd.DataFrame
    trades: pd.DataFrame
    pnl: pd.DataFrame

    @property
    def latest_retraining(self) -> pd.DataFrame:
        """Its rows of `retrainings`, by slot."""
        return self.retrainings[self.retrainings["date"] == self.retrainings["date"].max()]


class CellRow(NamedTuple):
    varied: dict[str, Any]
    cell_id: int | None
    error: str | None


def add_run(transaction: Transaction, kind: Kind, name: str, **columns: Any) -> RunRow:
    created_at = datetime.now(UTC).isoformat(timespec="seconds")
    new = insert(runs).values(kind=kind, name=name, created_at=created_at, **columns)
    return RunRow._make(transaction.execute(new.returning(runs)).one())


def update_run(transaction: Transaction, run_id: int, **columns: Any) -> None:
    transaction.execute(update(runs).where(runs.c.id == run_id).values(**columns))


def get_run(transaction: Transaction, run: int | str) -> RunRow:
    """Find a run by its id or the name that the user gave it, or a paper account by its name."""
    text = str(run)
    by_id = text.isdecimal() and len(text) < 18
    query = select(runs).where(runs.c.id == int(text) if by_id else _is_named(text))
    found = [RunRow(*row) for row in transaction.execute(query)]
    if not found:
        raise StorageError(f"There is no run or account {text}. `trader runs` lists them.")
    # An account opened since may have taken a run's name, and scripts rely on an account's.
    return max(found, key=lambda row: row.label != text)


def set_label(transaction: Transaction, run_id: int, label: str | None) -> None:
    if label and (
        other := transaction.scalar(select(runs.c.id).where(_is_named(label), runs.c.id != run_id))
    ):
        raise StorageError(f"Run {other} is already named {label}. Choose another name.")
    update_run(transaction, run_id, label=label)


def _is_named(name: str) -> ColumnElement[bool]:
    account = select(accounts.c.run_id).where(accounts.c.name == name)
    return or_(runs.c.label == name, runs.c.id.in_(account))


def parents_of(transaction: Transaction, run_id: int) -> list[int]:
    """The sweeps and comparisons that this run is a cell of, oldest first."""
    query = select(cells.c.run_id).where(cells.c.cell_id == run_id).distinct()
    return list(transaction.scalars(query.order_by(cells.c.run_id)))


def find_run(transaction: Transaction, kind: Kind, key: str) -> RunRow | None:
    query = select(runs).where(runs.c.kind == kind, runs.c.key == key)
    row = transaction.execute(query.order_by(runs.c.id.desc()).limit(1)).first()
    return RunRow(*row) if row else None


def list_runs(transaction: Transaction, *, cells: bool) -> list[RunRow]:
    query = select(runs) if cells else select(runs).where(runs.c.kind != "cell")
    return [RunRow(*row) for row in transaction.execute(query.order_by(runs.c.id))]


def read_runs(transaction: Transaction, run_ids: Iterable[int]) -> list[RunRow]:
    query = select(runs).where(runs.c.id.in_(set(run_ids)))
    return [RunRow(*row) for row in transaction.execute(query)]


def read_cell_runs(transaction: Transaction, run_id: int) -> list[RunRow]:
    """The runs of a sweep or comparison, in the order of its cells."""
    query = select(runs).join(cells, cells.c.cell_id == runs.c.id).where(cells.c.run_id == run_id)
    return [RunRow(*row) for row in transaction.execute(query.order_by(cells.c.position))]


def runs_without(transaction: Transaction, summary_key: str) -> list[RunRow]:
    """The backtests and cells whose summary predates a key, newest first.

    Fill them in that order: once the oldest has the key, the others are not looked at.
    """
    traded = runs.c.kind.in_(("backtest", "cell"))
    lacking = func.json_type(runs.c.summary, f"$.{summary_key}").is_(None)
    if not transaction.scalar(select(lacking).where(traded).order_by(runs.c.id).limit(1)):
        return []
    query = select(runs).where(traded, lacking).order_by(runs.c.id.desc())
    return [RunRow(*row) for row in transaction.execute(query)]


def add_history(transaction: Transaction, run_id: int, history: DailyRows) -> None:
    import numpy as np

    from storage.frames import insert_frame

    days = history.trades["date"].to_numpy()
    within_day = np.arange(len(days)) - days.searchsorted(days)
    numbered = history._replace(trades=history.trades.assign(position=within_day))
    for name, frame in numbered._asdict().items():
        insert_frame(transaction, tables.metadata.tables[name], frame, run_id=run_id)


def read_history(transaction: Transaction, run_id: int) -> DailyRows:
    return DailyRows(*(read_rows(transaction, run_id, name) for name in DailyRows._fields))


def read_rows(
    transaction: Transaction, run_id: int, name: str, since: date = date.min
) -> pd.DataFrame:
    """One frame of a run's DailyRows. Only an account's signals have `made_at` and `late`."""
    from storage.frames import read_frame, read_grid

    table = tables.metadata.tables[name]
    query = _rows_of(table, run_id).where(table.c.date >= since)
    if table is not tables.signals:
        return read_frame(transaction, query)
    if transaction.scalar(select(runs.c.kind).where(runs.c.id == run_id)) != "paper":
        filled = (each for each in query.selected_columns if each.name not in ("made_at", "late"))
        query = query.with_only_columns(*filled)
    return read_grid(transaction, query)


def read_equity(transaction: Transaction, run_id: int) -> pd.Series:
    from storage.frames import read_frame

    table = tables.pnl
    query = select(table.c.date, table.c.equity).where(table.c.run_id == run_id)
    return read_frame(transaction, query.order_by(table.c.date)).set_index("date")["equity"]


def latest_fit_keys(transaction: Transaction, run_id: int) -> list[str]:
    """Those of the run's last retraining, by slot."""
    table = tables.retrainings
    last = select(func.max(table.c.date)).where(table.c.run_id == run_id).scalar_subquery()
    query = select(table.c.fit_key).where(table.c.run_id == run_id, table.c.date == last)
    return list(transaction.scalars(query.order_by(table.c.slot)))


def add_cells(transaction: Transaction, run_id: int, members: Sequence[CellRow]) -> None:
    rows = [
        {"run_id": run_id, "position": position, **cell._asdict()}
        for position, cell in enumerate(members)
    ]
    transaction.execute(insert(cells), rows)


def read_cells(transaction: Transaction, run_id: int) -> list[CellRow]:
    return [CellRow(*row) for row in transaction.execute(_rows_of(cells, run_id))]


def _rows_of(table: Table, run_id: int) -> Select[*tuple[Any, ...]]:
    shown = [column for column in table.c if column.name not in ("run_id", "position")]
    return select(*shown).where(table.c.run_id == run_id).order_by(*table.primary_key)
