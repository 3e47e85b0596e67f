"""Records what release 0.1.0 stored and printed, for later versions to be held to.

python -m tests.trader.accounts.make_released_fixture PATH/TO/RELEASED/trader
"""

import contextlib
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.markets import ALL_COSTS, simulate, write_config

FIXTURE = Path(__file__).resolve().with_name("released.zip")
TABLES = ("signals", "trades", "pnl", "models", "prices")
EXPORTS = {
    "1": TABLES,
    "4": ("cells",),
    "opens": (*TABLES, "orders", "events"),
    "closes": (*TABLES, "orders", "events"),
}


def record(command):
    def run(*arguments):
        return subprocess.run([command, *arguments], check=True, capture_output=True).stdout

    frames = simulate(120, lead=0.6)
    days = frames["A"].index.date
    for name, fill in (("opens", "next-open"), ("closes", "next-close")):
        write_config(
            frames,
            f"{name}.toml",
            model={"kind": "subset-var"},
            schedule={"window": 60},
            trading={"start": days[80], "fill": fill},
            costs=ALL_COSTS,
        )
    run("backtest", "opens.toml")
    run("sweep", "opens.toml", "--vary", "schedule.window=50,55")
    for name in ("opens", "closes"):
        run("paper", "step", f"{name}.toml", "--as-of", str(days[95]))
    for stored, tables in EXPORTS.items():
        for table in tables:
            Path(f"{stored}-{table}.out").write_bytes(run("export", stored, table))
    with contextlib.closing(sqlite3.connect("trader.db", isolation_level=None)) as connection:
        for table in ("runs", "terms"):  # The temporary folder's name means nothing later.
            connection.execute(
                f"UPDATE {table} SET settings = replace(settings, ?, '')", [f"{Path.cwd()}/"]
            )
        connection.execute("VACUUM INTO 'released.db'")
    run("paper", "step", "opens.toml")
    for table in ("signals", "trades", "pnl"):
        Path(f"later-{table}.out").write_bytes(run("export", "opens", table))


def main():
    command = str(Path(sys.argv[1]).absolute())
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        record(command)
        with zipfile.ZipFile(FIXTURE, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write("released.db", "trader.db")
            for path in sorted(Path().iterdir()):
                if path.suffix in (".csv", ".toml", ".out"):
                    archive.write(path)


if __name__ == "__main__":
    main()
