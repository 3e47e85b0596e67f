"""Simulated prices, as vendors give them, and configs that use them."""

import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

from trader.data.exchanges import sessions

COMMAND = str(Path(sysconfig.get_path("scripts")) / "trader")
ALL_COSTS = {
    "commission_bps": 1.5,
    "slippage_bps": 2.0,
    "per_order": 1.0,
    "borrow_rate": 0.03,
    "cash_rate": 0.02,
}
PRICES = ["Open", "Close", "Adj Close"]


def trading_days(count, start="2018-01-02", exchange="XNYS"):
    first = pd.Timestamp(start)
    return sessions(exchange, first, first + pd.Timedelta(days=2 * count + 20))[:count].rename(
        "Date"
    )


def simulate(days=200, symbols="AB", seed=0, lead=0.0, dates=None, dividends=True):
    """Bars by symbol. The first one's move from open to close follows the second's last return."""
    rng = np.random.default_rng(seed)
    dates = trading_days(days) if dates is None else dates
    overnight = rng.normal(0, 0.003, (len(dates), len(symbols)))
    intraday = rng.normal(0, 0.01, overnight.shape)
    if lead:
        intraday[1:, 0] += lead * (overnight + intraday)[:-1, 1]
    frames = {}
    for column, symbol in enumerate(symbols):
        paid = np.zeros(len(dates))
        if dividends:
            paid[17 + column :: 63] = 0.008
        close = (
            50
            * (1 + column)
            * np.cumprod((1 + overnight[:, column] - paid) * (1 + intraday[:, column]))
        )
        later = np.append(np.cumprod((1 - paid)[::-1])[::-1][1:], 1)
        frames[symbol] = pd.DataFrame(
            {"Open": close / (1 + intraday[:, column]), "Close": close, "Adj Close": close * later},
            dates,
        )
    return frames


def with_ranges(frames, seed=0):
    """The same bars with highs, lows and volumes."""
    rng = np.random.default_rng(seed)
    return {
        symbol: frame.assign(
            High=frame[["Open", "Close"]].max(axis=1) * rng.uniform(1, 1.01, len(frame)),
            Low=frame[["Open", "Close"]].min(axis=1) * rng.uniform(0.99, 1, len(frame)),
            Volume=rng.integers(10**5, 10**6, len(frame)).astype(float),
        )
        for symbol, frame in frames.items()
    }


def monthly_series(first, last, seed=0):
    """An economic statistic, dated by the first day of the month that it describes."""
    dates = pd.date_range(first, last, freq="MS", name="Date")
    return pd.Series(np.random.default_rng(seed).normal(2, 1, len(dates)).round(2), dates)


def as_published(frame, day, split_day=None, split=2.0, list_dividends=False):
    """The file as Yahoo would serve it on `day`: rescaled for all so far, in single precision.

    `frame` is on the basis from before the split.
    """
    known = frame.loc[:day].copy()
    known["Adj Close"] *= known["Close"].iloc[-1] / known["Adj Close"].iloc[-1]
    if list_dividends:
        factor = known["Adj Close"] / known["Close"]
        known["Dividends"] = (
            (known["Close"].shift() * (1 - factor.shift() / factor)).round(4).fillna(0)
        )
    if split_day is not None and pd.Timestamp(day) >= split_day:
        known /= split
    return known.astype("float32").astype(float)


def write_prices(frames, folder="."):
    for symbol, frame in frames.items():
        frame.to_csv(Path(folder) / f"{symbol}.csv")


def quick(**sections):
    """Settings that fit in microseconds, with `sections` merged in."""
    base = {"model": {"kind": "var", "lags": 1}, "schedule": {"window": 30, "retrain_every": 10}}
    for name, table in sections.items():
        base[name] = base.get(name, {}) | table if isinstance(table, dict) else table
    return base


def write_config(frames, path="account.toml", **sections):
    """Write the prices, and a quick config that reads them."""
    write_prices(frames, Path(path).parent)
    data = {"files": [f"{symbol}.csv" for symbol in frames], **sections.pop("data", {})}
    Path(path).write_text(tomli_w.dumps(quick(data=data, **sections)), encoding="utf-8")
    return str(path)
