"""Prices that are easy to forecast only because of how they were recorded.

No single bar of such a series is wrong, so the data screen lets it through. The pattern shows over
a whole run, and it then rules out an edge.
"""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from trader.analysis.misdating import dated_early
from trader.analysis.performance import NO_SPREAD
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import VERDICT_PERIODS
from trader.data.dataset import model_symbols

# The correlations between consecutive moves that traded prices stay within.
SMOOTH_CORRELATION, BOUNCE_CORRELATION = 0.15, -0.05
# The standard errors by which a correlation must pass its limit.
SURE = 2.5
# The share of unchanged closes at which a price is stale, and at which a series is coarser than
# the targets' bars. A weekly series on daily rows has 80%.
STALE_SHARE, COARSE_SHARE = 0.3, 0.7
# Steps count as equal within this fraction, which leaves room for rounding.
SAME_STEP, INTERPOLATED_SHARE = 0.01, 0.3
# An open is the last close over again if the move between them is this small beside the day's.
LEAST_OVERNIGHT = 0.1


def artefacts(portfolio: Portfolio) -> Iterator[str]:
    """Why nobody could have had the run's result. Each reason completes "..., but"."""
    settings, days = portfolio.settings, portfolio.days
    if len(days) <= VERDICT_PERIODS:
        return
    for symbol, returns in zip(settings.traded, days.total_returns(settings.traded).T, strict=True):
        if flaw := _flaw_in_fills(portfolio, symbol, returns):
            yield flaw
    seen = model_symbols(days.listed, settings)
    for symbol in seen:
        if symbol in settings.data.delay:
            continue
        column = days.symbols.index(symbol)
        steps = np.diff(days.close[days.age[:, column] == 0, column])
        remedy = "give only its original values, and say in data.delay when each was known"
        if _is_interpolated(steps):
            yield f"{symbol} is interpolated, so it holds values from the future: {remedy}"
        elif settings.data.transform_of(symbol) != "level" and _share(steps == 0) > COARSE_SHARE:
            yield f"{symbol} repeats values that may be dated before they were known: {remedy}"
    for leader, follower in dated_early(days, settings, product(seen, settings.traded)):
        yield (
            f"{leader} seems to be dated too early: it moves with {follower} of a later date."
            f" Check the dates of both. A data.delay of 1 for {leader} holds it back by a day, and"
            " one of 0 declares its dates right"
        )


def _flaw_in_fills(portfolio: Portfolio, symbol: str, returns: Floats) -> str | None:
    days, column = portfolio.days, portfolio.days.symbols.index(symbol)
    fresh = days.age[1:, column] == 0
    overnight = days.open[1:, column] / days.close[:-1, column] - 1
    at_close = portfolio.settings.trading.fill != "next-open" or _share(np.isnan(overnight)) > 0.5
    if at_close and _share(returns[fresh] == 0) > STALE_SHARE:
        return f"it fills at stale prices: {symbol}'s close is often just the one before"
    if _autocorrelation(returns if at_close else np.nan_to_num(overnight)) > SMOOTH_CORRELATION:
        return f"{symbol}'s prices are smoothed, as averages are, and no order fills at those"
    if (
        not at_close
        and np.nanmedian(np.abs(overnight)) < LEAST_OVERNIGHT * np.median(np.abs(returns))
        and _autocorrelation(returns) < BOUNCE_CORRELATION
    ):
        return (
            f"{symbol} opens where it closed and then reverses, as a price that bounces between"
            " bid and ask does. An order would pay that spread"
        )
    return None


def _autocorrelation(moves: Floats) -> float:
    """At one lag, and moved towards zero by what luck could have added to it."""
    moves = moves.clip(*np.quantile(moves, [0.05, 0.95]))  # A few wild days must not decide it.
    if moves.std() < NO_SPREAD:
        return 0.0
    scaled = (moves - moves.mean()) / moves.std()
    products = scaled[:-1] * scaled[1:]
    luck = SURE * products.std() / math.sqrt(len(products))
    return float(products.mean() - np.clip(products.mean(), -luck, luck))


def _is_interpolated(steps: Floats) -> bool:
    """Whether steps often repeat. A price that moves by one tick does too, but has few sizes."""
    repeated = np.abs(np.diff(steps)) < SAME_STEP * np.abs(steps[1:])
    sizes = np.abs(steps[1:][repeated])
    return _share(repeated) > INTERPOLATED_SHARE and np.median(sizes) > 3 * sizes.min()


def _share(flags: NDArray[np.bool_]) -> float:
    return float(flags.mean()) if len(flags) else 0.0
