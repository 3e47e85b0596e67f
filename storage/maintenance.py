"""Backups, and removing what is no longer wanted."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import delete, exists, select

from storage.database import Database, Transaction
from storage.errors import StorageError
from storage.tables import cells, fits, panels, retrainings, runs


def backup(database: Database, destination: Path) -> None:
    """Write a checked, consistent copy, even while others write. It appears whole or not at all."""
    if destination.exists():
        raise StorageError(f"{destination} already exists. Name a new file for the backup.")
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".backup-") as folder:
        partial = Path(folder) / "copy.db"
        with database.session() as connection, closing(sqlite3.connect(partial)) as copy:
            source = connection.connection.driver_connection
            assert source is not None
            source.backup(copy)
            if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise StorageError(f"The database {database.path} is damaged. No copy was made.")
        partial.rename(destination)


def delete_run(transaction: Transaction, run_id: int) -> None:
    """Delete a run, with the cells and prices that nothing else uses. Its fits stay cached."""
    if parent := transaction.scalar(select(cells.c.run_id).where(cells.c.cell_id == run_id)):
        raise StorageError(f"Run {run_id} is a cell of run {parent}. Delete that run instead.")
    members = transaction.scalars(select(cells.c.cell_id).where(cells.c.run_id == run_id)).all()
    transaction.execute(delete(runs).where(runs.c.id == run_id))
    still_used = exists().where(cells.c.cell_id == runs.c.id)
    transaction.execute(delete(runs).where(runs.c.id.in_(members), ~still_used))
    transaction.execute(delete(panels).where(~exists().where(runs.c.panel_id == panels.c.id)))


def prune_fits(database: Database) -> int:
    """Delete the fits that no run uses, return their count, and give the space back."""
    with database.write() as transaction:
        unused = delete(fits).where(~exists().where(retrainings.c.fit_key == fits.c.key))
        count = transaction.execute(unused).rowcount
    with database.session() as connection:
        connection.exec_driver_sql("VACUUM")
    return count
