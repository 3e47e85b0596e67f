"""A year of the broker mirror, under faults and 100 kills: python -m benchmarks.mirror."""

import contextlib
import tempfile

import pytest

from tests.trader.mirror.conftest import Desk
from tests.trader.mirror.test_endurance import survive

DAYS, KILLS = 252, 100


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("trader.mirror.alpaca.BACK_OFF_SECONDS", (0, 0))
        patch.setattr("trader.mirror.syncing.SECONDS_BETWEEN_ROUNDS", 0)
        desk = Desk(patch, DAYS)
        kills, mended = survive(desk, DAYS, KILLS)
        desk.broker.stop()
    print(
        f"{DAYS} days, {len(desk.broker.orders)} orders and {kills} kills: no order was doubled."
        f" On {mended} days the broker ended off target, and was on it the next."
    )


if __name__ == "__main__":
    main()
