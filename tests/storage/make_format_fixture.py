"""Writes a small database that uses every table and kind of model, for later versions to open.

Run once for each new format: python -m tests.storage.make_format_fixture
"""

import contextlib
import gzip
import sqlite3
import tempfile
from pathlib import Path

import trader
from storage.database import SCHEMA_REVISION
from tests.markets import ALL_COSTS, quick, simulate, write_config
from trader.config.registry import BUILT_IN


def fill_database():
    frames = simulate(140, lead=0.6)
    days = frames["A"].index.date
    for kind in BUILT_IN:
        model = {"kind": kind, "max_order": [1, 1]}
        trader.backtest(quick(model=model, schedule={"window": 120}), frames)
    trader.sweep(quick(), frames, vary={"schedule.window": [20, 30, 999]})
    trader.compare(quick(), frames, models=["var", "long"])
    for last in (110, 125):
        config = write_config(frames, trading={"start": days[100]}, costs=ALL_COSTS)
        trader.paper.step(config, as_of=days[last])
        trader.paper.pause(config)
        frames["B"].iloc[105, 0] *= 1.01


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
