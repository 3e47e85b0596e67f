"""Time the price reader against plain pandas.read_csv: python -m benchmarks.reading [--quick]."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from trader.data.files import read_price_file

TARGET_RATIO = 2


def write_layouts(folder: Path, symbols: int, days: int) -> dict[str, list[Path]]:
    """Write the same random bars as a file per symbol, one wide file and one long file."""
    random = np.random.default_rng(0)
    dates = pd.Index(pd.bdate_range("1995-01-02", periods=days).strftime("%Y-%m-%d"), name="Date")
    scales = {"Open": 1.001, "High": 1.01, "Low": 0.99, "Close": 1, "Adj Close": 0.9}
    frames = {}
    for number in range(symbols):
        closes = 100 * np.exp(random.normal(0, 0.01, days).cumsum())
        bars = pd.DataFrame({name: closes * scale for name, scale in scales.items()}, dates)
        frames[f"S{number}"] = bars.round(6).assign(Volume=random.integers(10**7, size=days))
        frames[f"S{number}"].to_csv(folder / f"S{number}.csv")
    pd.DataFrame({name: bars["Close"] for name, bars in frames.items()}).to_csv(folder / "wide.csv")
    pd.concat(frames, names=["Symbol"]).to_csv(folder / "long.csv")
    return {
        "a file per symbol": [folder / f"{name}.csv" for name in frames],
        "wide, closes": [folder / "wide.csv"],
        "long": [folder / "long.csv"],
    }


def seconds(read: Callable[[Path], object], paths: list[Path]) -> float:
    start = time.perf_counter()
    results = [read(path) for path in paths]
    elapsed = time.perf_counter() - start
    del results
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="40 symbols instead of 500")
    symbols = 40 if parser.parse_args().quick else 500
    print(f"{symbols} symbols x 30 years, best of 3; target ratio {TARGET_RATIO}")
    print(f"{'layout':<18}{'MB':>6}{'pandas s':>10}{'trader s':>10}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for layout, paths in write_layouts(Path(folder), symbols, 30 * 252).items():
            runs = [
                (seconds(pd.read_csv, paths), seconds(read_price_file, paths)) for _ in range(3)
            ]
            peer, ours = np.min(runs, axis=0)
            megabytes = sum(path.stat().st_size for path in paths) / 1e6
            print(f"{layout:<18}{megabytes:>6.0f}{peer:>10.2f}{ours:>10.2f}{ours / peer:>7.2f}")


if __name__ == "__main__":
    main()
