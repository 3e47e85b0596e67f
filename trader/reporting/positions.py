"""What a run held and traded."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trader.analysis.attribution import pnl_by_side, round_trips
from trader.analysis.performance import NO_SPREAD, period_returns
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import Summary
from trader.analysis.wording import period_name
from trader.reporting import figures
from trader.reporting.document import Block, Choice, Figure, Plain, Section, View
from trader.reporting.figures import BLUE, GREY, PERCENT, RATIO, RED
from trader.reporting.fits import target_choice
from trader.reporting.returns import rolling_window, window_words
from trader.text.numbers import money, number, percent, plural
from trader.text.terminal import Table

# These bound the page's size. The first two are totals over all targets.
PRICES_DRAWN = 48_000
TRADES_MARKED = 6_000
TRADES_LISTED = 100
BINS = 41
LEAST_IN_HISTOGRAM = 10
# A price that ranges over more than this multiple gets a logarithmic scale.
WIDE_RANGE = 10
Records = NDArray[np.void]  # with the fields date, quantity and price
SIDES = {"long": (1, BLUE), "short": (-1, RED)}


def positions_section(portfolio: Portfolio, summary: Summary) -> Section:
    blocks = [_prices(portfolio)]
    if len(portfolio.history.trades):
        trips = round_trips(portfolio)
        window, period = rolling_window(portfolio), period_name(portfolio.panel.periods_per_year)
        blocks.append(_exposure(portfolio, half=bool(window)))
        if window:
            blocks.append(_beta(portfolio, summary, window))
        blocks += [
            *_pnl_by_side(portfolio, trips),
            *_round_trips(trips, period),
            _latest_trades(portfolio),
        ]
    return Section("Positions", blocks)


def _prices(portfolio: Portfolio) -> Block:
    settings, trades = portfolio.settings, portfolio.history.trades
    first = max(0, len(portfolio.pnl) - max(2, PRICES_DRAWN // len(settings.traded)))
    most_trades = TRADES_MARKED // len(settings.traded)
    rows_by_symbol = trades.groupby("symbol").indices
    fills = trades[["date", "quantity", "price"]].to_records(index=False)
    views: dict[Choice, View] = {}
    for column, target in enumerate(settings.trading.targets):
        rows = rows_by_symbol.get(settings.traded[column], [])[-most_trades:]
        views[target_choice(settings, target)] = _price_chart(portfolio, column, first, fills[rows])
    caption = (
        "The strip below the price shows the position at each close: blue is long, red is short and"
        " blank is flat. Point at a date to see its shares and weight."
    )
    if any(len(rows) > most_trades for rows in rows_by_symbol.values()):
        caption += f" The latest {most_trades:,} trades are marked when a year or less is in view."
    elif len(trades):
        caption += " Trades are marked when a year or less is in view."
    if first:
        caption += f" To keep the page small, it starts on {portfolio.pnl.index[first]:%Y-%m-%d}."
    return Block("Positions over prices", caption, views, export="prices")


def _price_chart(portfolio: Portfolio, column: int, first: int, trades: Records) -> Figure:
    """One target's closes and positions, from the row `first` of the P&L on."""
    symbol, dates = portfolio.settings.traded[column], portfolio.pnl.index[first:]
    close = portfolio.days.close[first:, portfolio.days.symbols.index(symbol)]
    shares = portfolio.shares.to_numpy()[first:, column]
    position = {
        "shares": figures.rounded(shares, 6),
        "weights": portfolio.weights[first:, column].round(4),
        "hovertemplate": "%{y}<br>%{text}",
    }
    strip = {
        "type": "heatmap",
        "x": dates,
        "z": np.sign(shares[None]).astype(int),
        "yaxis": "y2",
        "opacity": 0.8,
        "hoverinfo": "skip",
    } | figures.signed_colours(1)
    traces = [
        figures.line(pd.Series(close, dates), symbol, GREY, 1.3, digits=6, **position),
        _trade_marks(trades[trades["quantity"] > 0], "Buy", BLUE, "triangle-up"),
        _trade_marks(trades[trades["quantity"] < 0], "Sell", RED, "triangle-down"),
        strip,
    ]
    scale = "log" if close.max() > WIDE_RANGE * close.min() else "linear"
    return figures.timeline(
        traces,
        RATIO,
        320,
        xaxis={"type": "date", "anchor": "y2"},
        yaxis=figures.axis(",.6~r", domain=[0.12, 1], type=scale),
        yaxis2={"domain": [0, 0.08], "visible": False, "fixedrange": True},
        showlegend=False,
        hoverdistance=2,
        hoversubplots="axis",
    )


def _trade_marks(trades: Records, name: str, colour: str, shape: str) -> Plain:
    dates, prices = trades["date"], figures.rounded(trades["price"], 5)
    return figures.points(dates, prices, name, colour, 8, marker={"symbol": shape}, meta="close-up")


