"""When models are retrained."""

from datetime import date

import numpy as np
import pandas as pd

from trader.config.schedule_settings import Schedule
from trader.core.errors import InputError
from trader.text.numbers import plural

PERIODS = {"week": "W", "month": "M", "quarter": "Q"}


def retraining_dates(
    dates: pd.DatetimeIndex, schedule: Schedule, presample: int
) -> pd.DatetimeIndex:
    """The scheduled days that have a full window. `dates` are all of a panel's trading days."""
    rows = np.arange(len(dates))
    if isinstance(schedule.retrain_every, int):
        due = (rows - _anchor_row(dates, schedule.anchor)) % schedule.retrain_every == 0
    else:
        periods = dates.to_period(PERIODS[schedule.retrain_every]).asi8
        due = np.append(True, periods[1:] != periods[:-1])
    # The first day has no return.
    needed = schedule.window + presample
    if len(scheduled := dates[due & (rows >= needed)]):
        return scheduled
    raise InputError(
        f"Too little history: a window of {schedule.window} rows and {plural(presample, 'lag')}"
        " needs"
        f" {needed + 1} trading days by a retraining day, and the data has {len(dates)}"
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
