"""Counts what the data screen does with real prices, clean and with one fault planted.

Run `python -m benchmarks.screening`. It needs `../shared/data`, and times nothing.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from tests.shared import SHARED
from trader.data.files import read_price_file
from trader.data.screen import screen

TRIALS_A_SYMBOL = 6
BARS, ROW = 120, 100
PRICES = ["open", "high", "low", "close", "adj_close"]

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


FAULTS = {
    "listed 2:1 split, not applied": split(2, 0),
    "listed 3:2 split, a row early": split(1.5, -1),
    "listed 1:10 split, a row late": split(0.1, 1),
    "Adj Close 10% too low": scaled(["adj_close"], 0.9),
    "Adj Close 2% too high": scaled(["adj_close"], 1.02),
    "close 10 times too high": scaled(["close", "adj_close"], 10),
    "close 10% too high": scaled(["close", "adj_close"], 1.1),
    "whole bar 30% too high": scaled(PRICES, 1.3),
    "unlisted 10:1 split": split(10),
    "unlisted 2:1 split": split(2),
    "unlisted 3:2 split": split(1.5),
    "unlisted 5:4 split": split(1.25),
    "false dividend of 10%": false_dividend(0.1),
    "negative dividend of 1%": false_dividend(-0.01),
}


def total_returns(bars: pd.DataFrame) -> pd.Series:
    return ((bars["close"] + bars["distribution"]) / bars["close"].shift()).iloc[1:]


def outcomes(clean: pd.DataFrame, fault: Fault) -> list[str]:
    """What a backtest of all the bars does, and an account on the evening of the fault."""
    truth, found = total_returns(screen("", clean).bars), []
    for rows, strict in ((BARS, False), (ROW + 1, True)):
        # As a vendor serves it: the latest Adj Close is the close.
        adjustment = clean["adj_close"] / clean["close"]
        damaged = clean.assign(adj_close=clean["adj_close"] / adjustment.iloc[rows - 1])
        fault(damaged)
        result = screen("", damaged[:rows])
        suspects = [each for each in result.suspects if strict or not each.strict_only]
        right = np.allclose(total_returns(result.bars), truth[: rows - 1], atol=1e-3)
        stopped = any(each.first >= clean.index[ROW - 1].date() for each in suspects)
        verdict = "stopped" if stopped else "repaired" if right else "missed"
        found.append(f"{'account' if strict else 'backtest'} {verdict}")
    return found


def main() -> None:
    paths = [path for kind in ("etfs", "stocks") for path in (SHARED / "data" / kind).glob("*.csv")]
    symbols = [bars for path in sorted(paths) for bars in read_price_file(path).values()]
    suspects = [each for bars in symbols for each in screen("", bars).suspects]
    print(
        f"{sum(map(len, symbols)):,} real bars of {len(symbols)} funds and stocks:"
        f" {sum(not each.strict_only for each in suspects)} refused, {len(suspects)} held."
    )
    rng = np.random.default_rng(0)
    samples = [
        bars[start : start + BARS]
        for bars in symbols
        for start in rng.integers(len(bars) - BARS, size=TRIALS_A_SYMBOL)
    ]
    counts = {
        name: Counter(outcome for clean in samples for outcome in outcomes(clean, fault))
        for name, fault in FAULTS.items()
    }
    shares = pd.DataFrame(counts).T.fillna(0).sort_index(axis=1) / len(samples)
    print(f"{len(samples)} trials a fault:\n{shares.to_string(float_format='{:.1%}'.format)}")


if __name__ == "__main__":
    main()
