"""The 36-order ARMA-GARCH grid on 500 days, side by side with R's fGarch.

Needs Rscript with fGarch on PATH (Debian: r-cran-fgarch); without it, only our side is run.

    python -m benchmarks.arma_garch [--quick]
"""

import argparse
import io
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arch.data import sp500
from threadpoolctl import threadpool_limits

from models.arma.garch import ArmaGarch
from models.forecaster import Floats

LAST_DAYS = ("2012-09-10", "2005-12-30", "2008-12-31", "2017-12-29")


def window(last_day: str) -> Floats:
    """500 S&P 500 log returns, rounded as in the source text."""
    closes = sp500.load()["Close"].round(2)
    return np.log(closes).diff().round(6)[:last_day].tail(500).to_numpy()


def fgarch_grid(returns: Floats) -> pd.DataFrame | None:
    """One row an order, or None where R or fGarch is absent."""
    rscript = shutil.which("Rscript")
    if (
        not rscript
        or subprocess.run([rscript, "-e", "library(fGarch)"], capture_output=True).returncode
    ):
        return None
    script, text = Path(__file__).with_suffix(".R"), "\n".join(map(str, returns))
    run = subprocess.run([rscript, script], input=text, capture_output=True, text=True, check=True)
    return pd.read_csv(io.StringIO(run.stdout), index_col=["p", "q"])


def compare(last_day: str) -> dict[str, object]:
    returns, model, timings = window(last_day), ArmaGarch(), []
    ours = model.fit(returns).candidates.set_index(["p", "q"])
    for _ in range(7):
        started = time.process_time()
        model.fit(returns)
        timings.append(time.process_time() - started)
    seconds = statistics.median(timings)
    row: dict[str, object] = {"window ends": last_day, "ours s": round(seconds, 3)}
    if (theirs := fgarch_grid(returns)) is None:
        return row | {"fGarch s": "not installed"}
    sound = theirs.query("converged == 1 and ar_root > 1 and ma_root > 1 and persistence < 1")
    gaps = ours.loglik[sound.index] - sound.loglik
    return row | {
        "fGarch s": round(theirs.seconds.sum(), 1),
        "times as fast": round(theirs.seconds.sum() / seconds),
        "sound fGarch fits": len(sound),
        "ours higher": (gaps > 0.01).sum(),
        "within 0.01": (gaps.abs() <= 0.01).sum(),
        "ours lower": (gaps < -0.01).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use the first window only")
    rows = [compare(day) for day in LAST_DAYS[: 1 if parser.parse_args().quick else None]]
    print("CPU seconds and log-likelihoods (targets: 100 times as fast; at most 10% lower)")
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
