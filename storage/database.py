"""Opening the database, and its transactions."""

import functools
import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, cast

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, Engine, NullPool, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from storage.errors import StorageError, explain
from storage.tables import metadata

log = logging.getLogger("trader")

APPLICATION_ID = 0x56415254  # "VART"
SCHEMA_REVISION = "0003"
BUSY_SECONDS = 30.0

DEFAULT_DB = "trader.db"
DatabaseSource = str | os.PathLike[str] | None
Transaction = Connection


class Database:
    """One SQLite file, created or upgraded on opening. `None` keeps everything in memory.

    Use it from one thread at a time. Other processes may use the same file. With `read_only`, or
    in a read-only folder, the file is never changed: an older format is upgraded in a private copy.
    Without `upgrade` it stays in its format, and can only be copied.
    """

    def __init__(
        self,
        path: DatabaseSource,
        *,
        create: bool = True,
        read_only: bool = False,
        upgrade: bool = True,
    ) -> None:
        self.path = None if path is None else Path(path).absolute()
        if not create and not (self.path and self.path.exists()):
            raise StorageError(f"There is no database at {self.path}. Check --db.")
        self._create = create
        self._read_only = read_only or bool(self.path and _write_protected(self.path))
        self._private_copy: sqlite3.Connection | None = None
        self._snapshot: Connection | None = None
        self._pool = StaticPool(cast(Any, self._connect))
        try:
            revision = self._known_revision()
            if upgrade and revision != SCHEMA_REVISION:
                self._upgrade(revision)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. Any later use opens it again."""
        if self.path and self._snapshot is None and self._private_copy is None:
            self._pool.dispose()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A consistent snapshot, which blocks no writer. A nested read shares it."""
        if self._snapshot is not None:
            yield self._snapshot
            return
        with self.session() as connection:
            connection.exec_driver_sql("BEGIN")
            self._snapshot = connection
            try:
                yield connection
            finally:
                self._snapshot = None

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All or nothing. It locks at the start: a read that turns into a write cannot wait."""
        with self.session() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def session(self) -> Iterator[Connection]:
        """The connection outside any transaction, with SQLite's errors explained."""
        try:
            with Connection(_engine(), self._pool.connect()) as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            raise explain(getattr(error, "orig", error), self.path) from error

    def _connect(self) -> sqlite3.Connection:
        if self._private_copy:
            return self._private_copy
        address = self.path.as_uri() if self.path else ":memory:"
        if self.path and _sealed(self.path):
            address += "?immutable=1"
        elif self.path and not self._create:  # It may have been moved since it was looked for.
            address += "?mode=rw"
        connection = _open(address)
        connection.execute("PRAGMA foreign_keys = ON")
        # Unlike mode=ro, this lets the last reader remove the log that SQLite made for it.
        connection.execute(f"PRAGMA query_only = {self._read_only}")
        return connection

    def _known_revision(self) -> str | None:
        with self.read() as transaction:
            revision = _stored_revision(transaction, self.path)
        if revision and revision != SCHEMA_REVISION:
            from storage.migrations import check_known

            check_known(revision, self.path)
        return revision

    def _upgrade(self, revision: str | None) -> None:
        if self._read_only:
            self._move_to_private_copy()
        with self.session() as connection:
            _use_write_ahead_log(connection)
            _bring_up_to_date(connection, self.path)
            connection.exec_driver_sql(f"PRAGMA query_only = {self._read_only}")
        if revision and not self._read_only:
            log.warning(
                "Upgraded %s from format %s to %s. Older versions of vartrader cannot open it now.",
                *(self.path, revision, SCHEMA_REVISION),
            )

    def _move_to_private_copy(self) -> None:
        copy = _open("")  # A temporary file, which SQLite deletes on closing.
        self.copy_to(copy)
        self._pool.dispose()
        self._private_copy = copy

    def copy_to(self, copy: sqlite3.Connection) -> None:
        """Fill `copy` with a consistent snapshot, even while others write."""
        with self.session() as connection:
            source = connection.connection.driver_connection
            assert source is not None
            source.backup(copy)


@functools.cache
def _engine() -> Engine:
    """Every database shares it, so that each statement is compiled once in a process."""
    engine = create_engine(
        "sqlite://",
        poolclass=NullPool,
        json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
        json_deserializer=from_json,
    )
    engine.connect().close()  # It learns SQLite's abilities from its own first connection.
    return engine


def _open(address: str) -> sqlite3.Connection:
    return sqlite3.connect(
        address, timeout=BUSY_SECONDS, uri=True, isolation_level=None, check_same_thread=False
    )


def _stored_revision(transaction: Transaction, path: Path | None) -> str | None:
    """The file's format, or None if it is empty."""
    query = transaction.exec_driver_sql
    if query("PRAGMA application_id").scalar() == APPLICATION_ID:
        return str(query("SELECT version_num FROM alembic_version").scalar())
    if query("SELECT count(*) FROM sqlite_master").scalar():
        raise StorageError(
            f"{path} is not a vartrader database. It was left as it is;"
            " name another file with --db."
        )
    return None


def _bring_up_to_date(connection: Connection, path: Path | None) -> None:
    """Create the schema or apply every missing migration, in one transaction."""
    execute = connection.exec_driver_sql
    # With foreign keys on, rebuilding a table would cascade into deleting its children.
    execute("PRAGMA foreign_keys = OFF")
    execute("BEGIN IMMEDIATE")
    if _stored_revision(connection, path):  # Read again: another process may have been quicker.
        from storage.migrations import upgrade

        upgrade(connection)
    else:  # Without Alembic, whose import takes longer than a small backtest.
        metadata.create_all(connection, checkfirst=False)
        execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        execute("INSERT INTO alembic_version VALUES (?)", (SCHEMA_REVISION,))
        execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.commit()
    execute("PRAGMA foreign_keys = ON")


def _write_protected(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def _sealed(path: Path) -> bool:
    """Whether to tell SQLite that the file cannot change.

    It cannot make its log in a read-only folder, and beside a read-only file it leaves a
    read-only log, which blocks writing even after the file is unlocked.
    """
    return _write_protected(path) and not path.with_name(f"{path.name}-wal").exists()


def _use_write_ahead_log(connection: Connection) -> None:
    # This pragma fails at once, without waiting, if another process is creating the file too.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            return
        except DBAPIError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
