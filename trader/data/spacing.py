"""How far apart a series' bars are, and whether their dates say when they became known."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.data import exchanges

DAYS_A_YEAR = 365.25
# No weekend, and few holidays, leave this many days between daily bars.
WIDE_GAP_DAYS = 5
# So many gaps in a row are a frequency, and no accident: wide ones, or any that skip a day.
WIDE_GAPS_IN_A_ROW, SKIPS_IN_A_ROW = 4, 10
# The next value is expected after the median of this many gaps.
GAPS_REMEMBERED = 5


def periods_per_year(dates: pd.DatetimeIndex) -> int:
    """Bars in a year, judged by the first 260 so that later ones do not change it."""
    gaps = _gaps(dates[:260])
    usual = np.median(gaps)
    if usual == 1 and (days := exchanges.days_a_week(dates)) >= 5:
        return {5: 252, 6: 312, 7: 365}[days]
    unbroken = gaps[gaps <= max(1.6 * usual, 7)]
    return max(1, round(DAYS_A_YEAR / float(unbroken.mean())))


def is_coarse(dates: pd.DatetimeIndex) -> bool:
    """Whether the bars are a week or more apart, throughout or for a stretch."""
    return bool(_in_runs(_gaps(dates) >= WIDE_GAP_DAYS, WIDE_GAPS_IN_A_ROW).any())


def period_length(dates: pd.DatetimeIndex) -> pd.DateOffset:
    """The period that each bar covers, where the bars are furthest apart."""
    days = usual_gap(dates)
    months = round(days * 12 / DAYS_A_YEAR)
    if months and abs(days - months * DAYS_A_YEAR / 12) <= 2 + (months > 1):
        return pd.DateOffset(months=months)
    return pd.DateOffset(days=round(days))


def expected_gaps(dates: pd.DatetimeIndex) -> Floats:
    """By bar: the days until the next is due, going by the latest gaps."""
    gaps = _gaps(dates)
    known = pd.Series(np.append(gaps[:1] if len(gaps) else 1, gaps))
    return np.asarray(known.rolling(GAPS_REMEMBERED, min_periods=1).median())


def skips_days(dates: pd.DatetimeIndex, clock: pd.DatetimeIndex) -> bool:
    """Whether, for some stretch, the bars miss days of the clock every time."""
    skips = np.diff(clock.searchsorted(dates)) > 1
    wide = skips & (_gaps(dates) >= WIDE_GAP_DAYS)
    return bool(_in_runs(wide, WIDE_GAPS_IN_A_ROW).any() or _in_runs(skips, SKIPS_IN_A_ROW).any())


def dated_otherwise(dates: pd.DatetimeIndex, clock: pd.DatetimeIndex) -> bool:
    """Whether weekly or slower bars may cover days past the clock's day that would use them."""
    dates = dates[(dates >= clock[0]) & (dates <= clock[-1])]
    if len(dates) < 2 or np.median(_gaps(dates)) < WIDE_GAP_DAYS or dates.isin(clock).mean() > 0.8:
        return False
    ours, theirs = usual_gap(clock), usual_gap(dates)
    alike = abs(ours - theirs) <= 0.15 * ours
    return not (alike and _at_turn_of_period(dates) and _at_turn_of_period(clock))


def _at_turn_of_period(dates: pd.DatetimeIndex) -> bool:
    """Whether bars are dated by the first or the last days of calendar weeks or months."""
    if usual_gap(dates) < 25:
        return bool(np.isin(dates.day_of_week, (4, 5, 6, 0)).mean() > 0.8)
    return bool(((dates.day <= 4) | (dates.day >= 26)).mean() > 0.8)


def usual_gap(dates: pd.DatetimeIndex) -> float:
    """The median of the days between bars, in the coarse stretches if there are any."""
    gaps = _gaps(dates)
    coarse = gaps[_in_runs(gaps >= WIDE_GAP_DAYS, WIDE_GAPS_IN_A_ROW)]
    return float(np.median(coarse if len(coarse) else gaps)) if len(gaps) else 1.0


def _gaps(dates: pd.DatetimeIndex) -> Floats:
    gaps: Floats = np.diff(dates.to_numpy()) / np.timedelta64(1, "D")
    return gaps


def _in_runs(flags: NDArray[np.bool_], least: int) -> NDArray[np.bool_]:
    """The flags that stand in a run of at least `least`, or in one that is the whole array."""
    run = np.cumsum(~flags)
    lengths = np.bincount(run, flags)
    in_runs: NDArray[np.bool_] = flags & (lengths[run] >= min(least, len(flags)))
    return in_runs
