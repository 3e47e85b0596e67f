"""A vendor whose nightly files have accidents, and the account that reads them."""

import numpy as np
import pandas as pd

import trader
from tests.markets import simulate, trading_days, write_config

DAYS = trading_days(320)
FIRST = 45
PRICES = ["Open", "High", "Low", "Close"]


class Vendor:
    """It lists dividends, and restates all history for a split, as Yahoo does."""

    def __init__(self, days=100, symbols="AB", seed=0, splits=None):
        self.splits = splits or {}  # by symbol: the row, and the new shares for one old
        self.truth = {}
        for symbol, frame in simulate(days, symbols, seed, lead=0.3).items():
            factor = frame["Adj Close"] / frame["Close"]
            paid = (frame["Close"].shift() * (1 - factor.shift() / factor)).round(4).fillna(0)
            ends = frame[["Open", "Close"]]
            self.truth[symbol] = ends.assign(
                High=ends.max(axis=1) * 1.002, Low=ends.min(axis=1) * 0.998, Dividends=paid
            )

    def account(self, path="account.toml", **sections):
        trading = {"start": DAYS[FIRST].date(), **sections.pop("trading", {})}
        return write_config(self.truth, path, trading=trading, **sections)

    def file(self, symbol, row):
        """What a faultless vendor serves on the evening of `row`."""
        frame = self.truth[symbol][: row + 1].copy()
        split_row, ratio = self.splits.get(symbol, (np.inf, 1))
        return frame / ratio if row >= split_row else frame

    def publish(self, row, **accidents):
        """Each accident, by symbol, turns that evening's frame into another."""
        for symbol in self.truth:
            self.file(symbol, row).pipe(accidents.get(symbol, pd.DataFrame)).to_csv(f"{symbol}.csv")

    def evening(self, row, config="account.toml", **accidents):
        self.publish(row, **accidents)
        return trader.paper.step(config, as_of=DAYS[row])

    def clean(self, row, config="account.toml"):
        """The account that faultless files would have made by `row`, in a database of its own."""
        self.publish(row)
        trader.paper.step(config, as_of=DAYS[row], db="clean.db")
        return trader.load(config.removesuffix(".toml"), db="clean.db")


def times(factor, rows=slice(-1, None), columns=PRICES):
    def accident(frame):
        frame.loc[frame.index[rows], columns] *= factor
        return frame

    return accident


def dividend(row, amount):
    def accident(frame):
        frame.loc[DAYS[row], "Dividends"] = amount
        return frame

    return accident


def both(first, second):
    return lambda frame: second(first(frame))


def assert_same_money(account, clean):
    assert account.signals["signal"].tolist() == clean.signals["signal"].tolist()
    pd.testing.assert_frame_equal(account.pnl, clean.pnl, rtol=1e-9)
