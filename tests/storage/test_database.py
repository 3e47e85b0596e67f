import gzip
import os
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import trader
from storage.database import SCHEMA_REVISION, Database
from storage.errors import StorageError
from storage.migrations import alembic_config
from storage.panels import add_panel, read_panel
from storage.runs import get_run
from storage.tables import metadata
from tests.markets import quick, simulate, write_config

FORMATS = sorted(Path(__file__).with_name("formats").glob("*.db.gz"))
FORMAT = "SELECT version_num FROM alembic_version"


def query(statement, path="trader.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("fixture", [None, *FORMATS], ids=lambda path: path and path.name)
def test_a_new_or_migrated_database_has_the_declared_schema(fixture):
    if fixture:
        Path("trader.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    assert ScriptDirectory.from_config(alembic_config()).get_current_head() == SCHEMA_REVISION
    with Database("trader.db") as database, database.read() as transaction:
        assert compare_metadata(MigrationContext.configure(transaction), metadata) == []
        assert transaction.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
    assert query("PRAGMA journal_mode") == [("wal",)]


def test_the_only_bytes_stored_are_a_backtests_prices_as_an_arrow_file():
    config = write_config(simulate())
    trader.backtest(config)
    trader.paper.step(config)
    cells = (
        cell for name in metadata.tables for row in query(f"SELECT * FROM {name}") for cell in row
    )
    assert [cell[:6] for cell in cells if isinstance(cell, bytes)] == [b"ARROW1"]


def test_damaged_packed_prices_are_a_clear_error(cli):
    trader.backtest(quick(), simulate(60))
    query("UPDATE panels SET packed = substr(packed, 1, 999)")
    assert "prices are damaged" in cli("export", 1, "prices", code=2).err


@pytest.mark.parametrize("since", [date.min, date(2018, 3, 1)])
def test_prices_read_back_the_same_whether_packed_or_stored_as_rows(since):
    panel = trader.backtest(quick(), simulate(60), db=None).panel
    with Database(None).write() as transaction:
        packed, rows = (
            read_panel(transaction, add_panel(transaction, panel.stored(), digest), since).rows
            for digest in (panel.digest, None)
        )
    assert len(rows) == 2 * (panel.dates.date >= since).sum()
    pd.testing.assert_frame_equal(packed, rows, check_exact=True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("date,close\n" * 99), "not a vartrader database"),
        (lambda path: (path.unlink(), query("CREATE TABLE runs (x)")), "not a vartrader database"),
        (lambda _: query("UPDATE alembic_version SET version_num = '9999'"), "newer vartrader"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
    ],
)
def test_a_foreign_newer_or_truncated_file_is_refused_and_left_alone(cli, spoil, message):
    config, path = write_config(simulate()), Path("trader.db")
    trader.backtest(config)
    spoil(path)
    before = path.read_bytes()
    for command in (["backtest", config], ["runs"], ["show", 1], ["db", "backup"]):
        assert message in cli(*command, code=2).err
    assert path.read_bytes() == before


def test_a_database_in_a_read_only_folder_is_read_but_not_written(cli, monkeypatch):
    config = write_config(simulate())
    trader.backtest(config)
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)  # Root may write anywhere.
    assert "Sharpe" in cli("show", 1).out
    assert "is read-only" in cli("backtest", config, code=2).err


def test_an_older_format_is_read_without_changing_a_file_that_must_not_change(cli, monkeypatch):
    released = gzip.decompress(FORMATS[0].read_bytes())
    Path("trader.db").write_bytes(released)
    with Database("trader.db", read_only=True) as database:
        with database.read() as transaction:
            assert get_run(transaction, "account").label is None
        with pytest.raises(StorageError, match="read-only"), database.write() as transaction:
            transaction.exec_driver_sql("DELETE FROM events")
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)
    assert "Sharpe" in cli("show", 1).out
    assert Path("trader.db").read_bytes() == released
    assert list(Path().iterdir()) == [Path("trader.db")]


@pytest.mark.parametrize("accident", ["crash", "damage", "loss"])
def test_a_backup_is_restored_whatever_the_database_left_behind(cli, accident):
    metrics = trader.backtest(quick(), simulate()).metrics
    cli("db", "backup", "copy.db")
    with Database("trader.db") as _keeps_the_log_open:
        trader.backtest(quick(), simulate(seed=1))
        left = {path: path.read_bytes() for path in Path().glob("trader.db*")}
        assert "locked by another program" in cli("db", "restore", "copy.db", code=2).err
    for path, content in left.items():
        path.write_bytes(content)
    if accident == "damage":
        Path("trader.db").write_text("junk" * 999)
    elif accident == "loss":
        Path("trader.db").unlink()
    cli("db", "restore", "copy.db")
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert query("PRAGMA journal_mode") == [("wal",)]
    assert trader.runs()["run"].tolist() == [1]
    assert trader.load(1).metrics == metrics
    if accident == "crash":
        assert len(trader.runs(db=next(Path().glob("trader-replaced-*.db")))) == 2


