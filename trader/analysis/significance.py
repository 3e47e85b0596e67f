"""How many standard errors luck can reach, given the trials made and the looks taken.

A paper account is `watched`: someone looks at it after every period, and would stop at the first
good sign. Its bound is the normal mixture boundary (Robbins, 1970), which holds at all times at
once.
"""

import math
from statistics import NormalDist

NORMAL = NormalDist()
Z_95 = NORMAL.inv_cdf(0.975)
EULER_GAMMA = 0.5772156649015329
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


def expected_best_sharpe(trials: int, variance: float) -> float:
    """What luck alone gives the best of `trials` Sharpe ratios that have this variance."""
    if trials < 2:
        return 0.0
    near, far = NORMAL.inv_cdf(1 - 1 / trials), NORMAL.inv_cdf(1 - 1 / (trials * math.e))
    return math.sqrt(variance) * ((1 - EULER_GAMMA) * near + EULER_GAMMA * far)


def deflated_sharpe(sharpe: float, error: float, trials: int, variance: float) -> float:
    """The probability that `sharpe` beats the best of as many lucky trials.

    Bailey and Lopez de Prado (2014). All are in the same units: `error` is its standard error, and
    `variance` that between the trials' Sharpe ratios.
    """
    return NORMAL.cdf((sharpe - expected_best_sharpe(trials, variance)) / error)


def _age(periods: int, periods_per_year: int) -> float:
    return max(periods, 1) / (MIXTURE_YEARS * periods_per_year)
