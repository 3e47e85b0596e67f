"""How often the signals were right, measured on what could be traded.

A call is a signal or forecast of one target on one day. Only its sign counts.
"""

import math

import numpy as np

from models.forecaster import Floats
from trader.analysis.significance import NORMAL
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.market import fill_prices


def tradable_returns(panel: Panel, settings: Settings) -> Floats:
    """(days, targets): from the fill of each day's signal to that of the next; NaN if unknown."""
    prices = fill_prices(panel, settings)
    paid = panel.distribution[:, panel.columns(settings.traded)]
    wait = 0 if settings.trading.fill == "same-close" else 1
    returns = np.full(prices.shape, np.nan)
    known = ((prices[1:] + paid[1:]) / prices[:-1] - 1)[wait:]
    returns[: len(known)] = known
    return returns


def next_changes(panel: Panel, settings: Settings, steps: int = 1) -> Floats:
    """(days, targets): what each day's forecast `steps` ahead was a forecast of."""
    changes = np.full((len(panel), len(settings.traded)), np.nan)
    known = panel.change[steps:, panel.columns(settings.trading.targets)]
    changes[: len(known)] = known
    return changes


def outcomes(calls: Floats, moves: Floats) -> Floats:
    """1 for a hit and 0 for a miss; NaN if there was no call, or the price did not move."""
    product = np.sign(calls) * np.sign(moves)
    return np.where(np.abs(product) == 1, product > 0, np.nan)


def hit_rate(calls: Floats, moves: Floats) -> tuple[float, int]:
    """The share of hits, and the count of calls that it rests on."""
    results = outcomes(calls, moves)
    count = int(np.isfinite(results).sum())
    return (float(np.nansum(results)) / count if count else math.nan), count


def pesaran_timmermann(calls: Floats, moves: Floats) -> float:
    """The statistic of Pesaran and Timmermann (1992) for one target: normal if calls are luck.

    It allows for the drift: always calling a rise in a rising market is no skill, and gives NaN.
    """
    judged = np.isfinite(outcomes(calls, moves))
    called_up, went_up = calls[judged] > 0, moves[judged] > 0
    count = len(called_up)
    if count < 2:
        return math.nan
    called, went = called_up.mean(), went_up.mean()
    expected = called * went + (1 - called) * (1 - went)
    # The paper's V(P) - V(P*), simplified.
    variance = 4 * called * (1 - called) * went * (1 - went) * (count - 1) / count**2
    hits = (called_up == went_up).mean()
    return float((hits - expected) / math.sqrt(variance)) if variance > 0 else math.nan


def direction_p_value(calls: Floats, moves: Floats) -> float:
    """One-sided. Targets move together, so their calls are not pooled: the smallest p-value is
    multiplied by their number."""
    statistics = [pesaran_timmermann(*pair) for pair in zip(calls.T, moves.T, strict=True)]
    p_values = [NORMAL.cdf(-value) for value in statistics if not math.isnan(value)]
    return min(1.0, min(p_values) * len(p_values)) if p_values else math.nan
