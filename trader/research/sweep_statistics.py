"""The statistics that describe a sweep as a whole. The verdict does not rest on them."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import Floats
from strategies.rules import BASIS_POINT
from trader.analysis import overfitting
from trader.analysis.performance import performance, sharpe_terms
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import VERDICT_PERIODS, standing
from trader.research.grid import Cell
from trader.results.grid import excess_returns, on_shared_dates

SEED = "model.seed"
RESAMPLED = ("spa_p_value", "spa_p_value_buy_and_hold", "confidence_set", "pbo", "walk_forward")


def resample(cells: list[Cell], curves: list[pd.Series], best: Portfolio) -> dict[str, Any]:
    """The statistics that depend on the cells alone. `curves` has each one's equity."""
    equity = on_shared_dates(curves)
    if len(equity) <= VERDICT_PERIODS:
        return dict.fromkeys(RESAMPLED)
    terms = [(cell.planned.settings, cell.planned.panel) for cell in cells]
    excess = excess_returns(equity, terms)
    held = best.buy_and_hold.reindex(equity.index, method="ffill").to_frame()
    held_excess = excess_returns(held, [(best.settings, best.panel)])
    advantages = sharpe_terms(excess) - sharpe_terms(held_excess)
    return {
        "spa_p_value": overfitting.spa_p_value(excess),
        "spa_p_value_buy_and_hold": overfitting.spa_p_value(advantages),
        "confidence_set": [
            cells[column].stored.id for column in overfitting.confidence_set(excess)
        ],
        "pbo": overfitting.overfitting_probability(excess),
        "walk_forward": _walk_forward(cells, equity.index, excess, best.panel.periods_per_year),
    }


def sharpe_variance(cells: list[Cell]) -> float:
    """Between the cells. One that never traded counts as a Sharpe ratio of 0."""
    sharpes = [standing(cell.stored)[1] for cell in cells]
    return float(np.var(sharpes, ddof=1)) if len(sharpes) > 1 else 0.0


def seed_luck(cells: list[Cell]) -> dict[str, float | None] | None:
    """The spread of the Sharpe ratio that the seed alone causes, beside that of other settings."""
    groups = defaultdict(list)
    for cell in cells:
        others = {key: value for key, value in cell.varied.items() if key != SEED}
        groups[repr(others)].append(standing(cell.stored)[1])
    repeated = [sharpes for sharpes in groups.values() if len(sharpes) > 1]
    if SEED not in cells[0].varied or not repeated:
        return None
    means = [np.mean(sharpes) for sharpes in groups.values()]
    return {
        "between_seeds": math.sqrt(np.mean([np.var(sharpes, ddof=1) for sharpes in repeated])),
        "between_settings": float(np.std(means, ddof=1)) if len(means) > 1 else None,
    }


def _walk_forward(
    cells: list[Cell], dates: pd.DatetimeIndex, excess: Floats, periods: int
) -> dict[str, Any]:
    """Hold, month by month, the cell with the best past. Each switch pays for a full reversal."""
    warm_up = max(min(periods, len(excess) // 4), 3)
    choices = overfitting.choose_walk_forward(excess, warm_up, max(periods // 12, 1))
    switches = np.append(False, choices[1:] != choices[:-1])
    costs = [cell.stored.summary["metrics"]["cost_bps"] for cell in cells]
    charges = 2 * BASIS_POINT * np.array(costs)
    returns = excess[np.arange(warm_up, len(excess)), choices] - switches * charges[choices]
    figures = performance(np.append(1.0, np.cumprod(1 + returns)), 1.0, 0.0, periods)
    return {"first_day": dates[warm_up].date(), "switches": int(switches.sum()), **figures}