def test_a_bad_backup_is_refused_and_the_database_stays(cli):
    trader.backtest(quick(), simulate())
    before = Path("trader.db").read_bytes()
    backups = {"junk.db": b"junk" * 999, "half.db": before[: len(before) // 2], "empty.db": b""}
    for name, content in backups.items():
        Path(name).write_bytes(content)
    for name in (*backups, "missing.db", "trader.db"):
        assert name in cli("db", "restore", name, code=2).err
    assert Path("trader.db").read_bytes() == before


def test_reading_commands_create_no_database(cli):
    assert "No runs" in cli("runs").out
    assert "There is no database" in cli("show", 1, code=2).err
    assert "folder exists" in cli("backtest", "--db", "missing/trader.db", code=2).err
    assert not list(Path().iterdir())


def test_a_backup_holds_what_is_still_in_the_log_and_overwrites_nothing(cli):
    with Database("trader.db") as _keeps_the_log_open:
        metrics = trader.backtest(quick(), simulate()).metrics
        cli("db", "backup", "copy.db")
    assert trader.load(1, db="copy.db").metrics == metrics
    assert "already exists" in cli("db", "backup", "copy.db", code=2).err


def test_backup_and_restore_keep_an_older_format_and_an_upgrade_is_announced(cli, caplog):
    Path("trader.db").write_bytes(gzip.decompress(FORMATS[0].read_bytes()))
    cli("db", "backup", "copy.db")
    assert query(FORMAT) == query(FORMAT, "copy.db") == [("0001",)]
    trader.load(1), trader.load(1)
    assert caplog.text.count(f"from format 0001 to {SCHEMA_REVISION}") == 1
    cli("db", "restore", "copy.db")
    assert query(FORMAT) == [("0001",)]


def test_deleting_and_pruning_keep_what_other_runs_use(cli):
    config = write_config(simulate())
    narrow, wide = (
        trader.sweep(config, vary={"schedule.window": values}) for values in ([30], [30, 25])
    )
    trader.paper.step(config)
    assert "is a part of" in cli("db", "delete", narrow.cell(0).run, code=2).err
    assert "is open" in cli("db", "delete", wide.run, "account", code=2).err
    assert "Deleted 2 runs" in cli("db", "delete", wide.run).out
    assert "Deleted 16 unused fits" in cli("db", "prune").out
    assert len(trader.load(narrow.run).table("models")) == 16 * 6
    cli("paper", "close", config)
    cli("db", "delete", narrow.run, "account")
    cli("db", "prune")
    assert {name for name in metadata.tables if query(f"SELECT 1 FROM {name}")} <= {"trials"}
    with pytest.raises(StorageError, match="no run or account 2"):
        trader.load(2)
    assert trader.backtest(config).run == 6


def test_there_is_a_fixture_of_the_current_format():
    assert FORMATS[-1].name == f"{SCHEMA_REVISION}.db.gz"


@pytest.mark.parametrize("fixture", FORMATS, ids=lambda path: path.name)
def test_a_database_of_each_released_format_opens_whole(cli, fixture):
    """Made by `tests/storage/make_format_fixture.py`. Never remake one that has been released."""
    Path("trader.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    counts = {
        name: query(f"SELECT count(*) FROM {name}")[0][0]
        for (name,) in query("SELECT name FROM sqlite_master WHERE type = 'table'")
    }
    stored = trader.runs(cells=True)
    assert all(counts.values())
    assert all(
        query(f"SELECT count(*) FROM {name}")[0][0] == count for name, count in counts.items()
    )
    assert set(stored["kind"]) == {"backtest", "cell", "sweep", "comparison", "paper"}
    for run in stored["run"]:
        result = trader.load(run)
        cli("show", run)
        assert all(result.table(name) is not None for name in result.exports)
        if result.row.kind == "backtest":
            assert result.pnl["equity"].iloc[-1] == pytest.approx(
                1e5 * (1 + result.metrics["total_return"])
            )
            assert result.models["coefficient"].notna().any()
    assert trader.paper.verify({"name": "account"}).ok
