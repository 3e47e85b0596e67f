"""What a run earned, and when."""

import calendar
import math

import numpy as np
import pandas as pd

from trader.analysis import calls, wording
from trader.analysis.performance import NO_SPREAD, Z_95, drawdown, excess_returns
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import TYPICAL_COST_BPS, replayed
from trader.analysis.wording import Summary
from trader.reporting import figures
from trader.reporting.document import Block, HeatMap, Plain, Section, Shaded
from trader.reporting.figures import BLUE, BUY_AND_HOLD, GREY, PERCENT, RATIO, TEAL
from trader.text.numbers import number, percent
from trader.text.terminal import Table

DRAWDOWNS_SHOWN = 5
# The return that gets a month's or a year's deepest shade. It is fixed, so noise stays pale.
VIVID_MONTH, VIVID_YEAR = 0.1, 0.35
# A rolling figure is noise over fewer periods or calls than this.
LEAST_ROLLING = 20


def performance_section(portfolio: Portfolio, summary: Summary, *, replayable: bool) -> Section:
    equity, held, cash = (
        portfolio.pnl["equity"],
        portfolio.buy_and_hold,
        portfolio.settings.trading.cash,
    )
    lines = _equity_lines(portfolio, replayable)
    falls = [
        figures.line(drawdown(held, cash), BUY_AND_HOLD, GREY, 1),
        figures.area(drawdown(equity, cash), "Strategy", BLUE),
    ]
    blocks = [
        Block(
            "Equity",
            "The account's value at each close, against holding its targets."
            + " The gap between the strategy's two lines is what costs take." * (len(lines) > 2),
            figures.equity_views(lines),
        ),
        Block(
            "Drawdown",
            "How far equity stands below its highest close so far. Grey is buy-and-hold.",
            figures.timeline(falls, PERCENT, figures.SHORT, showlegend=False),
        ),
        Block("Return and risk", "", wording.performance_table(summary), half=True),
        Block("Trading", "", wording.trading_table(summary), half=True),
    ]
    return Section("Performance", blocks)


def _equity_lines(portfolio: Portfolio, replayable: bool) -> list[Plain]:
    settings, costs = portfolio.settings, portfolio.settings.costs
    name, others = "Strategy", []
    if replayable and len(portfolio.history.trades):
        if costs.free_to_trade:
            name, other = "Strategy, no costs", f"At {TYPICAL_COST_BPS:g} bp"
            terms = settings.changed("costs", slippage_bps=TYPICAL_COST_BPS)
        else:
            name, other = "Strategy, after costs", "Before costs"
            free = dict.fromkeys(("commission_bps", "slippage_bps", "per_order", "borrow_rate"), 0)
            terms = settings.changed("costs", **free)
        others = [
            figures.equity_line(replayed(portfolio, terms)[0], other, TEAL, 1.1, legendrank=2)
        ]
    if settings.trading.fill == "same-close":
        name += " (untradable)"
    return [
        figures.equity_line(portfolio.buy_and_hold, BUY_AND_HOLD, GREY, 1.1, legendrank=3),
        *others,
        figures.equity_line(portfolio.pnl["equity"], name, BLUE, 1.8, legendrank=1),
    ]


def consistency_section(portfolio: Portfolio) -> Section:
    """Whether the result was earned steadily, or in a few spells."""
    equity, cash = portfolio.pnl["equity"], portfolio.settings.trading.cash
    blocks = [_monthly(equity, cash)]
    if equity.index[0].year < equity.index[-1].year:
        blocks.append(_yearly(portfolio))
    if (spells := drawdown_spells(equity, cash)).size:
        blocks.append(_worst_drawdowns(spells))
    if window := rolling_window(portfolio):
        blocks[1:1] = [_rolling_sharpe(portfolio, window), _rolling_hit_rate(portfolio, window)]
    return Section("Consistency", blocks)


def calendar_returns(equity: pd.Series, cash: float, period: str) -> pd.Series:
    """By month ("M") or year ("Y"). The first and last may be parts of one."""
    ends = equity.groupby(equity.index.to_period(period)).last()
    before = ends.shift(fill_value=cash)
    return ends / before.where(before > 0) - 1


def shaded_return(value: float | None, vivid: float) -> Shaded:
    if value is None or math.isnan(value):
        return Shaded()
    return Shaded(number(100 * value, ",.1f"), value / vivid)


def _monthly(equity: pd.Series, cash: float) -> Block:
    months = calendar_returns(equity, cash, "M")
    by_month = {(month.year, month.month): value for month, value in months.items()}
    rows = [
        (
            str(year),
            [shaded_return(by_month.get((year.year, month)), VIVID_MONTH) for month in range(1, 13)]
            + [shaded_return(total, VIVID_YEAR)],
        )
        for year, total in calendar_returns(equity, cash, "Y").items()
    ]
    return Block(
        "Monthly returns",
        "In percent: blue months gained and red ones lost. The first and last may be incomplete.",
        HeatMap("", [*calendar.month_abbr[1:], "Year"], rows),
    )


