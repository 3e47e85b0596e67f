"""Backtests and sweeps beside another installed version: python -m benchmarks.trading PYTHON.

PYTHON is the interpreter of the other version's environment. The model is the quickest, so that
trading takes its largest share of the time. Each figure is the best warm call, on one core.
"""

import json
import subprocess
import sys
import tempfile
import timeit

COSTS = {"costs": {"slippage_bps": 2}}
BANDS = {"positions.band": [step * 1e-4 for step in range(10)]}
# By name: the count of series and of targets, more settings, and what a sweep varies.
CASES = {
    "1 target": (6, 1, {}, None),
    "1 target, costs": (6, 1, COSTS, None),
    "2 targets, costs": (6, 2, COSTS, None),
    "6 targets, costs": (6, 6, COSTS, None),
    "40 targets, costs": (40, 40, COSTS, None),
    "neutral, costs": (6, 6, COSTS | {"positions": {"neutral": 2, "volatility": 0.05}}, None),
    "10 cells": (6, 1, {}, BANDS),
    "10 cells, costs": (6, 1, COSTS, BANDS),
}
DAYS = 5000
REPEATS = 3


def seconds(series: int, targets: int, settings: dict, vary: dict | None) -> float:
    import numpy as np
    import pandas as pd

    import trader

    rng, dates = np.random.default_rng(0), pd.bdate_range("2004-01-05", periods=DAYS)
    prices = {}
    for number in range(series):
        night, day = rng.normal(0, 0.004, DAYS), rng.normal(0, 0.009, DAYS)
        close = 50 * np.exp((night + day).cumsum())
        prices[f"S{number}"] = pd.DataFrame({"Open": close / np.exp(day), "Close": close}, dates)
    config = {"model": {"kind": "var", "lags": 1}, "trading": {"targets": [*prices][:targets]}}

    def call() -> None:
        with tempfile.TemporaryDirectory() as folder:
            options = {"db": f"{folder}/trader.db", "jobs": 1} | ({"vary": vary} if vary else {})
            (trader.sweep if vary else trader.backtest)(config | settings, prices, **options)

    return min(timeit.repeat(call, number=1, repeat=1 + REPEATS)[1:])


def measured(python: str, case: str) -> float:
    """-P keeps this checkout off the other interpreter's path."""
    return json.loads(subprocess.check_output([python, "-P", __file__, "--case", case]))


def main() -> None:
    if sys.argv[1:2] == ["--case"]:
        print(seconds(*CASES[sys.argv[2]]))
        return
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    print(f"{DAYS:,} days            other s   this s  ratio")
    for case in CASES:
        other, this = measured(sys.argv[1], case), measured(sys.executable, case)
        print(f"{case:<20}{other:>9.3f}{this:>9.3f}{this / other:>7.2f}")


if __name__ == "__main__":
    main()
