"""Return and risk of an equity curve. Results are fractions; NaN where one is undefined."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd

from models.forecaster import Floats
from strategies.rules import DAYS_A_YEAR

NORMAL = NormalDist()
Z_95 = NORMAL.inv_cdf(0.975)
# Below this spread, returns differ only by rounding.
NO_SPREAD = 1e-12
# The interval is asymptotic, and says nothing about a shorter record.
LEAST_PERIODS = 20


def period_returns(equity: pd.Series, cash: float) -> pd.Series:
    """From the second day on. A first day's fee falls into the first return."""
    before = np.append(cash, equity.to_numpy()[1:])[:-1]
    return equity.iloc[1:] / before - 1


def cash_returns(dates: pd.DatetimeIndex, cash_rate: float) -> Floats:
    """What cash earns from each date to the next."""
    days: Floats = np.diff(dates) / np.timedelta64(1, "D")
    return days * cash_rate / DAYS_A_YEAR


def excess_returns(equity: pd.Series, cash: float, cash_rate: float) -> pd.Series:
    return period_returns(equity, cash) - cash_returns(equity.index, cash_rate)


def drawdown(equity: pd.Series, cash: float) -> pd.Series:
    """The fall from the highest equity so far: zero or negative."""
    return equity / equity.cummax().clip(lower=cash) - 1


def sharpe_with_error(excess: Floats) -> tuple[float, float]:
    """The Sharpe ratio a period, and its standard error given skewness and kurtosis."""
    if len(excess) < 2 or excess.std() < NO_SPREAD:
        return math.nan, math.nan
    sharpe = float(excess.mean() / excess.std(ddof=1))
    if len(excess) < LEAST_PERIODS:
        return sharpe, math.nan
    standardized = (excess - excess.mean()) / excess.std()
    skewness, kurtosis = (standardized**3).mean(), (standardized**4).mean()
    return sharpe, sharpe_error(sharpe, len(excess), skewness, kurtosis)


def sharpe_error(sharpe: float, count: int, skewness: float, kurtosis: float) -> float:
    variance = 1 - skewness * sharpe + (kurtosis - 1) / 4 * sharpe**2
    return math.sqrt(max(variance, NO_SPREAD) / (count - 1))


def performance(equity: pd.Series, cash: float, cash_rate: float, periods: int) -> dict[str, float]:
    """`equity` is by date, `cash` what the account began with, and `periods` those in a year."""
    returns = period_returns(equity, cash)
    growth = float(equity.iloc[-1] / cash)
    sharpe, error = sharpe_with_error(excess_returns(equity, cash, cash_rate).to_numpy())
    yearly = math.sqrt(periods)
    # Compounding a few days up to a year gives numbers that mean nothing.
    long_enough = len(returns) >= periods / 4
    return {
        "total_return": growth - 1,
        "annual_return": max(growth, 0) ** (periods / len(returns)) - 1
        if long_enough
        else math.nan,
        "volatility": float(returns.std()) * yearly,
        "sharpe": sharpe * yearly,
        "sharpe_low": (sharpe - Z_95 * error) * yearly,
        "sharpe_high": (sharpe + Z_95 * error) * yearly,
        "max_drawdown": float(drawdown(equity, cash).min()),
    }


def beta(returns: pd.Series, market: pd.Series) -> float:
    if len(market) < 2 or market.std() < NO_SPREAD:
        return math.nan
    return float(returns.cov(market) / market.var())
