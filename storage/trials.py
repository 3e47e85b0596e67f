"""The record of what has been tried. It outlives the runs, since deleting one undoes no look."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.dialects.sqlite import insert

from storage.database import Transaction
from storage.frames import read_frame
from storage.runs import RunRow
from storage.tables import cells, runs, trials

Day = date | str


def record_trial(
    transaction: Transaction, key: str, first_day: Day, last_day: Day, *, look: bool = False
) -> None:
    """A key counts once, and recording it again can only extend its dates.

    A `look` is a test on days that were held out.
    """
    first, last = (date.fromisoformat(str(day)) for day in (first_day, last_day))
    new = insert(trials).values(key=key, first_day=first, last_day=last, look=look)
    longer = {"last_day": func.max(trials.c.last_day, new.excluded.last_day)}
    transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=longer))


def count_trials(transaction: Transaction, spans: Sequence[tuple[Day, Day]]) -> list[int]:
    """For each first and last day, the number of trials that share a date with that span."""
    days = (trials.c.first_day, trials.c.last_day)
    tried = read_frame(transaction, select(*days, func.count().label("count")).group_by(*days))
    first, last = np.array(spans, dtype="datetime64[D]").reshape(-1, 2).T[:, :, None]
    overlaps = (tried["first_day"].to_numpy() <= last) & (tried["last_day"].to_numpy() >= first)
    counts: list[int] = (overlaps @ tried["count"].to_numpy(dtype=int)).tolist()
    return counts


def count_looks(transaction: Transaction, first_day: Day, last_day: Day) -> int:
    first, last = (date.fromisoformat(str(day)) for day in (first_day, last_day))
    overlapping = (trials.c.first_day <= last, trials.c.last_day >= first)
    return transaction.execute(select(func.count()).where(trials.c.look, *overlapping)).scalar_one()


def read_runs(transaction: Transaction, run_ids: Iterable[int]) -> dict[int, RunRow]:
    query = select(runs).where(runs.c.id.in_(set(run_ids)))
    return {row.id: RunRow(*row) for row in transaction.execute(query)}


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
