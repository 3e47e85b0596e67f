"""The figures of one run. `docs/trading.md` gives each one's convention."""

import math
from typing import Any

import numpy as np
import pandas as pd

from strategies.rules import BASIS_POINT
from trader.analysis import calls
from trader.analysis.performance import beta, cash_returns, performance, period_returns
from trader.analysis.record import Record
from trader.engine.trading import pnl_frame, trade
from trader.settings import Settings

# What a run without costs is also shown at.
TYPICAL_COST_BPS = 2.0


def summarize(record: Record) -> dict[str, Any]:
    """Plain data: the span, `metrics`, `buy_and_hold`, `at_2bp`, and why days were flat."""
    settings, history = record.settings, record.history
    at_2bp = None
    if settings.costs.free_to_trade:
        at_2bp = replayed(record, settings.changed("costs", slippage_bps=TYPICAL_COST_BPS))[1]
    return {
        "first_day": record.pnl.index[0].date().isoformat(),
        "last_day": record.pnl.index[-1].date().isoformat(),
        "days": len(record.pnl),
        "metrics": _performance(record, record.pnl["equity"]) | _skill(record) | _activity(record),
        "buy_and_hold": _performance(record, record.buy_and_hold),
        "at_2bp": at_2bp,
        "fills": history.trades["fill"].value_counts(normalize=True).to_dict(),
        "ruined": bool((history.trades["fill"] == "ruin").any() or record.pnl["equity"].min() <= 0),
        "retrainings": int(history.retrainings["date"].nunique()),
        "zero_forecasts": float((record.forecasts == 0).mean()),
        "no_forecast": history.signals.groupby("reason")["date"].nunique().nlargest(3).to_dict(),
    }


def replayed(record: Record, settings: Settings) -> tuple[pd.Series, dict[str, float]]:
    """The equity and performance of the same forecasts, traded on other terms."""
    ledger = trade(settings, record.panel, record.start, record.forecasts)
    equity = pnl_frame(ledger).set_index("date")["equity"]
    return equity, _performance(record, equity)


def _performance(record: Record, equity: pd.Series) -> dict[str, float]:
    settings = record.settings
    return performance(
        equity, settings.trading.cash, settings.costs.cash_rate, record.panel.periods_per_year
    )


def _skill(record: Record) -> dict[str, float]:
    moves = calls.tradable_returns(record.days, record.settings)
    hit_rate, count = calls.hit_rate(record.signals, moves)
    accuracy, _ = calls.hit_rate(record.forecasts, calls.next_changes(record.days, record.settings))
    cash = record.settings.trading.cash
    return {
        "hit_rate": hit_rate,
        "calls": count,
        "direction_p_value": calls.direction_p_value(record.signals, moves),
        "forecast_accuracy": accuracy,
        "beta": beta(
            period_returns(record.pnl["equity"], cash), period_returns(record.buy_and_hold, cash)
        ),
    }


def _activity(record: Record) -> dict[str, float]:
    pnl = record.pnl
    years = len(pnl) / record.panel.periods_per_year
    return {
        "days_flat": float((record.signals == 0).mean()),
        "trades": len(record.history.trades),
        "turnover": float(record.turnover.sum() / years),
        "costs_paid": float(pnl["fees"].sum() + pnl["borrow"].sum()),
        "break_even_bps": _break_even(record) / BASIS_POINT,
    }


def _break_even(record: Record) -> float:
    """The charge on traded value at which the run would only have matched cash.

    Each day's return is recharged and compounded. It is negative if the run loses without costs.
    """
    hurdle = np.log1p(cash_returns(record.pnl.index, record.settings.costs.cash_rate)).sum()

    def beats_cash(charge: float) -> bool:
        growth = record.growth_at_cost(charge)
        return bool(growth.min() > 0 and np.log(growth).sum() > hurdle)

    low, high = -1.0, 1.0
    if not beats_cash(low) or beats_cash(high):
        return math.nan
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if beats_cash(middle) else (low, middle)
    return low
