"""The figures of one run. `docs/trading.md` and `docs/verdict.md` give each one's convention."""

import math
from collections import Counter

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from models.forecaster import Floats
from strategies.rules import BASIS_POINT
from trader.analysis import alpha, calls
from trader.analysis.artefacts import artefacts
from trader.analysis.performance import LEAST_PERIODS, beta, returns_of, sharpe_terms
from trader.analysis.portfolio import Portfolio
from trader.analysis.significance import Z_95
from trader.analysis.verdict import Summary
from trader.analysis.wording import benchmark_name
from trader.text.numbers import listed

REASONS_KEPT = 3


def summarize(portfolio: Portfolio) -> Summary:
    """Plain data, with None for what is undefined.

    It has the span, `metrics`, `buy_and_hold`, `at_2bp`, the `evidence` that the verdict rests on,
    and why days were flat.
    """
    history, dates = portfolio.history, portfolio.days.dates
    fills = Counter(history.trades["fill"].tolist())
    at_least_cost = portfolio.equity_at_least_cost.to_numpy()
    estimates, evidence = _evidence(portfolio, at_least_cost)
    summary = {
        "first_day": dates[0].date(),
        "last_day": dates[-1].date(),
        "days": len(dates),
        "periods_per_year": portfolio.panel.periods_per_year,
        "metrics": portfolio.performance(portfolio.equity)
        | estimates
        | _skill(portfolio)
        | _activity(portfolio),
        "benchmark_name": benchmark_name(portfolio.settings),
        "buy_and_hold": portfolio.performance(portfolio.buy_and_hold),
        "at_2bp": portfolio.performance(at_least_cost) if portfolio.undercharged else None,
        "evidence": evidence | _tradability(portfolio, fills, evidence),
        "fills": {fill: count / fills.total() for fill, count in fills.most_common()},
        "ruined": bool("ruin" in fills or portfolio.equity.min() <= 0),
        "retrainings": history.retrainings["date"].nunique(),
        "zero_forecasts": float((portfolio.forecasts == 0).all(axis=1).mean()),
        "untaken_signals": int((portfolio.signals != portfolio.taken_signals)[:-1].sum()),
        "small_forecasts": _small_forecasts(portfolio),
        "no_forecast": _days_by_reason(history.signals),
    }
    plain: Summary = from_json(to_json(summary, inf_nan_mode="null"))
    return plain


def _evidence(portfolio: Portfolio, at_least_cost: Floats) -> tuple[dict[str, float], Summary]:
    """Alpha and the paired test for `metrics`, and what the verdict reads. All are after costs."""
    excess, explained = portfolio.excess_returns(at_least_cost), alpha.explained_returns(portfolio)
    before_costs = portfolio.excess_returns(portfolio.recharged(-portfolio.fee_drag))
    year = portfolio.panel.periods_per_year
    advantage = excess[:0]
    if len(excess) >= LEAST_PERIODS:
        benchmark = portfolio.excess_returns(portfolio.buy_and_hold)
        advantage = sharpe_terms(excess) - sharpe_terms(benchmark)
    estimates = _estimate("alpha", (excess - explained) * year, portfolio.reach)
    estimates |= _estimate("sharpe_advantage", advantage[None] * math.sqrt(year), portfolio.reach)
    cash_like = np.array(portfolio.settings.traded)[alpha.cash_like(portfolio)]
    in_cash = portfolio.settings.trading.cash * np.prod(1 + portfolio.cash_returns)
    return estimates, {
        "z": min(map(alpha.z_score, excess - explained)),
        "z_before_costs": min(map(alpha.z_score, before_costs - explained)),
        "beats_cash": bool(at_least_cost[-1] > in_cash),
        "mostly_exposure": bool(explained[0].sum() > excess.sum() / 2),
        "passive": alpha.is_passive(portfolio),
        "cash_like": cash_like.tolist(),
        "watched": bool(portfolio.terms),
    }


def _estimate(name: str, measures: Floats, reach: float) -> dict[str, float]:
    """The mean of the first row of `measures`, with an interval that covers every row's."""
    means = errors = np.full(1, np.nan)
    if measures.shape[1] >= LEAST_PERIODS:
        means, errors = np.transpose([alpha.mean_with_error(terms) for terms in measures])
    return {
        name: float(means[0]),
        f"{name}_low": float((means - reach * errors).min()),
        f"{name}_high": float((means + reach * errors).max()),
    }


