"""When models are retrained."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trader.config.schedule_settings import Schedule
from trader.core.errors import InputError
from trader.data.panel import ShortHistoryError
from trader.text.numbers import plural

PERIODS = {"week": "W", "month": "M", "quarter": "Q"}


def due(dates: pd.DatetimeIndex, every: str | int, anchor: date | None) -> NDArray[np.bool_]:
    """Which trading days open a week, month or quarter, or a count of days from `anchor`."""
    if isinstance(every, int):
        since_anchor = np.arange(len(dates)) - _anchor_row(dates, anchor)
        return np.equal(since_anchor % every, 0)
    periods = dates.to_period(PERIODS[every]).asi8
    return np.append(True, periods[1:] != periods[:-1])


def retraining_dates(
    dates: pd.DatetimeIndex, schedule: Schedule, presample: int
) -> pd.DatetimeIndex:
    """The scheduled days that have a full window. `dates` are all of a panel's trading days."""
    # The first day has no return.
    needed = schedule.window + presample
    scheduled = dates[needed:][due(dates, schedule.retrain_every, schedule.anchor)[needed:]]
    if len(scheduled):
        return scheduled
    raise ShortHistoryError(
        f"Too little history: a window of {schedule.window} rows and {plural(presample, 'lag')}"
        f" needs {needed + 1} trading days by a retraining day, and the data has {len(dates)}"
        f" ({dates[0].date()} to {dates[-1].date()}). Shorten schedule.window, or add data."
    )


def _anchor_row(dates: pd.DatetimeIndex, anchor: date | None) -> int:
    if anchor is None:
        return 0
    first, last = dates[[0, -1]].date
    # A holiday or weekend just before the first day hides no trading days.
    if (first - anchor).days > 4 or anchor > last:
        raise InputError(
            f"schedule.anchor ({anchor}) is outside the data ({first} to {last}),"
            " so trading days cannot be counted from it."
        )
    return int(dates.searchsorted(pd.Timestamp(anchor)))
