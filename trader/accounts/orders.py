"""An account's positions and orders in today's real shares, whatever splits there have been."""

import numpy as np
import pandas as pd

from trader.accounts.account import Account
from trader.accounts.timetable import Timetable
from trader.data.panel import Panel
from trader.text.numbers import money, number, percent
from trader.text.terminal import Table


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
        held, wanted = np.trunc(held), np.trunc(wanted)
    orders = pd.DataFrame(
        {
            "date": Timetable(settings, account.run.summary["exchange"]).next_day(account.last_day),
            "symbol": positions["symbol"],
            "side": np.where(wanted > held, "buy", "sell"),
            "quantity": wanted - held,
            "type": "market-on-open" if settings.trading.fill == "next-open" else "market-on-close",
            "position_after": wanted,
            "last_close": positions["price"],
        }
    )
    orders = orders[(orders["quantity"].abs() > 0) & (not account.finished)].reset_index(drop=True)
    return orders.astype({"quantity": int, "position_after": int}) if whole_shares else orders


def position_table(positions: pd.DataFrame) -> Table:
    rows = [
        [
            row.symbol,
            ("flat", "long", "short")[row.signal],
            _shares(row.shares),
            money(row.price),
            money(row.value),
            percent(row.weight),
        ]
        for row in positions.itertuples()
    ]
    return Table(["Symbol", "Signal", "Shares", "Price", "Value", "Weight"], rows, "Positions", 2)


def order_table(orders: pd.DataFrame) -> Table:
    rows = [
        [row.symbol, row.side, row.type, _shares(abs(row.quantity)), _shares(row.position_after)]
        for row in orders.itertuples()
    ]
    title = f"Orders for {orders['date'].iloc[0]}"
    return Table(["Symbol", "Side", "Type", "Shares", "Position after"], rows, title, 3)


def _shares(count: float) -> str:
    return number(count, ",.4f").rstrip("0").rstrip(".")
