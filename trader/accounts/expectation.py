"""Where an account's return falls among the backtest's periods of the same length."""

from typing import Any

import numpy as np

from storage.database import Database
from storage.errors import StorageError
from trader.analysis.portfolio import Portfolio
from trader.core.errors import InputError
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan
from trader.engine.trading import trade

# Past this much fitting, the user is asked to run the backtest, which fills the cache.
PATIENCE_SECONDS = 30.0


def among_backtest_periods(
    database: Database, portfolio: Portfolio, seconds_a_fit: float, workers: Workers
) -> dict[str, Any]:
    """Backtest the frozen days before the account opened. Without a rank, `reason` says why."""
    length = len(portfolio.pnl) - 1
    if not length:
        return {"reason": "the account has no return yet"}
    too_short = {"reason": "the history before the account is shorter than the account"}
    settings = portfolio.settings
    try:
        plan = checked_plan(settings, portfolio.panel[: portfolio.start], None)
    except InputError:
        return too_short
    if len(plan.panel) - plan.start <= length:
        return too_short
    fitter = Fitter(database, [plan], workers)
    try:
        if fitter.computed * seconds_a_fit > PATIENCE_SECONDS:
            return {"reason": "run `trader backtest` on this config first"}
        fitter.finish()
    except StorageError as error:
        return {"reason": str(error).rstrip(".")}
    ledger = trade(settings, plan.panel, plan.start, forecast(plan, database).values[:, 0])
    equity = np.array([day.equity for day in ledger.pnl])
    if len(equity) <= length:
        return {"reason": "the backtest is ruined sooner"}
    periods = equity[length:] / equity[:-length] - 1
    own = portfolio.pnl["equity"].iloc[-1] / settings.trading.cash - 1
    low, median, high = np.quantile(periods, [0.05, 0.5, 0.95]).tolist()
    rank = float(((periods < own).mean() + (periods <= own).mean()) / 2)
    return {"rank": rank, "periods": len(periods), "low": low, "median": median, "high": high}
