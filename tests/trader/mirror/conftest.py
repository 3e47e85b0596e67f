from pathlib import Path

import pandas as pd
import pytest

import trader
from tests.fake_alpaca import FakeAlpaca
from tests.markets import simulate, write_config
from tests.trader.accounts.serving import service  # noqa: F401 (a fixture)

FIRST = 40


class Desk:
    """An account that trades A and BRK-B, its fake broker, and the day that both have reached."""

    def __init__(self, monkeypatch, days, frames=None, **sections):
        self.frames = frames or simulate(FIRST + days + 3, ["A", "BRK-B"], dividends=False)
        self.days = self.frames["A"].index.date
        self.config = write_config(self.frames, **{"trading": {"targets": "all"}} | sections)
        opens = pd.DataFrame(
            {name.replace("-", "."): bars["Open"] for name, bars in self.frames.items()}
        )
        self.broker = FakeAlpaca(opens).install(monkeypatch)
        self.row = FIRST - 1
        self.evening()

    def evening(self):
        """The next day closes, and the account steps."""
        self.row += 1
        self.broker.set_time(self.days[self.row], "17:00")
        trader.paper.step(self.config, as_of=self.days[self.row])

    def morning(self, time="09:35"):
        self.broker.set_time(self.days[self.row + 1], time)

    def sync(self):
        return trader.broker.sync(self.config)

    def targets(self):
        """Worked out from the account's positions and orders, not by the mirror."""
        account = trader.paper.status(self.config)
        wanted = account.positions.set_index("symbol")["shares"].to_dict()
        wanted |= account.orders.set_index("symbol")["position_after"].to_dict()
        return {name.replace("-", "."): int(count) for name, count in wanted.items() if int(count)}

    def until_a_reversal(self):
        """Mirror day after day, and stop on an evening when A's position must change sides."""
        while self.targets().get("A", 0) * self.broker.positions.get("A", 0) >= 0:
            self.sync()
            self.morning()
            self.sync()
            self.evening()


@pytest.fixture
def open_desk(monkeypatch):
    monkeypatch.setattr("trader.mirror.alpaca.BACK_OFF_SECONDS", (0, 0))
    monkeypatch.setattr("trader.mirror.syncing.SECONDS_BETWEEN_ROUNDS", 0)
    desks = []

    def opened(days=20, **options):
        desks.append(Desk(monkeypatch, days, **options))
        return desks[-1]

    yield opened
    for each in desks:
        each.broker.stop()
    assert not any(b"hunter2" in path.read_bytes() for path in Path().iterdir() if path.is_file())


@pytest.fixture
def desk(open_desk):
    linked = open_desk()
    trader.broker.link(linked.config)
    return linked
