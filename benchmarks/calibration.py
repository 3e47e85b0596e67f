"""How often a sweep's verdict is right: python -m benchmarks.calibration [--sweeps N]."""

import argparse
from collections import Counter

import numpy as np
import pandas as pd

import trader

DAYS = 1500
REGIME = 150
WINDOWS = [20, 60, 120, 250, 500]
GRID = {"schedule.window": WINDOWS, "schedule.retrain_every": [20, 60]}


def prices(seed: int, lead: float) -> pd.DataFrame:
    """Fat-tailed returns of mean zero. A follows B's last move, with a sign that keeps flipping."""
    returns = np.random.default_rng(seed).standard_t(5, (DAYS, 2)) * 0.008
    sign = np.where(np.arange(1, DAYS) // REGIME % 2, -1, 1)
    returns[1:, 0] += lead * sign * returns[:-1, 1]
    dates = pd.bdate_range("2010-01-04", periods=DAYS)
    return pd.DataFrame(100 * np.cumprod(1 + returns, axis=0), dates, ["A", "B"])


def judge(count: int, lead: float, kind: str) -> None:
    config = {"model": {"kind": kind, "lags": 1}, "trading": {"fill": "same-close"}}
    findings, windows, rejections = Counter(), Counter(), 0
    for seed in range(count):
        sweep = trader.sweep(config, prices(seed, lead), vary=GRID, db=None, jobs=1)
        findings[sweep.summary["finding"]] += 1
        rejections += sweep.summary["spa_p_value"] < 0.05
        windows[sweep.best.varied["schedule.window"]] += 1
    print(
        f"{kind}, lead {lead}, {count} sweeps: an edge in {findings['edge'] / count:.1%},"
        f" SPA alone rejects in {rejections / count:.1%};"
        f" best window {dict(sorted(windows.items()))}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=200)
    count = parser.parse_args().sweeps
    print(f"{DAYS:,} days; a planted relation flips every {REGIME}")
    for kind in ("subset-var", "var"):
        judge(count, 0.0, kind)
    judge(max(count // 5, 1), 0.5, "subset-var")


if __name__ == "__main__":
    main()
