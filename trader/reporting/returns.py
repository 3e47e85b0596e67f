"""What a run earned, and when."""

import calendar
import math

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis import calls, wording
from trader.analysis.performance import NO_SPREAD, drawdown
from trader.analysis.portfolio import LEAST_COST_BPS, Portfolio
from trader.analysis.significance import Z_95
from trader.analysis.verdict import Summary
from trader.analysis.wording import benchmark_name, benchmark_phrase
from trader.reporting import figures
from trader.reporting.curves import (
    FOLLOWS_DATES,
    VIVID_MONTH,
    VIVID_YEAR,
    calendar_returns,
    period_table,
    shaded_return,
)
from trader.reporting.document import Block, HeatMap, Plain, Section
from trader.reporting.figures import BLUE, GREY, PERCENT, RATIO, TEAL
from trader.text.numbers import percent, plural
from trader.text.terminal import Table

DRAWDOWNS_SHOWN = 5
# A rolling figure is noise over fewer periods than this.
LEAST_ROLLING = 20


def performance_section(portfolio: Portfolio, summary: Summary) -> Section:
    settings, equity, held = portfolio.settings, portfolio.pnl["equity"], portfolio.buy_and_hold
    lines = _equity_lines(portfolio, summary)
    falls = [
        figures.line(drawdown(held, settings.trading.cash), benchmark_name(settings), GREY, 1),
        figures.area(drawdown(equity, settings.trading.cash), "Strategy", BLUE),
    ]
    whole = wording.performance_table(summary)
    caption = f"The account's value at each close, against {benchmark_phrase(settings)}."
    if len(lines) > 2:
        caption += " The gap between the strategy's two lines is the effect of costs."
    blocks = [
        Block("Equity", caption, figures.equity_views(lines), export="pnl"),
        Block(
            "Drawdown",
            "How far equity stands below its highest close so far. Grey is the benchmark.",
            figures.timeline(falls, PERCENT, figures.SHORT, showlegend=False),
        ),
        Block(
            "Return and risk",
            FOLLOWS_DATES,
            period_table(whole, named_curves(whole, portfolio), _tallies(portfolio)),
            half=True,
        ),
        Block(
            "Skill and trading", "Over the whole run.", wording.trading_table(summary), half=True
        ),
    ]
    return Section("Performance", blocks)


def named_curves(whole: Table, portfolio: Portfolio) -> list[tuple[str, pd.Series, Portfolio]]:
    """The equity behind each column of a run's table of return and risk."""
    names, own, held = whole.header[1:], portfolio.pnl["equity"], portfolio.buy_and_hold
    curves = [own, portfolio.equity_at_least_cost, held] if len(names) > 2 else [own, held]
    return [(name, curve, portfolio) for name, curve in zip(names, curves, strict=True)]


def _equity_lines(portfolio: Portfolio, summary: Summary) -> list[Plain]:
    settings, pnl = portfolio.settings, portfolio.pnl
    name, others = "Strategy", {}
    if len(portfolio.history.trades) and not summary["ruined"]:
        if summary["at_2bp"]:
            name += ", after its costs" if summary["metrics"]["costs_paid"] else ", no costs"
            others[f"At costs of {LEAST_COST_BPS:g} basis points"] = portfolio.equity_at_least_cost
        else:
            name += ", after costs"
            opening = pnl["equity"].shift(fill_value=settings.trading.cash)
            refund = ((pnl["fees"] + pnl["borrow"]) / opening).to_numpy()
            others["Before costs"] = pd.Series(portfolio.recharged(-refund), pnl.index)
    if settings.trading.fill == "same-close":
        name += " (untradable)"
    benchmark = benchmark_name(settings)
    return [
        figures.equity_line(portfolio.buy_and_hold, benchmark, GREY, 1.1, legendrank=3),
        *(figures.equity_line(each, key, TEAL, 1.1, legendrank=2) for key, each in others.items()),
        figures.equity_line(pnl["equity"], name, BLUE, 1.8, legendrank=1),
    ]


def _tallies(portfolio: Portfolio) -> list[Plain]:
    """Daily counts and costs, which the page adds up over the dates that the reader chooses."""
    pnl, results = portfolio.pnl, _outcomes(portfolio)
    trades = portfolio.history.trades["date"].value_counts().reindex(pnl.index, fill_value=0)
    hits, judged = np.nansum(results, axis=1).astype(int), np.isfinite(results).sum(axis=1)
    return [
        {"name": "hit rate", "values": hits, "outOf": judged},
        {"name": "trades", "values": trades, "decimals": 0},
        {"name": "costs paid", "values": (pnl["fees"] + pnl["borrow"]).round(3), "decimals": 0},
    ]


