"""The part of a run's return that holding its targets does not explain.

The comparison is with a passive portfolio, which holds as much of each target as the run does on
average, but does not time it. What is left is the covariance of weights and returns (Grinblatt and
Titman, 1993), less costs. A regression on the targets would also credit a run for holding less in
turbulent times, which takes no forecast of returns.
"""

import math

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.analysis.performance import NO_SPREAD
from trader.analysis.portfolio import Portfolio
from trader.analysis.significance import Z_95

# A target that rises steadily with less yearly volatility than this is earning interest.
CASH_LIKE_VOLATILITY = 0.03


def explained_returns(portfolio: Portfolio) -> Floats:
    """(2, days - 1): what the passive portfolio earns over cash in each period.

    In the first row it holds the run's average weights, and in the second their `untimed` version.
    An edge must beat both.
    """
    weights, interest = portfolio.weights[:-1], portfolio.cash_returns
    if len(weights) < 2:
        return np.zeros((2, len(weights)))
    # A weight drifts with the price between trades. That is no decision, so it drifts here too.
    rows = np.where(portfolio.quantities[:-1] != 0, np.arange(len(weights))[:, None], 0)
    chosen = np.take_along_axis(weights, np.maximum.accumulate(rows), axis=0)
    drift = weights - chosen
    chosen[0] = np.where(chosen[0], chosen[0], chosen[1])  # The first fill may come a day later.
    averages = np.stack(np.broadcast_arrays(chosen.mean(axis=0), untimed(chosen)))
    passive = np.where(cash_like(portfolio), weights, averages + drift)
    # Short proceeds earn no interest, which under a negative rate is a gain.
    spared = weights.clip(max=0).sum(axis=1) * interest.clip(max=0)
    earned = (passive * (portfolio.target_returns - interest[:, None])).sum(axis=2)
    explained: Floats = earned + spared
    return explained


def untimed(weights: Floats) -> Floats:
    """Weights (days, targets) with the same average, each of which is known in advance.

    The plain average uses hindsight. A run that buys after falls has a high average weight just
    when the market did badly, and so beats that one two or three times too often. These weights
    are the average so far, plus what the run held beyond that, spread over the days that are left.
    This is recursive demeaning (So and Shin, 1999).
    """
    elapsed = np.arange(1, len(weights) + 1)[:, None]
    average: Floats = weights.cumsum(axis=0) / elapsed
    average[-1] = weights[-1]  # No day is left to make up for the last.
    average[1:] += np.cumsum((weights - average)[:-1] / elapsed[-2::-1], axis=0)
    return average


def cash_like(portfolio: Portfolio) -> NDArray[np.bool_]:
    """(targets,): whether each behaves like a fund of treasury bills.

    Its yield is easy to forecast and open to anyone, so none of its return counts as alpha.
    """
    returns = portfolio.target_returns
    if len(returns) < 2:
        return np.zeros(returns.shape[1], dtype=bool)
    spread = returns.std(axis=0)
    calm = spread * math.sqrt(portfolio.panel.periods_per_year) < CASH_LIKE_VOLATILITY
    rising = returns.mean(axis=0) * math.sqrt(len(returns)) > Z_95 * spread
    both: NDArray[np.bool_] = calm & rising
    return both


def is_passive(portfolio: Portfolio) -> bool:
    """Whether no position could have come from a forecast of what is uncertain."""
    settings = [terms for _, terms in portfolio.terms] or [portfolio.settings]
    signals = portfolio.signals
    unchanged = (signals == signals[0]).all(axis=0)
    return all(each.model["kind"] == "long" for each in settings) or bool(
        (unchanged | cash_like(portfolio)).all()
    )


def mean_with_error(values: Floats) -> tuple[float, float]:
    """The mean, and its standard error if the true mean is zero.

    Measured around zero, the error cannot shrink because a few large gains all point one way:
    k lucky days never score more than the root of k.
    """
    return float(values.mean()), math.sqrt(values @ values) / len(values)


def z_score(values: Floats) -> float:
    """The mean in standard errors; 0 if there is nothing but rounding."""
    mean, error = mean_with_error(values) if len(values) else (0.0, 0.0)
    return mean / error if error > NO_SPREAD else 0.0
