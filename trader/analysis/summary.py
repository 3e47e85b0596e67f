"""The figures of one run. `docs/trading.md` gives each one's convention."""

import math
from typing import Any

import numpy as np
import pandas as pd

from strategies.rules import BASIS_POINT
from trader.analysis import calls
from trader.analysis.performance import beta, cash_returns, performance, period_returns
from trader.analysis.portfolio import Portfolio
from trader.config.settings import Settings
from trader.engine.trading import pnl_frame, trade

# What a run without costs is also shown at.
TYPICAL_COST_BPS = 2.0


def summarize(portfolio: Portfolio) -> dict[str, Any]:
    """Plain data: the span, `metrics`, `buy_and_hold`, `at_2bp`, and why days were flat."""
    settings, history = portfolio.settings, portfolio.history
    at_2bp = None
    if settings.costs.free_to_trade:
        at_2bp = replayed(portfolio, settings.changed("costs", slippage_bps=TYPICAL_COST_BPS))[1]
    return {
        "first_day": portfolio.pnl.index[0].date().isoformat(),
        "last_day": portfolio.pnl.index[-1].date().isoformat(),
        "days": len(portfolio.pnl),
        "metrics": _performance(portfolio, portfolio.pnl["equity"])
        | _skill(portfolio)
        | _activity(portfolio),
        "buy_and_hold": _performance(portfolio, portfolio.buy_and_hold),
        "at_2bp": at_2bp,
        "fills": history.trades["fill"].value_counts(normalize=True).to_dict(),
        "ruined": bool(
            (history.trades["fill"] == "ruin").any() or portfolio.pnl["equity"].min() <= 0
        ),
        "retrainings": int(history.retrainings["date"].nunique()),
        "zero_forecasts": float((portfolio.forecasts == 0).mean()),
        "no_forecast": history.signals.groupby("reason")["date"].nunique().nlargest(3).to_dict(),
    }


def replayed(portfolio: Portfolio, settings: Settings) -> tuple[pd.Series, dict[str, float]]:
    """The equity and performance of the same forecasts, traded on other terms."""
    ledger = trade(settings, portfolio.panel, portfolio.start, portfolio.forecasts)
    equity = pnl_frame(ledger).set_index("date")["equity"]
    return equity, _performance(portfolio, equity)


def _performance(portfolio: Portfolio, equity: pd.Series) -> dict[str, float]:
    settings = portfolio.settings
    return performance(
        equity, settings.trading.cash, settings.costs.cash_rate, portfolio.panel.periods_per_year
    )


def _skill(portfolio: Portfolio) -> dict[str, float]:
    moves = calls.tradable_returns(portfolio.days, portfolio.settings)
    hit_rate, count = calls.hit_rate(portfolio.signals, moves)
    accuracy, _ = calls.hit_rate(
        portfolio.forecasts, calls.next_changes(portfolio.days, portfolio.settings)
    )
    cash = portfolio.settings.trading.cash
    return {
        "hit_rate": hit_rate,
        "calls": count,
        "direction_p_value": calls.direction_p_value(portfolio.signals, moves),
        "forecast_accuracy": accuracy,
        "beta": beta(
            period_returns(portfolio.pnl["equity"], cash),
            period_returns(portfolio.buy_and_hold, cash),
        ),
    }


def _activity(portfolio: Portfolio) -> dict[str, float]:
    pnl = portfolio.pnl
    years = len(pnl) / portfolio.panel.periods_per_year
    return {
        "days_flat": float((portfolio.signals == 0).mean()),
        "trades": len(portfolio.history.trades),
        "turnover": float(portfolio.turnover.sum() / years),
        "costs_paid": float(pnl["fees"].sum() + pnl["borrow"].sum()),
        "break_even_bps": _break_even(portfolio) / BASIS_POINT,
    }


def _break_even(portfolio: Portfolio) -> float:
    """The charge on traded value at which the run would only have matched cash.

    Each day's return is recharged and compounded. It is negative if the run loses without costs.
    """
    hurdle = np.log1p(cash_returns(portfolio.pnl.index, portfolio.settings.costs.cash_rate)).sum()

    def beats_cash(charge: float) -> bool:
        growth = portfolio.growth_at_cost(charge)
        return bool(growth.min() > 0 and np.log(growth).sum() > hurdle)

    low, high = -1.0, 1.0
    if not beats_cash(low) or beats_cash(high):
        return math.nan
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if beats_cash(middle) else (low, middle)
    return low