def _outcomes(portfolio: Portfolio) -> Floats:
    """(days, targets): 1 where a position gained, 0 where it lost, and NaN where there was none."""
    moves = portfolio.on_each_day(lambda terms: calls.tradable_returns(portfolio.days, terms))
    return calls.outcomes(portfolio.signals, moves)


def consistency_section(portfolio: Portfolio) -> Section:
    """Whether the result was earned steadily, or in a few spells."""
    equity, cash = portfolio.pnl["equity"], portfolio.settings.trading.cash
    blocks = [_monthly(equity, cash)]
    if window := rolling_window(portfolio):
        blocks += [_rolling_sharpe(portfolio, window), _rolling_hit_rate(portfolio, window)]
    if equity.index[0].year < equity.index[-1].year:
        blocks.append(_yearly(portfolio))
    if (spells := drawdown_spells(equity, cash)).size:
        period = wording.period_name(portfolio.panel.periods_per_year)
        blocks.append(_deepest_drawdowns(spells, period))
    return Section("Consistency", blocks)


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
        benchmark_name(portfolio.settings): (portfolio.buy_and_hold, GREY),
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


def window_words(portfolio: Portfolio, window: int) -> str:
    return plural(window, wording.period_name(portfolio.panel.periods_per_year))


def rolling_sharpe(portfolio: Portfolio, equity: pd.Series, window: int) -> pd.Series:
    recent = pd.Series(portfolio.excess_returns(equity), equity.index[1:]).rolling(window)
    # Running sums leave a trace of earlier returns in a spell that has none.
    spread = recent.std().where(recent.max() - recent.min() > NO_SPREAD)
    return recent.mean() / spread * math.sqrt(portfolio.panel.periods_per_year)


def _rolling_sharpe(portfolio: Portfolio, window: int) -> Block:
    own = rolling_sharpe(portfolio, portfolio.pnl["equity"], window)
    held = rolling_sharpe(portfolio, portfolio.buy_and_hold, window)
    luck = pd.Series(Z_95 * math.sqrt(portfolio.panel.periods_per_year / window), own.index)
    traces = [
        *figures.band(-luck, luck, "No skill", GREY),
        figures.line(held, benchmark_name(portfolio.settings), GREY, 1, digits=3),
        figures.line(own, "Strategy", BLUE, digits=3),
    ]
    return Block(
        "Rolling Sharpe ratio",
        f"Over the last {window_words(portfolio, window)}. A strategy with no skill stays in the"
        " grey band 95% of the time.",
        figures.timeline(traces, RATIO),
        half=True,
    )


def _rolling_hit_rate(portfolio: Portfolio, window: int) -> Block:
    judged = pd.DataFrame(_outcomes(portfolio), portfolio.pnl.index)
    hits, count = (each.sum(axis=1).rolling(window).sum() for each in (judged, judged.notna()))
    # Targets move together, so the band counts days, and not each day's positions.
    days = judged.notna().any(axis=1).rolling(window).sum()
    enough = days >= LEAST_ROLLING
    luck = Z_95 / 2 / np.sqrt(days.clip(lower=LEAST_ROLLING))
    traces = [
        *figures.band((0.5 - luck).round(3), (0.5 + luck).round(3), "No skill", GREY),
        figures.line((hits / count).where(enough), "Strategy", BLUE, digits=3),
    ]
    return Block(
        "Rolling hit rate",
        f"The share of positions that gained, over the last {window_words(portfolio, window)}."
        " Guessing stays in the grey band 95% of the time.",
        figures.timeline(traces, PERCENT, shapes=[figures.rule(y=0.5)])
        if enough.any()
        else "There were too few positions.",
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


def _deepest_drawdowns(spells: pd.DataFrame, period: str) -> Block:
    rows = [
        [
            *("not yet" if pd.isna(day) else f"{day:%Y-%m-%d}" for day in days),
            f"{closes:,}",
            percent(depth),
        ]
        for depth, *days, closes in spells.itertuples(index=False)
    ]
    return Block(
        "Deepest drawdowns",
        "A drawdown lasts from a peak until equity is back at that level.",
        Table(["Peak", "Trough", "Recovered", f"{period.capitalize()}s", "Depth"], rows, left=3),
        half=True,
    )
