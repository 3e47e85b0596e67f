"""Which days a position is held over, and so which forecasts decide it.

A signal dated T is traded on the forecast of T+1, or of T+2 when it is known at T that its order
will fill at T+1's close. An order that fills at T+1's open misses that night, but earns the next.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from strategies.rules import Fill
from trader.config.settings import Settings
from trader.data.opens import NextOpen
from trader.data.panel import Panel

# The columns of the stored signals that hold what each fill would trade.
SIGNAL_COLUMNS: dict[Fill, str] = {
    "same-close": "forecast_same_close",
    "next-open": "forecast_next_open",
    "next-close": "forecast_next_close",
}


def held_days(settings: Settings, panel: Panel) -> int:
    """The bars for which a position is expected to stand."""
    return settings.positions.period_days(panel.periods_per_year)


def misses_next_day(settings: Settings, panel: Panel, fill: Fill) -> NDArray[np.bool_]:
    """(days, targets): whether it is known that the day's order will fill at the next close."""
    return _fills_late(panel.next_open[:, panel.columns(settings.traded)], fill)


def _fills_late(next_open: NDArray[np.int64], fill: Fill) -> NDArray[np.bool_]:
    if fill == "same-close":
        return np.zeros(next_open.shape, bool)
    # Days that release 0.1.0 stored keep its rule, which was always to trade the next day.
    misses: NDArray[np.bool_] = next_open != NextOpen.UNJUDGED
    return misses & (next_open != NextOpen.REAL) if fill == "next-open" else misses


def held_forecasts(
    night: Floats, rest: Floats, settings: Settings, panel: Panel, fill: Fill
) -> Floats:
    """Sum forecasts (..., days, steps, targets) over the steps that a position is held.

    `night` has those of overnight returns, or 0 for a target whose whole return is in `rest`.
    """
    count = held_days(settings, panel)

    def total(steps: Floats, skipped: int) -> Floats:
        first, *later = np.moveaxis(steps, -2, 0)[skipped : skipped + count]
        summed: Floats = sum(later, first)
        return summed

    late = misses_next_day(settings, panel, fill)
    return np.where(late, total(rest, 1), total(rest, 0)) + total(night, int(fill != "same-close"))


def held_steps(settings: Settings, panel: Panel, row: int, target: str) -> list[tuple[str, int]]:
    """The series and steps ahead (1 is the next day) whose forecasts add up to the one traded."""
    fill = settings.trading.fill
    instrument = settings.traded[settings.trading.targets.index(target)]
    (late,) = _fills_late(panel.next_open[row, panel.columns([instrument])], fill)
    *night, rest = settings.data.parts_of(target)
    skipped = dict.fromkeys(night, fill != "same-close")
    skipped[rest] = bool(late)
    steps = range(1, 1 + held_days(settings, panel))
    return [(series, skip + step) for series, skip in skipped.items() for step in steps]


def stored_forecasts(signals: pd.DataFrame, settings: Settings) -> Floats:
    """(days, targets): what `settings.trading.fill` would trade, from a run's stored signals.

    Days that release 0.1.0 stored have one forecast, which serves every fill.
    """
    column = SIGNAL_COLUMNS[settings.trading.fill]
    held = signals.get(column, signals["forecast"]).fillna(signals["forecast"])
    table = signals.assign(held=held).pivot(index="date", columns="symbol", values="held")
    values: Floats = table[settings.trading.targets].to_numpy(dtype=float)
    return values
