"""The same backtest on each engine, in one run: python -m benchmarks.peers (extra `peers`)."""

import importlib
import sys
import tempfile
import timeit

import pandas as pd

from benchmarks.measure import DATA, ETFS, measure

ENGINES = ("vartrader", "backtrader", "backtesting", "pybroker")
REPEATS = 3
PANELS = {"etfs": ETFS, "stocks": ("JPM", "XOM", "JNJ", "PEP", "WMT", "GE")}


def write_common_bars(folder: str, kind: str, symbols: tuple[str, ...]) -> int:
    """On shared dates and without the adjusted close, since the peers pay no dividends.

    From 2002 on, since they would also trade at the stale opens of earlier years.
    """
    frames = [pd.read_csv(DATA / kind / f"{symbol}.csv", index_col="Date") for symbol in symbols]
    dates = pd.concat(frames, axis=1, join="inner").loc["2002":].index
    for symbol, frame in zip(symbols, frames, strict=True):
        frame.loc[dates].drop(columns="Adj Close").to_csv(f"{folder}/{symbol}.csv")
    return len(dates)


def time_engine(
    engine: str, folder: str, symbols: tuple[str, ...]
) -> tuple[float, float, pd.Series]:
    """The best seconds as a whole process and as a warm call, and the equity."""
    module = f"benchmarks.rivals.on_{engine}"
    script = f"from {module} import run; run({folder!r}, {symbols!r})"
    process = min(measure(sys.executable, "-c", script).seconds for _ in range(REPEATS))
    run = importlib.import_module(module).run
    equity = run(folder, symbols)
    calls = timeit.repeat(lambda: run(folder, symbols), number=1, repeat=REPEATS)
    return process, min(calls), equity


def main() -> None:
    for kind, symbols in PANELS.items():
        with tempfile.TemporaryDirectory() as folder:
            days = write_common_bars(folder, kind, symbols)
            print(f"\nSix {kind}, {days:,} days, best of {REPEATS}")
            print("engine       process s  ratio   call s  ratio  equity gap")
            results = {engine: time_engine(engine, folder, symbols) for engine in ENGINES}
        our_process, our_call, ours = results["vartrader"]
        for engine, (process, call, equity) in results.items():
            gap = (equity.reindex(ours.index) / ours - 1).abs().max()
            print(
                f"{engine:<12}{process:>10.2f}{process / our_process:>7.1f}"
                f"{call:>9.3f}{call / our_call:>7.1f}{gap:>12.1e}"
            )


if __name__ == "__main__":
    main()
