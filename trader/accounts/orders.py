"""An account's positions and orders in today's real shares, whatever splits there have been."""

import numpy as np
import pandas as pd

from models.forecaster import Floats
from strategies.sizing import whole
from trader.accounts.account import Account
from trader.data.panel import Panel
from trader.text.numbers import money, percent, shares
from trader.text.terminal import Table

SIDES = ("flat", "long", "short")  # by sign


def positions_of(account: Account, last_day: Panel) -> pd.DataFrame:
    book, traded = account.book, account.settings.traded
    factor = last_day.split_factor[-1, last_day.columns(traded)]
    value = np.multiply(book.shares, book.marks)
    return pd.DataFrame(
        {
            "symbol": traded,
            "signal": book.signals,
            "shares": book.shares * factor,
            "price": book.marks / factor,
            "value": value,
            "weight": value / book.equity if book.equity > 0 else 0.0,
        }
    )


def orders_of(account: Account, last_day: Panel, *, whole_shares: bool = False) -> pd.DataFrame:
    """`quantity` is signed. Whole shares round positions, not orders, so errors never add up."""
    settings = account.settings
    positions = positions_of(account, last_day)
    factor = last_day.split_factor[-1, last_day.columns(settings.traded)]
    held = positions["shares"].to_numpy()
    wanted = np.array(account.book.pending, dtype=float) * factor
    if whole_shares:
        held, wanted = whole_positions(account, last_day)
    timetable = account.timetable
    at_open = settings.trading.fill == "next-open"
    fill_day = timetable.next_day(account.last_day)
    if at_open and settings.data.frequency != "as-given":  # A week's bar opens on its first day.
        fill_day = timetable.next_session(account.last_day)
    orders = pd.DataFrame(
        {
            "date": fill_day,
            "symbol": positions["symbol"],
            "side": np.where(wanted > held, "buy", "sell"),
            "quantity": wanted - held,
            "type": "market-on-open" if at_open else "market-on-close",
            "position_after": wanted,
            "last_close": positions["price"],
        }
    )
    orders = orders[(orders["quantity"].abs() > 0) & (not account.finished)].reset_index(drop=True)
    return orders.astype({"quantity": int, "position_after": int}) if whole_shares else orders


def whole_positions(account: Account, last_day: Panel) -> tuple[Floats, Floats]:
    """By traded symbol, in whole real shares: what is held now, and once the orders have filled."""
    book = account.book
    factors = last_day.split_factor[-1, last_day.columns(account.settings.traded)]
    now = np.array(book.shares)
    pending = np.array(book.pending, dtype=float)
    both = np.array([now, np.where(np.isnan(pending), now, pending)])
    held, wanted = np.round(np.vectorize(whole)(both, factors) * factors)
    return held, wanted


def split_ratios(panel: Panel) -> Floats:
    """(days, symbols): the new shares for one old on the day of a split, and NaN on other days."""
    ratios = panel.split_factor / np.vstack([panel.split_factor[:1], panel.split_factor[:-1]])
    return np.where(np.abs(ratios - 1) > 1e-4, ratios, np.nan)


def position_table(positions: pd.DataFrame) -> Table:
    rows = [
        [
            row.symbol,
            SIDES[int(np.sign(row.shares))],
            SIDES[row.signal],
            shares(row.shares),
            money(row.price),
            money(row.value),
            percent(row.weight),
        ]
        for row in positions.itertuples()
    ]
    header = ["Symbol", "Held", "Next signal", "Shares", "Price", "Value", "Weight"]
    return Table(header, rows, "Positions", 3)


def order_table(orders: pd.DataFrame) -> Table:
    rows = [
        [row.symbol, row.side, row.type, shares(abs(row.quantity)), shares(row.position_after)]
        for row in orders.itertuples()
    ]
    title = f"Orders for {orders['date'].iloc[0]}"
    return Table(["Symbol", "Side", "Type", "Shares", "Position after"], rows, title, 3)
