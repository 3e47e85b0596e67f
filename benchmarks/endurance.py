"""A paper account under abuse and over years.

python -m benchmarks.endurance [catch_up] [kills] [memory]
"""

import argparse
import contextlib
import logging
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import trader
from tests.kills import kill_steps
from tests.markets import ALL_COSTS, simulate, trading_days, write_config

KILLS = 200
KILLS_AN_ACCOUNT = 10
DAYS = 1000
REPEATS = 5


def catch_up() -> None:
    """The time of a step over many days, beside the backtest of the same days, as warm calls."""
    for days, symbols in ((250, "AB"), (2500, "AB"), (2500, "ABCDEF")):
        frames = simulate(symbols=symbols, dates=trading_days(days + 300, "2010-01-04"))
        config = write_config(
            frames,
            schedule={"window": 250, "retrain_every": "month"},
            trading={"targets": "all", "start": frames["A"].index[300].date()},
            costs=ALL_COSTS,
        )
        seconds = {trader.backtest: [], trader.paper.step: []}
        for _ in range(REPEATS):
            for command, taken in seconds.items():
                with tempfile.TemporaryDirectory() as folder:
                    started = time.perf_counter()
                    command(config, db=Path(folder) / "trader.db")
                    taken.append(time.perf_counter() - started)
        backtest, step = map(min, seconds.values())
        print(
            f"{days:>5} days of {len(symbols)} targets: backtest {backtest:.3f} s,"
            f" catch-up {step:.3f} s, {step / backtest:.2f} times as long"
        )


def kills() -> None:
    """After each kill the account must be a whole prefix of its backtest, and verify."""
    killed = midway = seed = 0
    while killed < KILLS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            counts = kill_steps(KILLS_AN_ACCOUNT, seed)
        killed, midway, seed = killed + counts[0], midway + counts[1], seed + 1
    print(f"{killed} SIGKILLs, {midway} of them between a step's fits and its commit: all verified")


def memory() -> None:
    """The real service, on a clock that moves on whenever it has stored a day."""
    frames = simulate(DAYS + 51)
    config = write_config(frames, costs=ALL_COSTS)
    days = frames["A"].index[49:]
    trader.paper.step(config, as_of=days[0])
    evenings = (days[1:] + pd.Timedelta(hours=23)).tz_localize("UTC").to_pydatetime()
    stop, stored = threading.Event(), threading.Semaphore(0)
    options = {"stop": stop, "tick_seconds": 0.02}
    logger = logging.getLogger("trader")
    logger.setLevel(logging.INFO)
    logger.addFilter(lambda record: "next step at" in record.msg and stored.release())
    publish = trader.paper._publish
    with (
        patch("trader.core.clock.now", lambda: now),
        # Only every 50th page is written, to save time.
        patch("trader.paper._publish", lambda *page: day % 50 or publish(*page)),
    ):
        for day, now in enumerate(evenings):  # noqa: B007 (the patched clock reads it)
            if not day:
                threading.Thread(target=trader.paper.run, args=[config], kwargs=options).start()
            stored.acquire()
            if day % 50 == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20
                print(f"day {day:>5}: {resident:.0f} MB, {len(sys.modules)} modules", flush=True)
        stop.set()
    print("verified" if trader.paper.verify(config).ok else "DIFFERS FROM ITS BACKTEST")


def main() -> None:
    parts = {part.__name__: part for part in (catch_up, kills, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()


if __name__ == "__main__":
    main()
