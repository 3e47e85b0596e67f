"""Where a run's money was made and lost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis.portfolio import DUST, Portfolio


@dataclass
class RoundTrip:
    """A position from its opening to its close or reversal, however often it was resized."""

    target: int
    side: int  # 1 long, -1 short
    opened: int  # rows of the ledger
    closed: int
    is_open: bool = True  # and so marked at the last close
    size: float = 0.0  # its largest value at a fill
    pnl: float = 0.0  # after fees and borrow, with distributions


def round_trips(portfolio: Portfolio) -> pd.DataFrame:
    """One row a RoundTrip. Their P&L and the interest on cash add up to the account's P&L."""
    trades, traded = portfolio.history.trades, portfolio.settings.traded
    trades = trades.assign(row=portfolio.pnl.index.get_indexer(trades["date"]))
    closes = portfolio.days.close[-1, portfolio.days.columns(traded)]
    trips = pd.DataFrame(
        [
            vars(trip)
            for target, symbol in enumerate(traded)
            for trip in _trips_of(
                target, trades[trades["symbol"] == symbol], len(portfolio.pnl) - 1, closes[target]
            )
        ],
        columns=list(RoundTrip.__annotations__),
    ).astype(RoundTrip.__annotations__)
    carried = _carry(portfolio).cumsum(axis=0)
    trips["pnl"] += carried[trips["closed"], trips["target"]]
    trips["pnl"] -= carried[trips["opened"], trips["target"]]
    return trips


def pnl_by_side(portfolio: Portfolio, trips: pd.DataFrame) -> pd.DataFrame:
    """A row a traded symbol, with the columns `long` and `short`."""
    sums = np.zeros((len(portfolio.settings.traded), 2))
    np.add.at(sums, (trips["target"], (trips["side"] < 0).astype(int)), trips["pnl"])
    return pd.DataFrame(sums, portfolio.settings.traded, ["long", "short"])


def daily_pnl(portfolio: Portfolio) -> pd.DataFrame:
    """By date, what each traded symbol made, after fees and borrow and with distributions."""
    trades = portfolio.history.trades
    spent = portfolio.daily_sums((trades["quantity"] * trades["price"] + trades["fee"]).to_numpy())
    marked = portfolio.holdings - portfolio.holdings.shift(fill_value=0.0)
    return marked - spent + _carry(portfolio)


def _trips_of(target: int, trades: pd.DataFrame, last_row: int, mark: float) -> list[RoundTrip]:
    """A reversal closes one trip and opens the next, which share its fee by quantity."""
    trips: list[RoundTrip] = []
    held = 0.0
    columns = (trades[name].tolist() for name in ("row", "quantity", "price", "fee"))
    for row, quantity, price, fee in zip(*columns, strict=True):
        after = held + quantity if abs(held + quantity) > DUST * abs(held) else 0.0
        if held and after * held <= 0:
            trips[-1].pnl += held * price - fee * abs(held / quantity)
            trips[-1].closed, trips[-1].is_open = row, False
            held = 0.0
        if after:
            if not held:
                trips.append(RoundTrip(target, 1 if after > 0 else -1, row, last_row))
            share = abs((after - held) / quantity) if not held else 1.0
            trips[-1].pnl -= (after - held) * price + fee * share
            trips[-1].size = max(trips[-1].size, abs(after * price))
        held = after
    if held:
        trips[-1].pnl += held * mark
    return trips


def _carry(portfolio: Portfolio) -> Floats:
    """(days, targets): distributions less borrow, on what was held at the close before."""
    paid = portfolio.days.distribution[:, portfolio.days.columns(portfolio.settings.traded)]
    shorted = (-portfolio.holdings).clip(lower=0).shift(fill_value=0.0)
    borrow = shorted.div(shorted.sum(axis=1), axis=0).fillna(0).mul(portfolio.pnl["borrow"], axis=0)
    carry: Floats = (portfolio.shares.shift(fill_value=0.0) * paid - borrow).to_numpy(copy=True)
    if (late := portfolio.corrections) is not None:
        rows = portfolio.pnl.index.searchsorted(pd.DatetimeIndex(late["ex_date"]))
        columns = pd.Index(portfolio.settings.traded).get_indexer(late["symbol"])
        np.add.at(carry, (rows, columns), late["amount"].to_numpy(dtype=float))
    return carry
