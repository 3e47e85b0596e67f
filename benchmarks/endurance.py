"""A paper account under abuse and over years.

python -m benchmarks.endurance [catch_up] [kills] [memory]
"""

import argparse
import contextlib
import gc
import subprocess
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import trader
from tests.kills import kill_steps
from tests.markets import ALL_COSTS, COMMAND, simulate, trading_days, write_config
from trader.accounts.isolation import in_own_process

KILLS = 200
KILLS_AN_ACCOUNT = 10
DAYS = 1000
DAYS_A_STEP = 25
IDLE_SECONDS = 2.0  # for the ticks between steps, which have nothing to do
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
    """The real service and its processes, on a clock that moves on whenever it has stored a step.

    A step and its page take seconds, so each step stores DAYS_A_STEP days.
    """
    frames = simulate(DAYS + 51)
    config = write_config(frames, costs=ALL_COSTS, model={"kind": "subset-var"})
    days = frames["A"].index[49:]
    opening = [COMMAND, "paper", "step", config, f"--as-of={days[0].date()}"]
    subprocess.run(opening, check=True, capture_output=True)
    evenings = (days[1:] + pd.Timedelta(hours=23)).tz_localize("UTC").to_pydatetime()
    stop, synced = threading.Event(), threading.Semaphore(0)
    options = {"stop": stop, "tick_seconds": 0.02, "jobs": 1}
    service = threading.Thread(target=trader.paper.run, args=[config], kwargs=options)

    def at_our_time(task, *limits):
        return in_own_process(partial(_at, now, task), *limits)

    gc.set_threshold(600_000)  # as the command does
    with (
        patch("trader.core.clock.now", lambda: now),
        patch("trader.accounts.service.in_own_process", at_our_time),
        patch("trader.mirror.hooks.sync", lambda *_: synced.release()),  # It follows each step.
    ):
        for day in range(0, DAYS + 1, DAYS_A_STEP):
            now = evenings[day]
            if not day:
                service.start()
            synced.acquire()
            time.sleep(IDLE_SECONDS)
            resident = int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20
            print(f"day {day:>5}: {resident:.1f} MB", flush=True)
        stop.set()
        service.join()
    verification = trader.paper.verify(config)
    print(f"{verification.days} days", "verified" if verification.ok else "DIFFER FROM A BACKTEST")


def _at(now, task):
    with patch("trader.core.clock.now", lambda: now):
        return task()


def main() -> None:
    parts = {part.__name__: part for part in (catch_up, kills, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()


if __name__ == "__main__":
    main()
