"""How often the verdict is right, at the default fill: python -m benchmarks.calibration.

Every case but the last two has no edge to find. The runs name no costs, so they are judged at 2 bp.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import trader
from storage.runs import DailyRows
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.analysis.verdict import VERDICT_PERIODS, judge

YEAR = 252
DAYS = 6 * YEAR + 30  # a window, and then five years
VOLATILITY = 0.012
DRIFT = 0.15 / YEAR
SYMBOLS_SEARCHED = 30
WINDOWS = {"schedule.window": [60, 120, 250]}
LEVERED = {"sides": "long", "weights": {"S0": 1.5}}

Config = dict[str, dict[str, object]]


def market(seed: int, *, days=DAYS, symbols=2, drift=0.0, lead=0.0) -> dict[str, pd.DataFrame]:
    """Bars with fat tails and clustered volatility, a tenth of whose variance is overnight.

    With a `lead`, S0 moves from open to close by that multiple of S1's last return.
    """
    rng = np.random.default_rng(seed)
    shocks = rng.standard_t(6, (days, 2, symbols)) / np.sqrt(1.5) * np.sqrt([[0.1], [0.9]])
    variance = np.ones(symbols)
    for day in shocks:
        day *= np.sqrt(variance)
        variance = 0.03 + 0.07 * day.sum(axis=0) ** 2 + 0.9 * variance
    night, session = (VOLATILITY * shocks + drift / 2).transpose(1, 0, 2)
    session[1:, 0] += lead * (night + session)[:-1, 1]
    closes = 100 * np.cumprod((1 + night) * (1 + session), axis=0)
    opens, dates = closes / (1 + session), pd.bdate_range("2010-01-04", periods=days)
    return {
        f"S{each}": pd.DataFrame({"Open": opens[:, each], "Close": closes[:, each]}, dates)
        for each in range(symbols)
    }


def backtest(config: Config, seed: int, **kind: float) -> str:
    return trader.backtest(config, market(seed, **kind), db=None, jobs=1).summary["finding"]


def sweep(config: Config, seed: int, positions: dict | None = None, **kind: float) -> str:
    config, prices = config | {"positions": positions or {}}, market(seed, **kind)
    return trader.sweep(config, prices, vary=WINDOWS, db=None, jobs=1).summary["finding"]


def search_of_symbols(config: Config, seed: int) -> str:
    """Backtest each symbol beside the next, and then sweep the winner."""
    prices = list(market(seed, days=3 * YEAR, symbols=SYMBOLS_SEARCHED + 1).items())
    pairs = [dict(prices[each : each + 2]) for each in range(SYMBOLS_SEARCHED)]
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "trader.db"
        sharpes = [trader.backtest(config, pair, db=db, jobs=1).metrics["sharpe"] for pair in pairs]
        winner = pairs[np.argmax([sharpe or 0 for sharpe in sharpes])]
        return trader.sweep(config, winner, vary=WINDOWS, db=db, jobs=1).summary["finding"]


def watched_account(config: Config, seed: int) -> str:
    """Judge a year of trading after every day, as an account is. An edge on any day counts."""
    result = trader.backtest(config, market(seed, days=2 * YEAR + 20), db=None, jobs=1)
    for day in result.pnl["date"][VERDICT_PERIODS:]:
        so_far = DailyRows(*(rows[rows["date"] <= day] for rows in result.history))
        account = Portfolio(result.settings, result.panel, so_far, [(None, result.settings)])
        if (finding := judge(summarize(account), trials=1)["finding"]) == "edge":
            break
    return finding


CASES: dict[str, Callable[[Config, int], str]] = {
    "noise": backtest,
    "noise-sweep": sweep,
    "drift": partial(sweep, drift=DRIFT),
    "long-only": partial(sweep, drift=DRIFT, positions={"sides": "long"}),
    "levered": partial(sweep, drift=DRIFT, positions=LEVERED),
    "30-symbols": search_of_symbols,
    "watched": watched_account,
    "lead": partial(backtest, lead=0.25),
    "lead-sweep": partial(sweep, lead=0.25),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--markets", type=int, default=100, help="simulated for each case")
    parser.add_argument("--model", default="subset-var")
    arguments = parser.parse_args()
    config: Config = {"model": {"kind": arguments.model}}
    for name in arguments.cases or CASES:
        findings = Counter(CASES[name](config, seed) for seed in range(arguments.markets))
        print(
            f"{name}: an edge in {findings.pop('edge', 0)} of {arguments.markets};"
            f" otherwise {dict(findings.most_common())}",
            flush=True,
        )


if __name__ == "__main__":
    main()
