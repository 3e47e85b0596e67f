"""Whether a result survives other fills and other costs."""

from typing import get_args

import numpy as np
import pandas as pd

from strategies.rules import BASIS_POINT, Fill
from trader.analysis.performance import performance
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import Summary
from trader.analysis.wording import benchmark_name, judged_sharpe
from trader.engine.horizon import stored_forecasts
from trader.engine.trading import trade
from trader.reporting import figures
from trader.reporting.document import Block, Section
from trader.reporting.figures import AMBER, BLUE, GREY, PURPLE, RATIO, RED
from trader.text.numbers import number, signed_percent

TITLE = "Fills and costs"
# Replays take most of a report's time, so they cover the latest days, summed over the targets.
DAYS_REPLAYED = 15_000
# The curve reaches at least this cost, and at most the largest commission allowed.
LEAST_REACH_BPS, MOST_REACH_BPS = 10.0, 1000.0
COST_STEPS = 40


def execution_section(portfolio: Portfolio, summary: Summary) -> Section:
    return Section(TITLE, [_fills(portfolio), _costs(portfolio, summary)])


def _fills(portfolio: Portfolio) -> Block:
    settings, traces, colours = portfolio.settings, [], [AMBER, PURPLE]
    first = max(0, len(portfolio.equity) - max(2, DAYS_REPLAYED // len(settings.traded)))
    for fill in get_args(Fill):
        own, equity = fill == settings.trading.fill, _equity_at(fill, portfolio, first)
        interest = portfolio.cash_returns[first : first + len(equity) - 1]
        year = portfolio.panel.periods_per_year
        result = performance(equity.to_numpy(), settings.trading.cash, interest, year)
        name = f"{fill} (untradable)" if fill == "same-close" else fill
        name += f": {signed_percent(result['total_return'])}, Sharpe ratio {judged_sharpe(result)}"
        colour, width = (BLUE, 1.8) if own else (colours.pop(), 1.1)
        traces.append(figures.equity_line(equity, name, colour, width, zorder=int(own)))
    caption = (
        "The same models, with orders filled at the next open, at the next close, and at the very"
        " close that made the signal, which nobody can do. The thick blue line is this run."
    )
    if np.isnan(portfolio.days.open[:, portfolio.days.columns(settings.traded)]).all():
        caption += " No opening price could be traded, so the first two coincide."
    if first:
        caption += (
            f" The run is large, so all three start on {portfolio.pnl.index[first]:%Y-%m-%d}."
        )
    return Block(
        "Equity by when orders fill",
        caption,
        figures.timeline(traces, figures.MONEY, 320),
        half=True,
    )


def _equity_at(fill: Fill, portfolio: Portfolio, first: int) -> pd.Series:
    """Equity from the row `first` on, had orders been filled that way."""
    settings, own = portfolio.settings, portfolio.pnl["equity"][first:]
    if fill == settings.trading.fill:
        return own * (settings.trading.cash / own.iloc[0] if first else 1)
    terms, signals = settings.changed("trading", fill=fill), portfolio.history.signals
    forecasts = stored_forecasts(signals[first * len(settings.traded) :], terms)
    ledger = trade(terms, portfolio.panel, portfolio.start + first, forecasts)
    return pd.Series([day.equity for day in ledger.pnl], own.index[: len(ledger.pnl)])


def cost_curve(portfolio: Portfolio, costs_bps: list[float]) -> pd.DataFrame:
    """The performance at each charge on traded value, in place of commission and slippage.

    As for the break-even cost, each day's return is recharged and compounded. A charge that would
    ruin the account is left out.
    """
    rows = {}
    for bps in costs_bps:
        growth = portfolio.growth_at_cost(bps * BASIS_POINT)
        if growth.min() > 0:
            rows[bps] = portfolio.performance(portfolio.settings.trading.cash * growth.cumprod())
    return pd.DataFrame.from_dict(rows, orient="index")


def _costs(portfolio: Portfolio, summary: Summary) -> Block:
    metrics, title = summary["metrics"], "Sharpe ratio against cost"
    if metrics["sharpe_low"] is None or summary["ruined"]:
        why = "The account was ruined." if summary["ruined"] else "The record is too short."
        return Block(title, "", why, half=True)
    charged = portfolio.settings.costs.proportional / BASIS_POINT
    break_even = metrics["break_even_bps"]
    reach = max(LEAST_REACH_BPS, 1.5 * charged, min(1.5 * (break_even or 0), MOST_REACH_BPS))
    curve = cost_curve(
        portfolio, sorted({charged, *np.linspace(0, reach, COST_STEPS + 1).round(2)})
    )
    held = pd.Series(summary["buy_and_hold"]["sharpe"], curve.index, dtype=float)
    traces = [
        *figures.band(curve["sharpe_low"], curve["sharpe_high"], "95% interval", BLUE),
        figures.line(held, benchmark_name(portfolio.settings), GREY, 1.1),
        figures.line(curve["sharpe"], "Strategy", BLUE, 1.8, showlegend=False),
        figures.points([charged], [metrics["sharpe"]], "This run", BLUE, 9, cliponaxis=False),
    ]
    caption = "The cost is commission plus slippage. Past the break-even cost, cash does better."
    if break_even is not None and break_even < 0:
        caption = "The cost is commission plus slippage. Cash does better even at no cost."
    elif break_even is not None and break_even <= curve.index[-1]:
        there = float(np.interp(break_even, curve.index, curve["sharpe"]))
        name = f"Break-even, {number(break_even, ',.1f')} bp"
        traces.append(figures.points([break_even], [there], name, RED, 9, cliponaxis=False))
    figure = figures.chart(
        traces,
        height=320,
        xaxis=figures.axis(
            RATIO, "Cost, in basis points (bp) of traded value", zeroline=False, range=[0, reach]
        ),
        yaxis=figures.axis(RATIO),
        shapes=[figures.rule(y=0)],
    )
    return Block(title, caption, figure, half=True)
