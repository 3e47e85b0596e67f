"""The same work on each engine, in one run. It needs the extra `peers`.

python -m benchmarks.peers backtest   one backtest, on six funds and on six stocks
python -m benchmarks.peers sweep      100 cells, each with its own fits, on the funds
python -m benchmarks.peers check      both on a few years, only to see that the results agree
"""

import argparse
import importlib
import math
import os
import sys
import tempfile
import timeit
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import pandas as pd
import tomli_w

from benchmarks.measure import DATA, ETFS, measure
from benchmarks.rivals import GRID, on_vartrader
from tests.markets import COMMAND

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


def command_line(folder: str, symbols: tuple[str, ...]) -> list[str]:
    """Our backtest as the `trader` command runs it, into a new database."""
    config = Path(folder, "config.toml")
    config.write_text(tomli_w.dumps(on_vartrader.config(folder, symbols)), encoding="utf-8")
    return [COMMAND, "backtest", str(config), f"--db={tempfile.mkdtemp(dir=folder)}/trader.db"]


def compare(job: str, kind: str, first_year: str, repeats: int, *grid: dict) -> None:
    """The engines take turns, so that a slow spell of the machine falls on all of them."""
    modules = {engine: f"benchmarks.rivals.on_{engine}" for engine in ENGINES[job]}
    works = {engine: getattr(importlib.import_module(modules[engine]), job) for engine in modules}
    scripts, calls, commands = defaultdict(list), defaultdict(list), []
    with tempfile.TemporaryDirectory() as folder:
        days = write_common_bars(folder, kind, first_year)
        arguments = (folder, PANELS[kind], *grid)
        equities = {engine: work(*arguments) for engine, work in works.items()}
        for _ in range(repeats):
            for engine, work in works.items():
                script = f"from {modules[engine]} import {job}; {job}(*{arguments!r})"
                scripts[engine].append(measure(sys.executable, "-c", script).seconds)
                calls[engine].append(timeit.timeit(partial(work, *arguments), number=1))
            if not grid:
                commands.append(measure(*command_line(*arguments)).seconds)
    best, ours = partial(min, default=math.nan), equities["vartrader"]
    cells = f", {len(ours)} cells" if grid else ""
    print(f"\nSix {kind}, {days:,} days{cells}, best of {repeats}")
    print("engine       script s  ratio   call s  ratio  equity gap")
    for engine, equity in equities.items():
        script, call = best(scripts[engine]), best(calls[engine])
        gap = (equity.reindex(ours.index) / ours - 1).abs().max(skipna=False)
        print(
            f"{engine:<12}{script:>9.2f}{script / best(scripts['vartrader']):>7.1f}"
            f"{call:>9.3f}{call / best(calls['vartrader']):>7.1f}{gap:>12.1e}"
            + ("" if gap < LARGEST_GAP else "  NOT THE SAME RESULT")
        )
    if commands:
        ratios = (f"{name} {min(scripts[name]) / min(commands):.1f}" for name in scripts)
        print(f"The command takes {min(commands):.2f} s. Scripts' ratios: {', '.join(ratios)}.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("work", choices=["backtest", "sweep", "check"])
    work = parser.parse_args().work
    os.environ["TQDM_DISABLE"] = "1"  # Progress bars would slow backtesting.py down.
    warnings.filterwarnings("ignore", "Some trades remain open")
    if work == "backtest":
        for kind in PANELS:
            compare("run", kind, FIRST_YEARS[kind], 5)
    elif work == "sweep":
        compare("sweep", "etfs", FIRST_YEARS["etfs"], 1, GRID)
    else:
        compare("run", "etfs", "2021", 0)
        compare("sweep", "etfs", "2021", 0, SMALL_GRID)


if __name__ == "__main__":
    main()
