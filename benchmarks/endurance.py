"""A paper account under abuse and over years: python -m benchmarks.endurance [kills] [memory]."""

import argparse
import contextlib
import logging
import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import trader
from tests.kills import kill_steps
from tests.markets import ALL_COSTS, simulate, write_config

KILLS = 200
KILLS_AN_ACCOUNT = 10
DAYS = 1000


def kills() -> None:
    """After each kill the account must be a whole prefix of its backtest, and verify."""
    killed = midway = seed = 0
    while killed < KILLS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            counts = kill_steps(KILLS_AN_ACCOUNT, seed)
        killed, midway, seed = killed + counts[0], midway + counts[1], seed + 1
    print(f"{killed} SIGKILLs, {midway} of them between a step's first and last day: all verified")


def memory() -> None:
    """The real service, on a clock that moves on whenever it has stored a day."""
    frames = simulate(DAYS + 50)
    config = write_config(frames, costs=ALL_COSTS)
    evenings = (frames["A"].index[49:] + pd.Timedelta(hours=23)).tz_localize("UTC").to_pydatetime()
    stop, stored = threading.Event(), threading.Semaphore(0)
    options = {"stop": stop, "tick_seconds": 0.01}
    logger = logging.getLogger("trader")
    logger.setLevel(logging.INFO)
    logger.addFilter(lambda record: "next step at" in record.msg and stored.release())
    # The page is written below instead, every 20th day, to save time.
    with (
        patch("trader.core.clock.now", lambda: now),
        patch("trader.paper._publish", lambda *_: None),
    ):
        for day, now in enumerate(evenings):  # noqa: B007 (the patched clock reads it)
            if not day:
                threading.Thread(target=trader.paper.run, args=[config], kwargs=options).start()
            stored.acquire()
            if day % 20 == 0:
                trader.report("account", "account.html")
            if day % 200 == 0:
                resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20
                print(f"day {day:>5}: {resident:.0f} MB", flush=True)
        stop.set()
    print("verified" if trader.paper.verify(config).ok else "DIFFERS FROM ITS BACKTEST")


def main() -> None:
    parts = {part.__name__: part for part in (kills, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()


if __name__ == "__main__":
    main()
