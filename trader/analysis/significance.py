"""How many standard errors luck can reach, given the trials made and the looks taken.

A paper account is `watched`: someone looks at it after every period, and would stop at the first
good sign. Its bound is the normal mixture boundary (Robbins, 1970), which holds at all times at
once.
"""

import math

from trader.analysis.performance import NORMAL

SIGNIFICANCE = 0.05
# How often a real edge of the "detectable" size is found.
POWER = 0.8
# Sets where a watched record's bound is tightest: at about two years.
MIXTURE_YEARS = 0.25


def interval_reach(periods: int, periods_per_year: int, *, watched: bool, trials: int = 1) -> float:
    """The z score that luck passes, to either side, in any of `trials` only 5% of the time."""
    level = SIGNIFICANCE / trials
    if not watched:
        return NORMAL.inv_cdf(1 - level / 2)
    age = _age(periods, periods_per_year)
    return math.sqrt((1 + 1 / age) * math.log((1 + age) / level**2))


def p_value(z: float, periods: int, periods_per_year: int, *, watched: bool, trials: int) -> float:
    """Below 0.05 exactly where `z` is above `interval_reach`. It is 1 for a negative score."""
    z, age = max(z, 0.0), _age(periods, periods_per_year)
    alone = math.erfc(z / math.sqrt(2))
    if watched:
        alone = math.sqrt(1 + age) * math.exp(-(z**2) / 2 * age / (1 + age))
    return min(1.0, trials * alone)


def detectable_sharpe(periods: int, periods_per_year: int, *, watched: bool, trials: int) -> float:
    """The true yearly Sharpe ratio of alpha that such a record finds four times in five."""
    reach = interval_reach(periods, periods_per_year, watched=watched, trials=trials)
    return (reach + NORMAL.inv_cdf(POWER)) * math.sqrt(periods_per_year / max(periods, 1))


def _age(periods: int, periods_per_year: int) -> float:
    return max(periods, 1) / (MIXTURE_YEARS * periods_per_year)
