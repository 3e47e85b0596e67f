"""The cache of fitted models."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import and_, select
from sqlalchemy.dialects.sqlite import insert

from storage.database import Database, Transaction
from storage.errors import StorageError
from storage.tables import fits, retrainings

KEYS_PER_QUERY = 200


class StoredFit(NamedTuple):
    """A model as JSON `data`, or the `error` that kept it from being fitted."""

    key: str
    kind: str
    version: int
    data: str | None
    error: str | None
    seconds: float
    libraries: str


# Release 0.1.0 stored these faults of the machine as if the window were to blame.
_MACHINE_FAULTS = ("ImportError", "ModuleNotFoundError", "FileNotFoundError", "MemoryError")
# A failure may have had a passing cause, so it is tried again unless a run's results rest on it.
_SETTLED = fits.c.error.is_(None) | and_(
    fits.c.key.in_(select(retrainings.c.fit_key)),
    *(~fits.c.error.contains(f": {name}: ") for name in _MACHINE_FAULTS),
)


def add_fits(transaction: Transaction, new: Sequence[StoredFit]) -> None:
    """Another process may have stored the same fit meanwhile; the first settled one stays."""
    adding = insert(fits)
    replacing = adding.on_conflict_do_update([fits.c.key], set_=adding.excluded, where=~_SETTLED)
    transaction.execute(replacing, [fit._asdict() for fit in new])


def settled_keys(transaction: Transaction, keys: Sequence[str]) -> set[str]:
    """Those of the keys that need no fitting."""
    found: set[str] = set()
    for batch in _batches(keys):
        found.update(transaction.scalars(select(fits.c.key).where(fits.c.key.in_(batch), _SETTLED)))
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
    return (keys[first : first + KEYS_PER_QUERY] for first in range(0, len(keys), KEYS_PER_QUERY))
