"""The same work on each engine, in one run. It needs the extra `peers`.

python -m benchmarks.peers backtest   one backtest, on six funds and on six stocks
python -m benchmarks.peers sweep      100 cells, each with its own fits, on the funds
python -m benchmarks.peers check      both on a few years, only to see that the results agree
"""

import argparse
import importlib
import os
import sys
import tempfile
import timeit
import warnings

import pandas as pd

from benchmarks.measure import DATA, ETFS, measure
from benchmarks.rivals import GRID

ENGINES = {
    "run": ("vartrader", "backtrader", "backtesting", "pybroker"),
    "sweep": ("vartrader", "backtesting", "vectorbt"),
}
PANELS = {"etfs": ETFS, "stocks": ("JPM", "XOM", "JNJ", "PEP", "WMT", "GE")}
# The peers would also trade at the stale opens of earlier years.
FIRST_YEARS = {"etfs": "2002", "stocks": "2007"}
SMALL_GRID = {"lags": [1, 2], "window": [60, 120]}
# Two of the peers trade only whole shares.
LARGEST_GAP = 1e-4


def write_common_bars(folder: str, kind: str, first_year: str) -> int:
    """On shared dates and without the adjusted close, since the peers pay no dividends."""
    symbols = PANELS[kind]
    frames = [pd.read_csv(DATA / kind / f"{symbol}.csv", index_col="Date") for symbol in symbols]
    dates = pd.concat(frames, axis=1, join="inner").loc[first_year:].index
    for symbol, frame in zip(symbols, frames, strict=True):
        frame.loc[dates].drop(columns="Adj Close").to_csv(f"{folder}/{symbol}.csv")
    return len(dates)


def time_engine(engine: str, job: str, arguments: tuple, repeats: int):
    """The best seconds as a whole process and as a warm call, and the equity."""
    module = f"benchmarks.rivals.on_{engine}"
    work = getattr(importlib.import_module(module), job)
    equity = work(*arguments)
    script = f"from {module} import {job}; {job}(*{arguments!r})"
    processes = [measure(sys.executable, "-c", script).seconds for _ in range(repeats)]
    calls = timeit.repeat(lambda: work(*arguments), number=1, repeat=repeats)
    return min(processes, default=float("nan")), min(calls, default=float("nan")), equity


def compare(job: str, kind: str, first_year: str, repeats: int, *grid: dict) -> None:
    with tempfile.TemporaryDirectory() as folder:
        days = write_common_bars(folder, kind, first_year)
        arguments = (folder, PANELS[kind], *grid)
        results = {engine: time_engine(engine, job, arguments, repeats) for engine in ENGINES[job]}
    our_process, our_call, ours = results["vartrader"]
    cells = f", {len(ours)} cells" if grid else ""
    print(f"\nSix {kind}, {days:,} days{cells}, best of {repeats}")
    print("engine       process s  ratio   call s  ratio  equity gap")
    for engine, (process, call, equity) in results.items():
        gap = (equity.reindex(ours.index) / ours - 1).abs().max(skipna=False)
        print(
            f"{engine:<12}{process:>10.2f}{process / our_process:>7.1f}"
            f"{call:>9.3f}{call / our_call:>7.1f}{gap:>12.1e}"
            + ("" if gap < LARGEST_GAP else "  NOT THE SAME RESULT")
        )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", choices=["backtest", "sweep", "check"])
    work = parser.parse_args().work
    os.environ["TQDM_DISABLE"] = "1"  # Progress bars would slow backtesting.py down.
    warnings.filterwarnings("ignore", "Some trades remain open")
    if work == "backtest":
        for kind in PANELS:
            compare("run", kind, FIRST_YEARS[kind], 3)
    elif work == "sweep":
        compare("sweep", "etfs", FIRST_YEARS["etfs"], 1, GRID)
    else:
        compare("run", "etfs", "2021", 0)
        compare("sweep", "etfs", "2021", 0, SMALL_GRID)


if __name__ == "__main__":
    main()
