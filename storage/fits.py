"""The cache of fitted models."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from storage.database import Database, Transaction
from storage.errors import StorageError
from storage.tables import fits

KEYS_A_QUERY = 200


class StoredFit(NamedTuple):
    """A model as JSON `data`, or the `error` that kept it from being fitted."""

    key: str
    kind: str
    version: int
    data: str | None
    error: str | None
    seconds: float
    libraries: str


def add_fits(transaction: Transaction, new: Sequence[StoredFit]) -> None:
    """Another process may have stored the same fit meanwhile; the first stays."""
    transaction.execute(insert(fits).on_conflict_do_nothing(), [fit._asdict() for fit in new])


def stored_keys(transaction: Transaction, keys: Sequence[str]) -> set[str]:
    found: set[str] = set()
    for batch in _batches(keys):
        found.update(transaction.scalars(select(fits.c.key).where(fits.c.key.in_(batch))))
    return found


def read_fits(database: Database, keys: Sequence[str]) -> Iterator[StoredFit]:
    """The fit of each key, in order, holding only a few in memory."""
    for batch in _batches(keys):
        with database.read() as transaction:
            rows = transaction.execute(select(fits).where(fits.c.key.in_(batch)))
            found = {row.key: StoredFit(*row) for row in rows}
        if len(found) < len(set(batch)):
            raise StorageError("Cached fits were pruned while this was running. Run it again.")
        yield from (found[key] for key in batch)


def _batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[first : first + KEYS_A_QUERY] for first in range(0, len(keys), KEYS_A_QUERY))
