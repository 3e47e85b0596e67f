"""The statistics that say whether a sweep's winner is real."""

import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage.runs import RunRow
from trader.analysis import overfitting
from trader.analysis.performance import (
    NORMAL,
    Z_95,
    cash_returns,
    excess_returns,
    performance,
    period_returns,
)
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import LEAST_PERIODS, SIGNIFICANCE, standing
from trader.research.grid import Cell

SEED = "model.seed"
RESAMPLED = ("spa_p_value", "spa_p_value_buy_and_hold", "confidence_set", "pbo", "walk_forward")


def resample(
    cells: list[Cell], equity: pd.DataFrame, best: Portfolio, jobs: int | None
) -> dict[str, Any]:
    """The statistics that depend on the cells alone. `equity` has a column a cell."""
    if len(equity) <= LEAST_PERIODS:
        return dict.fromkeys(RESAMPLED)
    excess = np.column_stack([_excess(equity[column], cell) for column, cell in enumerate(cells)])
    held = best.buy_and_hold.reindex(equity.index, method="ffill")
    held_excess = excess_returns(held, best.settings.trading.cash, best.settings.costs.cash_rate)
    with ThreadPoolExecutor(jobs) as pool:
        benchmarks = (np.zeros(len(excess)), held_excess.to_numpy())
        over_cash, over_held = pool.map(partial(overfitting.spa_p_value, excess), benchmarks)
    return {
        "spa_p_value": over_cash,
        "spa_p_value_buy_and_hold": over_held,
        "confidence_set": [_run_id(cells[column]) for column in overfitting.confidence_set(excess)],
        "pbo": overfitting.overfitting_probability(excess),
        "walk_forward": _walk_forward(cells, equity.index, excess, best.panel.periods_per_year),
    }


def deflate(best: RunRow, trial_sharpes: list[float | None]) -> dict[str, Any]:
    """Every stored trial counts, and one that never traded as a Sharpe ratio of 0."""
    metrics, sharpes = best.summary["metrics"], [sharpe or 0.0 for sharpe in trial_sharpes]
    probability = p_value = None
    if metrics["sharpe_low"] is not None:
        error = (metrics["sharpe"] - metrics["sharpe_low"]) / Z_95
        probability = overfitting.deflated_sharpe(metrics["sharpe"], error, sharpes)
        p_value = min(1.0, len(sharpes) * NORMAL.cdf(-metrics["sharpe"] / error))
    return {"deflated_sharpe": probability, "all_trials_p_value": p_value, "trials": len(sharpes)}


def finding(statistics: dict[str, Any]) -> str:
    """An edge must pass the sweep's own test, and Bonferroni's over every stored trial.

    The deflated Sharpe ratio does not decide. It takes all spread between trials for luck, so it
    misses a real edge that only some windows can catch.
    """
    if statistics["spa_p_value"] is None:
        return "too-short"
    if statistics["spa_p_value"] >= SIGNIFICANCE:
        return "none"
    overall = statistics["all_trials_p_value"]
    return "edge" if overall is not None and overall < SIGNIFICANCE else "mixed"


def seed_luck(cells: list[Cell]) -> dict[str, float | None] | None:
    """The spread of the Sharpe ratio that the seed alone causes, beside that of other settings."""
    groups = defaultdict(list)
    for cell in cells:
        others = {key: value for key, value in cell.varied.items() if key != SEED}
        groups[repr(others)].append(standing(cell.run)[1])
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
    charges = np.array([2 * cell.settings.costs.proportional for cell in cells])
    returns = excess[np.arange(warm_up, len(excess)), choices] - switches * charges[choices]
    equity = pd.Series(np.append(1.0, np.cumprod(1 + returns)), dates[warm_up:])
    figures = performance(equity, 1.0, 0.0, periods)
    return {"first_day": dates[warm_up].date(), "switches": int(switches.sum()), **figures}


def _excess(equity: pd.Series, cell: Cell) -> Floats:
    returns = period_returns(equity, cell.settings.trading.cash).fillna(0).clip(lower=-1)
    excess: Floats = returns.to_numpy() - cash_returns(equity.index, cell.settings.costs.cash_rate)
    return excess


def _run_id(cell: Cell) -> int:
    assert cell.run is not None
    return cell.run.id
