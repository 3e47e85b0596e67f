"""Days at a broker that fails in every way, with a process that keeps being killed."""

import os
import random
import signal
import warnings
from contextlib import suppress

import pytest

import trader
from storage.database import Database
from trader.mirror.alpaca import BrokerError
from trader.mirror.goal import Goal

FAULTS = ["after:504", "after:drop", "after:429", "500", "drop", "429"]


def killed_sync(desk, requests, answered):
    """Sync in a child process, and kill it at its nth request, or at its first order."""
    ready, go = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            os.read(ready, 1)
            desk.sync()
        finally:
            os._exit(0)
    countdown = iter(range(requests, -99, -1))

    def fault(method, _):
        if next(countdown) > 0 and method != "POST":
            return None
        os.kill(child, signal.SIGKILL)
        return "after:drop" if answered else "drop"

    desk.broker.fault = fault
    os.write(go, b"1")
    status = os.waitpid(child, 0)[1]
    os.close(ready)
    os.close(go)
    return os.WIFSIGNALED(status)


def survive(desk, days, most_kills):
    """Check every day, and return the kills made and the days that mended an earlier fault."""
    chance = random.Random(0)
    broker, kills, mended = desk.broker, 0, 0
    trader.broker.link(desk.config)

    def troubled_sync(refusing):
        nonlocal kills
        if kills < most_kills and chance.random() < 0.4:
            kills += killed_sync(desk, chance.randrange(12), chance.random() < 0.6)
        faults = FAULTS + ["403"] * 6 * refusing
        broker.fault = lambda method, _: (
            chance.choice(faults if method == "POST" else FAULTS)
            if chance.random() < (0.3 if method == "POST" else 0.05)
            else None
        )
        with suppress(BrokerError):
            desk.sync()
        broker.fault = lambda *_: None

    behind = False
    for _ in range(days):
        # A refusal or an unfilled rest is only made up the next day, which is then spared them.
        lasting = None if behind else chance.choice(["refusal", "rest", *[None] * 6])
        with Database("trader.db") as database:
            targets = Goal.of(database, "account").targets
        targets = {name.replace("-", "."): count for name, count in targets.items() if count}
        start, broker.fills_at_once = broker.held(), False
        troubled_sync(lasting == "refusal")
        desk.morning()
        broker.fill(chance.choice([0, 0.4, 1]))
        troubled_sync(lasting == "refusal")
        if lasting != "rest":
            desk.morning("11:00")
            broker.fill()
            broker.fills_at_once = True
            desk.sync()
        for name in ("A", "BRK.B"):  # A doubled order would overshoot.
            low, high = sorted([start.get(name, 0), targets.get(name, 0)])
            assert low <= broker.positions.get(name, 0) <= high
        assert lasting or broker.held() == targets
        mended += behind
        behind = broker.held() != targets
        desk.evening()
    assert not broker.posts  # No id that the broker had was even posted again.
    assert trader.paper.verify(desk.config).ok
    return kills, mended


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_no_order_is_doubled_and_positions_converge_after_every_fault(open_desk):
    """`benchmarks.mirror` does the same for a year, with 100 kills."""
    kills, mended = survive(open_desk(25), 25, 10)
    assert kills == 10
    assert mended
