"""The record of what has been tried. It outlives the runs: deleting one does not undo a try."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import date

from sqlalchemy import func, select
from sqlalchemy.dialects.sqlite import insert

from storage.database import Transaction
from storage.runs import RunRow
from storage.tables import runs, trials

Day = date | str

# Room for another machine's last digits.
SAME_RETURN = 1e-9


def record_trial(
    transaction: Transaction, key: str, first_day: Day, last_day: Day, *, look: bool = False
) -> None:
    """A key counts once, and recording it again can only extend its dates.

    A `look` is a test on days that were held out.
    """
    first, last = _date(first_day), _date(last_day)
    new = insert(trials).values(key=key, first_day=first, last_day=last, look=look)
    longer = {"last_day": func.max(trials.c.last_day, new.excluded.last_day)}
    transaction.execute(new.on_conflict_do_update(index_elements=["key"], set_=longer))


def trial_key(transaction: Transaction, run: RunRow) -> str:
    """A backtest's own key, unless another release has stored the very same result.

    Keys include the release, so repeating a run after an upgrade would otherwise be a new trial.
    """
    summary, metrics = runs.c.summary, run.summary["metrics"]
    gap = summary["metrics", "total_return"].as_float() - metrics["total_return"]
    same = select(runs.c.key).where(
        runs.c.versions["vartrader"].as_string() != run.versions["vartrader"],
        runs.c.kind.in_(("backtest", "cell")),
        *(summary[day].as_string() == run.summary[day] for day in ("first_day", "last_day")),
        summary["metrics", "trades"].as_integer() == metrics["trades"],
        func.abs(gap) <= SAME_RETURN * (1 + abs(metrics["total_return"])),
    )
    return str(transaction.scalar(same.order_by(runs.c.id).limit(1)) or run.key)


def count_trials(transaction: Transaction, spans: Sequence[tuple[Day, Day]]) -> list[int]:
    """For each first and last day, the number of trials that share a date with that span."""
    firsts, lasts = (
        transaction.scalars(select(day).order_by(day)).all()
        for day in (trials.c.first_day, trials.c.last_day)
    )
    # Those that had begun by the span's end, less those that were over before its start.
    return [
        bisect_right(firsts, _date(last)) - bisect_left(lasts, _date(first))
        for first, last in spans
    ]


def count_looks(transaction: Transaction, first_day: Day, last_day: Day) -> int:
    first, last = _date(first_day), _date(last_day)
    overlapping = (trials.c.first_day <= last, trials.c.last_day >= first)
    return transaction.execute(select(func.count()).where(trials.c.look, *overlapping)).scalar_one()


def _date(day: Day) -> date:
    return date.fromisoformat(str(day))
