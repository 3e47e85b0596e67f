"""Times large reports and the dashboard's pages, on simulated prices.

python -m benchmarks.pages [FOLDER]

The runs take a few minutes to make. They are kept in FOLDER, if one is named, and used again.
"""

import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import chdir
from pathlib import Path

import numpy as np

import trader
from benchmarks.measure import measure
from tests.markets import COMMAND, quick, simulate, write_config

YEAR = 252
DATABASES = {
    "sixty.db": "60 targets, 19 years, the default model",
    "cells.db": "A sweep of 1,000 combinations, 19 years",
    "long.db": "3 targets of 6 series, 20 years, the default model",
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def make(db: str) -> None:
    if db == "sixty.db":
        prices = simulate(20 * YEAR, [f"S{number}" for number in range(60)])
        trader.backtest({"trading": {"targets": "all"}}, prices, db=db)
    elif db == "cells.db":
        bands, costs = np.arange(50) / 20_000, np.arange(20) / 2
        vary = {"positions.band": bands, "costs.slippage_bps": costs}
        config = quick(schedule={"window": 250, "retrain_every": "month"})
        trader.sweep(config, simulate(20 * YEAR), vary=vary, db=db)
        prices = simulate(6 * YEAR)  # These end in the past, as an account's days must.
        for number in range(5):
            start = {"start": prices["A"].index[-YEAR].date()}
            path = write_config(prices, name=f"account-{number}", trading=start)
            trader.paper.step(path, as_of=prices["A"].index[-1].date(), db=db)
    else:
        prices = simulate(21 * YEAR, "ABCDEF", lead=0.1)
        trader.backtest({"trading": {"targets": ["A", "B", "C"]}}, prices, db=db)


def main_run(db: str) -> int:
    return int(trader.runs(db=db)["run"].iloc[0])


def fetch(address: str) -> tuple[float, str]:
    started = time.perf_counter()
    text = DIRECT.open(address).read().decode()
    return time.perf_counter() - started, text


def time_page(db: str, path: str, title: str) -> None:
    """The first and second visit to a new server: the page, and then its later sections."""
    command = [COMMAND, "serve", "--port", "0", "--db", db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            site = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
            for visit in ("first", "second"):
                seconds, page = fetch(site + path)
                later = re.findall(r'<section id="[\w-]+" data-address="([^"]+)"', page)
                rest = sum(fetch(site + address)[0] for address in later)
                print(f"| {title}, {visit} visit | {seconds:.3f} | {seconds + rest:.3f} |")
        finally:
            server.terminate()


def main(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        for db in DATABASES:
            if not Path(db).exists():
                make(db)
        print("| `trader report` of | Seconds | MB written |\n|---|---|---|")
        for db, title in DATABASES.items():
            command = COMMAND, "report", main_run(db), "--db", db, "-o", "report.html"
            seconds = min(measure(*command).seconds for _ in range(2))
            print(f"| {title} | {seconds:.1f} | {Path('report.html').stat().st_size / 1e6:.1f} |")
        print("\n| Dashboard page | Seconds | With every section |\n|---|---|---|")
        time_page("cells.db", "/?cells=1", "Home, with 1,000 runs and 5 accounts")
        time_page("long.db", f"/runs/{main_run('long.db')}", "A 20-year run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).absolute())