def _exposure(portfolio: Portfolio, *, half: bool) -> Block:
    weights = pd.DataFrame(portfolio.weights, portfolio.pnl.index)
    net, gross = weights.sum(axis=1), weights.abs().sum(axis=1)
    # Years of daily reversals would draw as a solid block, so the overview has averages.
    quarter = max(portfolio.panel.periods_per_year // 4, 1)
    traces = []
    for name, exposure, colour in (("Gross", gross, GREY), ("Net", net, BLUE)):
        average = exposure.rolling(quarter, min_periods=1).mean().round(3)
        traces += [
            figures.area(exposure.round(3), name, colour, line={"shape": "hv"}, meta="close-up"),
            figures.area(average, f"{name}, 3-month average", colour, meta="overview"),
        ]
    return Block(
        "Exposure",
        "As a share of equity. Gross is long plus short positions, and net is long minus short."
        f" Gross peaked at {percent(gross.max(), 0)}.",
        figures.timeline(traces, PERCENT),
        half=half,
    )


def _beta(portfolio: Portfolio, summary: Summary, window: int) -> Block:
    cash = portfolio.settings.trading.cash
    own, held = (
        period_returns(each, cash) for each in (portfolio.pnl["equity"], portfolio.buy_and_hold)
    )
    variance = held.rolling(window).var()
    beta = own.rolling(window).cov(held) / variance.where(variance > NO_SPREAD)
    return Block(
        "Rolling beta",
        f"Over the last {window_words(portfolio, window)}: at 1 the strategy moves in step with the"
        " benchmark, and at -1 against it. Over the whole run it is"
        f" {number(summary['metrics']['beta'])}.",
        figures.timeline([figures.area(beta.round(3), "Beta", BLUE)], RATIO),
        half=True,
    )


def _pnl_by_side(portfolio: Portfolio, trips: pd.DataFrame) -> list[Block]:
    by_side = pnl_by_side(portfolio, trips)
    by_side = by_side.loc[by_side.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    names = figures.labels(by_side.index)
    traces = [
        figures.bars(by_side[side].round(2), names, side.capitalize(), colour, orientation="h")
        for side, (_, colour) in SIDES.items()
    ]
    layout = figures.category_rows(len(names)) | {"xaxis": figures.axis(figures.MONEY)}
    interest, totals = portfolio.pnl["interest"].sum(), by_side.sum()
    rows = [[symbol, *map(money, (*row, sum(row)))] for symbol, *row in by_side.itertuples()]
    if interest:
        rows.append(["Interest on cash", "", "", money(interest)])
    rows.append(["Account", *map(money, (*totals, totals.sum() + interest))])
    return [
        Block(
            "P&L by target and side",
            "The profit and loss (P&L) of long and short positions, with dividends and after fees"
            " and borrowing costs.",
            figures.chart(traces, shapes=[figures.rule(x=0)], **layout),
            half=True,
        ),
        Block(
            "Total P&L",
            "The last figure is the account's whole gain or loss.",
            Table(["", "Long", "Short", "Total"], rows),
            half=True,
        ),
    ]


def _round_trips(trips: pd.DataFrame, period: str) -> list[Block]:
    closed = trips[~trips["is_open"]]
    if closed.empty:
        return []
    closed = closed.assign(gain=closed["pnl"] / closed["size"])
    sides = {side: closed[closed["side"] == sign] for side, (sign, _) in SIDES.items()}
    columns = [_trip_figures(each, period) for each in (*sides.values(), closed)]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    table = Block(
        "Round trips",
        "A round trip lasts from opening a position to closing or reversing it. Returns are after"
        " costs.",
        Table(["", "Long", "Short", "All"], rows),
        half=True,
    )
    return [table] if len(closed) < LEAST_IN_HISTOGRAM else [_histogram(closed, sides), table]


def _histogram(closed: pd.DataFrame, sides: dict[str, pd.DataFrame]) -> Block:
    reach = max(closed["gain"].abs().quantile(0.99, interpolation="higher"), 1e-4)
    edges = np.linspace(-reach, reach, BINS + 1)
    traces = [
        figures.bars(
            figures.rounded((edges[1:] + edges[:-1]) / 2, 6),
            np.histogram(sides[side]["gain"].clip(-reach, reach), edges)[0],
            side.capitalize(),
            colour,
        )
        for side, (_, colour) in SIDES.items()
    ]
    layout = {"barmode": "stack", "bargap": 0.1, "shapes": [figures.rule(x=0)]}
    return Block(
        "Returns of round trips",
        "How many closed positions made each return. The outermost bars include all larger ones.",
        figures.chart(traces, xaxis=figures.axis(PERCENT), **layout),
        half=True,
    )


def _trip_figures(trips: pd.DataFrame, period: str) -> dict[str, str]:
    gain, pnl = trips["gain"], trips["pnl"]
    held = trips["closed"] - trips["opened"]
    lost = -pnl[pnl < 0].sum()
    return {
        "Closed": f"{len(trips):,}",
        "Win rate": percent((pnl > 0).mean()),
        "Average win": percent(gain[pnl > 0].mean(), 2),
        "Average loss": percent(gain[pnl < 0].mean(), 2),
        "Best": percent(gain.max(), 2),
        "Worst": percent(gain.min(), 2),
        "Profit factor": number(pnl[pnl > 0].sum() / lost if lost else None),
        f"{period.capitalize()}s held, on average": number(held.mean(), ",.1f"),
    }


def _latest_trades(portfolio: Portfolio) -> Block:
    trades = portfolio.history.trades
    rows = [
        [
            f"{trade.date:%Y-%m-%d}",
            trade.symbol,
            trade.fill,
            f"{trade.quantity:+,.2f}",
            number(trade.price, ",.2f" if trade.price >= 10 else ".5g"),
            money(trade.fee),
        ]
        for trade in trades[::-1][:TRADES_LISTED].itertuples()
    ]
    return Block(
        f"Trades: the latest {len(rows)} of {len(trades):,}"
        if len(rows) < len(trades)
        else plural(len(rows), "trade"),
        "`trader export RUN trades` prints them all. Later splits do not change these shares.",
        Table(["Date", "Symbol", "Fill", "Shares", "Price", "Fee"], rows, left=3),
        folded=True,
        export="trades",
    )
