"""Counts both errors of the data screen: sound prices that it stops, and faults that it misses.

Run `python -m benchmarks.screening`. It needs `../shared/data`, and times nothing.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from tests.shared import SHARED
from trader.data.bars import as_arrays
from trader.data.files import read_price_file
from trader.data.files.bars import BAR_COLUMNS
from trader.data.screen import screen

TRIALS_A_SYMBOL = 6
BARS, ROW = 120, 100
PRICES = ["open", "high", "low", "close", "adj_close"]
LAYOUTS = {"all columns": BAR_COLUMNS, "no volume": PRICES, "closes": ["close"]}
SIMULATED_SERIES, SIMULATED_BARS = 300, 3000

Fault = Callable[[pd.DataFrame], None]


def scaled(columns: list[str], factor: float) -> Fault:
    def plant(bars: pd.DataFrame) -> None:
        bars.loc[bars.index[ROW], columns] *= factor

    return plant


def split(ratio: float, listed_at: int | None = None) -> Fault:
    def plant(bars: pd.DataFrame) -> None:
        bars.loc[bars.index[ROW:], PRICES] /= ratio
        bars.loc[bars.index[ROW:], "volume"] *= ratio
        if listed_at is not None:
            bars.loc[bars.index[ROW + listed_at], "split"] = ratio

    return plant


def false_dividend(share: float) -> Fault:
    def plant(bars: pd.DataFrame) -> None:
        bars.loc[bars.index[:ROW], "adj_close"] *= 1 - share

    return plant


PRICE_FAULTS = {
    "close 10 times too high": scaled(["close", "adj_close"], 10),
    "close 10% too high": scaled(["close", "adj_close"], 1.1),
    "whole bar 8% too high": scaled(PRICES, 1.08),
    "whole bar 30% too high": scaled(PRICES, 1.3),
    "unlisted 10:1 split": split(10),
    "unlisted 2:1 split": split(2),
    "unlisted 3:2 split": split(1.5),
    "unlisted 4:3 split": split(4 / 3),
    "unlisted 5:4 split": split(1.25),
}
# These lie in columns that a file of closes does not have.
EVENT_FAULTS = {
    "listed 2:1 split, not applied": split(2, 0),
    "listed 3:2 split, a row early": split(1.5, -1),
    "listed 1:10 split, a row late": split(0.1, 1),
    "Adj Close 10% too low": scaled(["adj_close"], 0.9),
    "Adj Close 2% too high": scaled(["adj_close"], 1.02),
    "false dividend of 10%": false_dividend(0.1),
    "negative dividend of 1%": false_dividend(-0.01),
}


def total_returns(bars: pd.DataFrame) -> np.ndarray:
    columns = as_arrays(bars)
    return (columns["close"] + columns["distribution"])[1:] / columns["close"][:-1]


def only(bars: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    kept = np.where(np.isin(BAR_COLUMNS, columns), bars.to_numpy(), np.nan)
    return pd.DataFrame(kept, bars.index, bars.columns)


def trials(clean: pd.DataFrame, faults: dict[str, Fault], layouts: list[str]) -> Iterator[tuple]:
    """Whether a backtest, and an account on the evening of each fault, repair or stop it."""
    truths = {name: total_returns(screen("", only(clean, LAYOUTS[name])).bars) for name in layouts}
    adjustment, day_before = clean["adj_close"] / clean["close"], clean.index[ROW - 1].date()
    for user, rows in (("backtest", BARS), ("account", ROW + 1)):
        # As a vendor serves it: the latest Adj Close is the close.
        served = clean.assign(adj_close=clean["adj_close"] / adjustment.iloc[rows - 1])
        for fault, plant in faults.items():
            plant(damaged := served.copy())
            for layout, truth in truths.items():
                result = screen("", only(damaged[:rows], LAYOUTS[layout]))
                suspects = [s for s in result.suspects if user == "account" or not s.strict_only]
                repaired = np.allclose(total_returns(result.bars), truth[: rows - 1], atol=1e-3)
                yield fault, layout, user, repaired or any(s.first >= day_before for s in suspects)


def shares_caught(samples: list[pd.DataFrame], faults: dict[str, Fault], layouts: list[str]) -> str:
    rows = [trial for clean in samples for trial in trials(clean, faults, layouts)]
    table = pd.DataFrame(rows, columns=["fault", "layout", "user", "caught"])
    shares = table.pivot_table("caught", "fault", ["user", "layout"], sort=False)
    return shares.to_string(float_format="{:.0%}".format)


def simulated_closes(volatility: float, rng: np.random.Generator) -> pd.DataFrame:
    """A column per series: GARCH(1, 1) with Student's t shocks of 4 degrees of freedom."""
    moves = rng.standard_t(4, (SIMULATED_BARS, SIMULATED_SERIES)) / np.sqrt(2)
    variance = np.ones(SIMULATED_SERIES)
    for day in moves:
        day *= np.sqrt(variance)
        variance = 0.02 + 0.08 * day**2 + 0.9 * variance
    days = pd.bdate_range("2005-01-03", periods=SIMULATED_BARS)
    return pd.DataFrame(100 * np.exp(volatility * moves.cumsum(axis=0)), days)


def print_false_alarms(symbols: list[pd.DataFrame]) -> None:
    print(f"{sum(map(len, symbols)):,} real bars of {len(symbols)} funds and stocks:")
    for layout, columns in LAYOUTS.items():
        suspects = [each for bars in symbols for each in screen("", only(bars, columns)).suspects]
        refused = sum(not each.strict_only for each in suspects)
        print(f"  {layout}: {refused} refused, {len(suspects)} held")
    print(f"{SIMULATED_SERIES} simulated series of {SIMULATED_BARS:,} closes:")
    for volatility in (0.01, 0.02, 0.03):
        closes = simulated_closes(volatility, np.random.default_rng(0))
        series = (closes[n].to_frame("close").reindex(columns=BAR_COLUMNS) for n in closes)
        found = [screen("", bars).suspects for bars in series]
        refused = np.mean([any(not each.strict_only for each in suspects) for suspects in found])
        print(f"  {volatility:.0%} daily volatility: {refused:.1%} refused")


def main() -> None:
    paths = [path for kind in ("etfs", "stocks") for path in (SHARED / "data" / kind).glob("*.csv")]
    symbols = [bars for path in sorted(paths) for bars in read_price_file(path).values()]
    print_false_alarms(symbols)
    rng = np.random.default_rng(0)
    samples = [
        bars[start : start + BARS]
        for bars in symbols
        for start in rng.integers(len(bars) - BARS, size=TRIALS_A_SYMBOL)
    ]
    print(f"Repaired or stopped, in {len(samples)} trials per fault:")
    print(shares_caught(samples, PRICE_FAULTS, list(LAYOUTS)))
    print(shares_caught(samples, EVENT_FAULTS, ["all columns"]))


if __name__ == "__main__":
    main()
