"""Where a run's money was made and lost."""

import numpy as np
import pandas as pd

from models.forecaster import Floats
from trader.analysis.portfolio import DUST, Portfolio


def round_trips(portfolio: Portfolio) -> pd.DataFrame:
    """A row for each position, from its opening to its close or reversal, however it was resized.

    The columns are `target`, `side` (1 is long), the ledger's rows on which it was `opened` and
    `closed`, `is_open` (and so marked at the last close), its largest `size` at a fill, and its
    `pnl` after fees and borrow and with distributions. With interest, they make the account's.
    """
    trades, traded = portfolio.history.trades, portfolio.settings.traded
    target = pd.Index(traded).get_indexer(trades["symbol"])
    order = np.argsort(target, kind="stable")
    target, row = target[order], portfolio.pnl.index.get_indexer(trades["date"])[order]
    quantity, price, fee = (trades[name].to_numpy()[order] for name in ("quantity", "price", "fee"))
    after = pd.Series(quantity).groupby(target).cumsum().to_numpy()
    after = np.where(np.abs(after) > DUST * np.abs(quantity), after, 0.0)
    before = pd.Series(after).groupby(target).shift(fill_value=0.0).to_numpy()
    # A reversal closes one trip and opens the next, which share its fee by quantity.
    closes = (before != 0) & (after * before <= 0)
    opens = (after != 0) & (closes | (before == 0))
    trip, held = np.cumsum(opens) - 1, after != 0
    ended, added = (trip - opens)[closes], after - np.where(closes, 0, before)

    pnl, size, shares = np.zeros((3, opens.sum()))
    np.add.at(pnl, trip[held], -(added * price + fee * np.abs(added / quantity))[held])
    pnl[ended] += (before * price - fee * np.abs(before / quantity))[closes]
    np.maximum.at(size, trip[held], np.abs(after * price)[held])
    np.add.at(shares, trip[held], added[held])
    is_open, closed = np.ones(len(pnl), bool), np.full(len(pnl), len(portfolio.pnl) - 1)
    is_open[ended], closed[ended] = False, row[closes]
    target, opened, carried = target[opens], row[opens], _carry(portfolio).cumsum(axis=0)
    pnl += is_open * shares * portfolio.days.close[-1, portfolio.days.columns(traded)][target]
    pnl += carried[closed, target] - carried[opened, target]
    columns = {"target": target, "side": np.sign(after[opens]).astype(int), "opened": opened}
    return pd.DataFrame(columns | {"closed": closed, "is_open": is_open, "size": size, "pnl": pnl})


def pnl_by_side(portfolio: Portfolio, trips: pd.DataFrame) -> pd.DataFrame:
    """One row per traded symbol, with the columns `long` and `short`."""
    sums = np.zeros((len(portfolio.settings.traded), 2))
    np.add.at(sums, (trips["target"], (trips["side"] < 0).astype(int)), trips["pnl"])
    return pd.DataFrame(sums, portfolio.settings.traded, ["long", "short"])


def daily_pnl(portfolio: Portfolio) -> pd.DataFrame:
    """By date, what each traded symbol made, after fees and borrow and with distributions."""
    trades = portfolio.history.trades
    spent = portfolio.daily_sums((trades["quantity"] * trades["price"] + trades["fee"]).to_numpy())
    marked = portfolio.holdings - portfolio.holdings.shift(fill_value=0.0)
    return marked - spent + _carry(portfolio)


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
