"""Kills paper steps at random moments. The tests run a few rounds, and a benchmark many."""

import signal
import subprocess
import time

import numpy as np
import pandas as pd

import trader
from tests.markets import ALL_COSTS, COMMAND, simulate, write_config

FIRST_DAY, DAYS_A_ROUND = 45, 25


def kill_steps(rounds, seed=0):
    """In the current folder. Return how many steps were killed, and how many while at work."""
    rng = np.random.default_rng(seed)
    frames = simulate(FIRST_DAY + DAYS_A_ROUND * (rounds + 1), seed=seed)
    days = frames["A"].index
    config = write_config(
        frames, trading={"targets": "all", "start": days[FIRST_DAY].date()}, costs=ALL_COSTS
    )
    expected = trader.backtest(config, db=None)
    killed = midway = stored = 0
    for _ in range(rounds):
        as_of = days[FIRST_DAY + stored + DAYS_A_ROUND - 1].date()
        command = [COMMAND, "paper", "step", config, "--as-of", str(as_of)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as step:
            # Most of a step is imports, so most kills wait for its first message.
            if working := rng.random() < 0.8:
                step.stderr.readline()
                time.sleep(rng.uniform(0, 0.3))
            else:
                time.sleep(rng.uniform(0, 1.5))
            step.kill()
        killed += step.returncode == -signal.SIGKILL
        before, stored = stored, _check_prefix(config, expected)
        assert stored - before in (0, DAYS_A_ROUND)
        midway += working and stored == before
    trader.paper.step(config)
    assert _check_prefix(config, expected) == len(expected.pnl)
    return killed, midway


def _check_prefix(config, expected):
    """The account holds whole days only, each once, and they are the backtest's."""
    if trader.runs().empty:
        return 0
    paper = trader.load("account")
    for name in ("signals", "trades", "pnl"):
        rows = expected.table(name)
        rows = rows[rows["date"] <= paper.pnl["date"].iloc[-1]]
        pd.testing.assert_frame_equal(paper.table(name)[rows.columns], rows, check_exact=True)
    assert trader.paper.verify(config).ok
    return len(paper.pnl)
