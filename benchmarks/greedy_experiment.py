"""Does choosing the ARMA-GARCH order by in-sample return forecast better than choosing by AIC?

Refits the 36 orders on each day's last 500 S&P 500 log returns, from 1950 to 2012-09-10.

    python -m benchmarks.greedy_experiment [--quick] [--progress FILE]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from models.arma.garch import ArmaGarch, OrderCriterion
from tests.shared import SHARED

WINDOW = 500
CRITERIA: tuple[OrderCriterion, ...] = ("aic", "greedy", "bic")
COLUMNS = ["date", *(f"{name}_{part}" for name in CRITERIA for part in ("p", "q", "forecast"))]


def sp500_log_returns() -> pd.Series:
    """As the source text has them: closes in cents, and log returns to six places."""
    closes = pd.read_csv(SHARED / "data/indices/GSPC.csv", index_col="Date")["Close"]
    return np.log(closes["1950":].round(2)).diff().dropna().round(6)


def forecast_days(returns: pd.Series, days: pd.Index, progress: Path) -> pd.DataFrame:
    """Each criterion's order and forecast for these days. Days in `progress` are not refitted."""
    progress.touch()
    done = pd.read_csv(progress, names=COLUMNS).date
    with progress.open("a", buffering=1) as lines:
        for day in days.difference(done):
            fit = ArmaGarch().fit(returns[:day].iloc[-WINDOW - 1 : -1])
            winners = [fit.winner(name) for name in CRITERIA]
            print(day, *(f"{w.p},{w.q},{w.forecast!r}" for w in winners), sep=",", file=lines)
    return pd.read_csv(progress, names=COLUMNS, index_col="date").loc[days]


def report(returns: pd.Series, table: pd.DataFrame) -> None:
    positions = {name: np.where(table[f"{name}_forecast"] < 0, -1, 1) for name in CRITERIA}
    differ = positions["aic"] != positions["greedy"]
    aic, greedy = (int((positions[name] * returns > 0)[differ].sum()) for name in CRITERIA[:2])
    print(f"{len(table):,} days, {table.index[0]} to {table.index[-1]}")
    print(f"AIC and greedy disagree on {differ.sum():,} days, {differ.mean():.2%} (text: 12.59%)")
    print(f"Right on those days: AIC {aic:,}, greedy {greedy:,} (text: 957 and 962)")
    print(f"Two-sided sign test: p = {binomtest(aic, aic + greedy).pvalue:.2f}\n")

    moved = returns != 0
    hits = pd.DataFrame({name: positions[name] * returns > 0 for name in CRITERIA})
    hits = hits.assign(always_long=returns > 0)[moved]
    print("Close-to-close hit rate, %")
    by_decade = hits.groupby(hits.index.str[:3] + "0s").mean()
    print((100 * pd.concat([by_decade, hits.mean().to_frame("all").T])).round(1).to_string())
    sizes = {name: (table[f"{name}_p"] + table[f"{name}_q"]).mean() for name in CRITERIA}
    print("\nMean p + q:", ", ".join(f"{name} {size:.1f}" for name, size in sizes.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="refit every 200th day only")
    parser.add_argument("--progress", type=Path, help="keep finished days here, and resume from it")
    options = parser.parse_args()
    returns = sp500_log_returns()[:"2012-09-10"]
    days = returns.index[WINDOW :: 200 if options.quick else 1]
    with tempfile.TemporaryDirectory() as scratch:
        table = forecast_days(returns, days, options.progress or Path(scratch, "days.csv"))
    report(returns[days], table)


if __name__ == "__main__":
    main()
