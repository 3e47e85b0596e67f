"""What accounts need from the layers above them, which the caller hands in."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from storage import accounts
from storage.database import Database
from trader.accounts.account import slug
from trader.core.errors import EXPECTED_ERRORS

log = logging.getLogger("trader")


@dataclass(frozen=True)
class Hooks:
    """Each takes the database and the account's name."""

    publish: Callable[[Database, str, Path], object]  # writes the account's page
    # Brings a linked broker's account into line, and says how soon to call it again, if at all.
    sync: Callable[[Database, str], timedelta | None]

    def rewrite_page(self, database: Database, name: str, page: Path | None) -> None:
        """A page that cannot be written stops nothing."""
        if page is None:
            return
        try:
            with database.read() as transaction:
                exists = accounts.find_account(transaction, name)
            if exists:
                self.publish(database, name, page)
        except EXPECTED_ERRORS as error:
            log.warning("The page %s was not rewritten: %s", page, error)


def service_page(database: Database, name: str) -> Path:
    """Where the service publishes an account whose config has no `paper.report`."""
    assert database.path is not None
    return database.path.with_name(f"{slug(name)}.html")
