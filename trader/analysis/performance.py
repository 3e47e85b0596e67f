"""Return and risk of an equity curve. Results are fractions; NaN where one is undefined."""

import math

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis.significance import Z_95

# Below this spread, returns differ only by rounding.
NO_SPREAD = 1e-12
# The interval is asymptotic, and says nothing about a shorter record.
LEAST_PERIODS = 20


def returns_of(equity: Floats, cash: float) -> Floats:
    """(days - 1,) simple returns of an account that began with `cash`, from its closing equity.

    Any fee of the first day falls into the first return.
    """
    returns: Floats = equity[1:] / np.append(cash, equity[1:])[:-1] - 1
    return returns


def period_returns(equity: pd.Series, cash: float) -> pd.Series:
    """`returns_of`, by date."""
    return pd.Series(returns_of(equity.to_numpy(), cash), equity.index[1:])


def drawdown(equity: pd.Series, cash: float) -> pd.Series:
    """The fall from the highest equity so far: zero or negative."""
    return equity / np.maximum(np.maximum.accumulate(np.asarray(equity)), cash) - 1


def sharpe_with_error(excess: Floats) -> tuple[float, float]:
    """The Sharpe ratio per period, and its standard error given skewness and kurtosis."""
    if len(excess) < 2 or excess.std() < NO_SPREAD:
        return math.nan, math.nan
    sharpe = float(excess.mean() / excess.std(ddof=1))
    if len(excess) < LEAST_PERIODS:
        return sharpe, math.nan
    standardized = (excess - excess.mean()) / excess.std()
    squares = standardized**2
    skewness, kurtosis = (squares * standardized).mean(), (squares**2).mean()
    return sharpe, sharpe_error(sharpe, len(excess), skewness, kurtosis)


def sharpe_error(sharpe: float, count: int, skewness: float, kurtosis: float) -> float:
    """The standard error of a Sharpe ratio per period, from `count` returns (Mertens, 2002)."""
    variance = 1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2
    return math.sqrt(max(variance, NO_SPREAD) / (count - 1))


def sharpe_terms(excess: Floats) -> Floats:
    """Each period's part in the Sharpe ratio of its column: the ratio is their mean.

    The difference of two such columns gives a paired test that leverage does not affect: the
    delta method of Ledoit and Wolf (2008). A column with no spread gives zeros.
    """
    mean, spread = excess.mean(axis=0), excess.std(axis=0)
    spread = np.where(spread > NO_SPREAD, spread, np.inf)
    sharpe, standardized = mean / spread, (excess - mean) / spread
    terms: Floats = sharpe + standardized - sharpe / 2 * (standardized**2 - 1)
    return terms


def performance(
    equity: Floats, cash: float, interest: Floats | float, periods: int, reach: float = Z_95
) -> dict[str, float]:
    """The figures of an account that began with `cash`, from its equity at each close.

    `interest` is what cash earned in each period, and `periods` the number in a year. The Sharpe
    ratio's interval reaches `reach` standard errors to each side.
    """
    equity = np.asarray(equity)
    returns = returns_of(equity, cash)
    growth = float(equity[-1] / cash)
    sharpe, error = sharpe_with_error(returns - interest)
    yearly = math.sqrt(periods)
    # Compounding a few days up to a year gives numbers that mean nothing.
    long_enough = len(returns) >= periods / 4
    return {
        "total_return": growth - 1,
        "annual_return": max(growth, 0) ** (periods / len(returns)) - 1
        if long_enough
        else math.nan,
        "volatility": float(returns.std(ddof=1)) * yearly if len(returns) > 1 else math.nan,
        "sharpe": sharpe * yearly,
        "sharpe_low": (sharpe - reach * error) * yearly,
        "sharpe_high": (sharpe + reach * error) * yearly,
        "max_drawdown": float(drawdown(equity, cash).min()),
    }


def beta(returns: Floats, market: Floats) -> float:
    if len(market) < 2 or market.std() < NO_SPREAD:
        return math.nan
    centred = market - market.mean()
    return float(returns @ centred / (centred @ centred))
