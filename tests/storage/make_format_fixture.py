"""Writes a small database that uses every table and kind of model, for later versions to open.

Run once for each new format: python -m tests.storage.make_format_fixture
"""

import contextlib
import gzip
import sqlite3
import tempfile
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge

import trader
from storage.database import SCHEMA_REVISION
from tests.fake_alpaca import FakeAlpaca
from tests.markets import ALL_COSTS, quick, simulate, write_config, write_prices
from trader.config.registry import BUILT_IN


def fill_database():
    frames = simulate(140, lead=0.6, dividends=False)
    days = frames["A"].index.date
    for kind in BUILT_IN:
        model = {"kind": kind, "max_order": [1, 1]}
        trader.backtest(quick(model=model, schedule={"window": 120}), frames)
    trader.sweep(quick(), frames, vary={"schedule.window": [20, 30, 999]})
    trader.compare(quick(), frames, models=["var", "long"])
    trader.backtest(quick(), frames, model=Ridge())
    trader.holdout(trader.backtest(quick(trading={"holdout": days[100]}), frames), frames)
    trader.annotate(1, name="first", note="A note")
    fill_account(frames, days)


def fill_account(frames, days):
    """With a revision, a late dividend, a rewind, a broker's orders and a pause."""
    frames = {
        name: bars.drop(columns="Adj Close").assign(Dividends=0.0) for name, bars in frames.items()
    }
    early = {name: bars[:111] for name, bars in frames.items()}
    config = write_config(early, trading={"start": days[100]}, costs=ALL_COSTS)
    trader.paper.step(config)
    trader.paper.rewind(config, days[108])
    frames["B"].iloc[105, 0] *= 1.01
    frames["A"].loc[str(days[109]), "Dividends"] = 0.05
    write_prices(frames)
    trader.paper.step(config, as_of=days[120])
    with pytest.MonkeyPatch.context() as patch:
        broker = FakeAlpaca(frames["A"][["Open"]].set_axis(["A"], axis=1)).install(patch)
        broker.set_time(days[121], "10:00")
        trader.broker.link(config)
        trader.broker.sync(config)
        broker.stop()
    trader.paper.pause(config)
    trader.paper.step(config, as_of=days[125])


def main():
    fixture = Path(__file__).resolve().with_name("formats") / f"{SCHEMA_REVISION}.db.gz"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        fill_database()
        with contextlib.closing(sqlite3.connect("trader.db", isolation_level=None)) as connection:
            for table in ("runs", "terms"):  # The temporary folder's name means nothing later.
                connection.execute(
                    f"UPDATE {table} SET settings = replace(settings, ?, '')", [f"{Path.cwd()}/"]
                )
            connection.execute("VACUUM")
        fixture.parent.mkdir(exist_ok=True)
        fixture.write_bytes(gzip.compress(Path("trader.db").read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
