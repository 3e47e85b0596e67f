"""Backups, and removing what is no longer wanted."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import delete, exists, select

from storage.database import Database, Transaction
from storage.errors import StorageError, explain
from storage.tables import cells, fits, panels, retrainings, runs, terms

# SQLite keeps a database's latest transactions in these files beside it.
LOG_ENDINGS = ("-wal", "-shm")


def backup(source: Path, destination: Path) -> None:
    """Write a checked, consistent copy, even while others write. It appears whole or not at all.

    Neither file is upgraded, so a backup made before a first use still opens in the older version.
    """
    if any(path.exists() for path in _with_logs(destination)):
        raise StorageError(f"{destination} already exists. Name a new file for the backup.")
    with _checked_copy(source, destination.parent) as copy:
        copy.rename(destination)


def restore(source: Path, path: Path, replaced: Path) -> bool:
    """Put the backup `source` at `path`. Return whether a database was moved to `replaced`.

    The old database's log goes with it: left in place, SQLite would apply it to the backup.
    """
    path = path.resolve()
    if not source.is_file():
        raise StorageError(f"There is no backup at {source}.")
    if path.exists() and path.samefile(source):
        raise StorageError(f"{source} is the database itself. Name a backup of it.")
    if not source.stat().st_size:
        raise StorageError(f"The backup {source} is empty. Nothing was changed.")
    if any(each.exists() for each in _with_logs(replaced)):
        raise StorageError(f"{replaced} already exists. Try again in a second.")
    with _checked_copy(source, path.parent) as copy:
        _refuse_if_in_use(path)
        moves = zip(_with_logs(path), _with_logs(replaced), strict=True)
        moved = [old.rename(new) for old, new in moves if old.exists()]
        copy.rename(path)
    return bool(moved)


@contextmanager
def _checked_copy(source: Path, folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".copy-") as scratch:
        path = Path(scratch) / "copy.db"
        with (
            Database(source, create=False, read_only=True, upgrade=False) as database,
            closing(sqlite3.connect(path)) as copy,
        ):
            database.copy_to(copy)
            try:
                whole = copy.execute("PRAGMA quick_check").fetchone() == ("ok",)
                copy.execute("PRAGMA journal_mode = WAL")
            except sqlite3.DatabaseError:
                whole = False
        if not whole:
            raise StorageError(f"The database {database.path} is damaged. No copy was made.")
        yield path


def _refuse_if_in_use(path: Path) -> None:
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:  # Any other failure is the damage being mended.
        if "BUSY" in error.sqlite_errorname:
            raise explain(error, path) from None


def _with_logs(path: Path) -> list[Path]:
    return [path.with_name(path.name + ending) for ending in ("", *LOG_ENDINGS)]


def delete_run(transaction: Transaction, run_id: int) -> int:
    """Delete a run, with the cells and prices that nothing else uses. Its fits stay cached.

    Return the count of runs deleted, cells included.
    """
    if parent := transaction.scalar(select(cells.c.run_id).where(cells.c.cell_id == run_id)):
        raise StorageError(f"Run {run_id} is a part of run {parent}. Delete that run instead.")
    members = transaction.scalars(select(cells.c.cell_id).where(cells.c.run_id == run_id)).all()
    count = transaction.execute(delete(runs).where(runs.c.id == run_id)).rowcount
    still_used = exists().where(cells.c.cell_id == runs.c.id)
    count += transaction.execute(delete(runs).where(runs.c.id.in_(members), ~still_used)).rowcount
    unused = (~exists().where(user.c.panel_id == panels.c.id) for user in (runs, terms))
    transaction.execute(delete(panels).where(*unused))
    return count


def prune_fits(database: Database) -> int:
    """Delete the fits that no run uses, return their count, and give the space back."""
    with database.write() as transaction:
        unused = delete(fits).where(~exists().where(retrainings.c.fit_key == fits.c.key))
        count = transaction.execute(unused).rowcount
    with database.session() as connection:
        connection.exec_driver_sql("VACUUM")
    return count