def _yearly(portfolio: Portfolio) -> Block:
    curves = {
        "Strategy": (portfolio.pnl["equity"], BLUE),
        BUY_AND_HOLD: (portfolio.buy_and_hold, GREY),
    }
    traces = []
    for name, (equity, colour) in curves.items():
        years = calendar_returns(equity, portfolio.settings.trading.cash, "Y")
        traces.append(figures.bars(years.index.year, figures.rounded(years), name, colour))
    step = math.ceil(len(years) / 6)
    return Block(
        "Yearly returns",
        "An edge should show in most years, and not rest on one or two.",
        figures.chart(
            traces, xaxis=figures.axis("d", dtick=step), yaxis=figures.axis(PERCENT), bargap=0.3
        ),
        half=True,
    )


def rolling_window(portfolio: Portfolio) -> int:
    """A year's periods, or a quarter's for a record under two years; 0 if that is too short."""
    year = portfolio.panel.periods_per_year
    lengths = (year, max(year // 4, LEAST_ROLLING))
    return next((length for length in lengths if len(portfolio.pnl) >= 2 * length), 0)


def rolling_sharpe(portfolio: Portfolio, equity: pd.Series, window: int) -> pd.Series:
    settings = portfolio.settings
    recent = excess_returns(equity, settings.trading.cash, settings.costs.cash_rate).rolling(window)
    # Running sums leave a trace of earlier returns in a spell that has none.
    spread = recent.std().where(recent.max() - recent.min() > NO_SPREAD)
    return recent.mean() / spread * math.sqrt(portfolio.panel.periods_per_year)


def _rolling_sharpe(portfolio: Portfolio, window: int) -> Block:
    own = rolling_sharpe(portfolio, portfolio.pnl["equity"], window)
    held = rolling_sharpe(portfolio, portfolio.buy_and_hold, window)
    luck = pd.Series(Z_95 * math.sqrt(portfolio.panel.periods_per_year / window), own.index)
    traces = [
        *figures.band(-luck, luck, "Luck", GREY),
        figures.line(held, BUY_AND_HOLD, GREY, 1, digits=3),
        figures.line(own, "Strategy", BLUE, digits=3),
    ]
    return Block(
        "Rolling Sharpe ratio",
        f"Over the last {window} closes. With no edge it stays in the band 95% of the time.",
        figures.timeline(traces, RATIO),
        half=True,
    )


def _rolling_hit_rate(portfolio: Portfolio, window: int) -> Block:
    results = calls.outcomes(
        portfolio.signals, calls.tradable_returns(portfolio.days, portfolio.settings)
    )
    judged = pd.DataFrame(results, portfolio.pnl.index)
    hits, count = (each.sum(axis=1).rolling(window).sum() for each in (judged, judged.notna()))
    # Targets move together, so the band counts days, and not each day's calls.
    days = judged.notna().any(axis=1).rolling(window).sum()
    enough = days >= LEAST_ROLLING
    luck = Z_95 / 2 / np.sqrt(days.clip(lower=LEAST_ROLLING))
    traces = [
        *figures.band((0.5 - luck).round(3), (0.5 + luck).round(3), "A coin", GREY),
        figures.line((hits / count).where(enough), "Strategy", BLUE, digits=3),
    ]
    return Block(
        "Rolling hit rate",
        f"Calls that were right, fill to fill, in the last {window} closes. The band is a coin's.",
        figures.timeline(traces, PERCENT, shapes=[figures.rule(y=0.5)])
        if enough.any()
        else "There were too few calls.",
        half=True,
    )


def drawdown_spells(equity: pd.Series, cash: float) -> pd.DataFrame:
    """The deepest spells below a peak, deepest first. `recovery` is NaT for one that goes on."""
    fall, dates = drawdown(equity, cash), equity.index
    under = fall < -NO_SPREAD
    spells = (~under).cumsum()[under]
    rows = []
    for key, depth in fall[under].groupby(spells).min().nsmallest(DRAWDOWNS_SHOWN).items():
        spell = fall[under][spells == key]
        first, last = dates.get_indexer(spell.index[[0, -1]])
        recovery = dates[last + 1] if last + 1 < len(dates) else pd.NaT
        rows.append((depth, dates[max(first - 1, 0)], spell.idxmin(), recovery, len(spell)))
    return pd.DataFrame(rows, columns=["depth", "peak", "trough", "recovery", "closes"])


def _worst_drawdowns(spells: pd.DataFrame) -> Block:
    rows = [
        [
            *("not yet" if pd.isna(day) else f"{day:%Y-%m-%d}" for day in days),
            f"{closes:,}",
            percent(depth),
        ]
        for depth, *days, closes in spells.itertuples(index=False)
    ]
    return Block(
        "Worst drawdowns",
        "Each runs from a peak until equity is back at it.",
        Table(["Peak", "Trough", "Recovered", "Closes", "Depth"], rows, left=3),
        half=True,
    )