def _tradability(portfolio: Portfolio, fills: Counter[str], evidence: Summary) -> Summary:
    """`untradable` says why nobody could have had this result, if that is so."""
    panel, traded = portfolio.panel, portfolio.settings.traded
    indices = [symbol for symbol in traded if symbol in panel.indices]
    leaks = [name for name in panel.leaks(traded) if name not in portfolio.settings.data.delay]
    reason = None
    if "same-close" in fills:
        reason = "its orders fill at the very close that made their signal"
    elif indices:
        reason = f"nobody can buy an index ({listed(indices)}): see trading.instruments"
    elif leaks:
        reason = f"an earlier version let it see {listed(leaks)} too soon: run it again"
    elif max(evidence["z"], evidence["z_before_costs"]) > Z_95:  # Else there is nothing to explain.
        reason = next(artefacts(portfolio), None)
    return {"untradable": reason, "indices": indices}


def _skill(portfolio: Portfolio) -> dict[str, float]:
    days, cash = portfolio.days, portfolio.settings.trading.cash
    moves = portfolio.on_each_day(lambda terms: calls.tradable_returns(days, terms))
    hit_rate, count = calls.hit_rate(portfolio.taken_signals, moves)
    accuracy, _ = calls.hit_rate(
        portfolio.next_day_forecasts, calls.next_changes(days, portfolio.settings)
    )
    return {
        "hit_rate": hit_rate,
        "calls": count,
        "always_long_hit_rate": calls.hit_rate(np.ones(moves.shape), moves)[0],
        "direction_p_value": calls.direction_p_value(portfolio.taken_signals, moves),
        "forecast_accuracy": accuracy,
        "beta": beta(
            returns_of(portfolio.equity, cash), returns_of(portfolio.buy_and_hold.to_numpy(), cash)
        ),
    }


def _activity(portfolio: Portfolio) -> dict[str, float]:
    pnl = portfolio.history.pnl
    years = len(pnl) / portfolio.panel.periods_per_year
    return {
        "days_flat": float((portfolio.taken_signals == 0).all(axis=1).mean()),
        "trades": len(portfolio.history.trades),
        "turnover": float(portfolio.turnover.sum() / years),
        "costs_paid": float(pnl["fees"].to_numpy().sum() + pnl["borrow"].to_numpy().sum()),
        "cost_bps": portfolio.cost / BASIS_POINT,
        "break_even_bps": _break_even(portfolio) / BASIS_POINT,
    }


def _break_even(portfolio: Portfolio) -> float:
    """The charge on traded value at which the run would only have matched cash.

    A charge c shrinks a day's growth by the factor 1 - c x, where x is the day's turnover. Taking
    all trades to be of the typical size gives c in closed form, exact to the second order. It is
    negative if the run loses without costs.
    """
    growth = portfolio.growth_at_cost(0.0)
    if growth.min() <= 0 or not portfolio.turnover.any():
        return math.nan
    turnover = portfolio.turnover / growth
    gain = np.log(growth).sum() - np.log1p(portfolio.cash_returns).sum()
    typical = turnover @ turnover / turnover.sum()
    charge = float(-np.expm1(-gain * typical / turnover.sum()) / typical)
    return charge if abs(charge) < 1 else math.nan


def _small_forecasts(portfolio: Portfolio) -> int:
    """The number of positions that were opened on a forecast smaller than the cost of trading."""
    signals = portfolio.taken_signals
    opened = (signals != 0) & (np.diff(signals, axis=0, prepend=0) != 0)
    return int((np.abs(portfolio.forecasts[opened]) < portfolio.cost).sum())


def _days_by_reason(signals: pd.DataFrame) -> dict[str, int]:
    explained = signals["reason"].notna().to_numpy()
    if not explained.any():
        return {}
    days = signals[explained].groupby("reason")["date"].nunique()
    counts: dict[str, int] = days.nlargest(REASONS_KEPT).to_dict()
    return counts
