"""What accounts call on the mirror. Trouble at the broker is told, and never raised."""

import logging
from datetime import timedelta

from storage import accounts, broker
from storage.database import Database
from trader.accounts import notifications
from trader.core import clock
from trader.core.errors import EXPECTED_ERRORS

log = logging.getLogger("trader")

RETRY = timedelta(minutes=5)


def sync(database: Database, name: str) -> timedelta | None:
    """Sync a linked account. Return how soon to do so again, or None for after its next step."""
    try:
        if not _is_linked(database, name):
            return None
        from trader.mirror.commands import mirrored

        with mirrored(database, name) as mirror:
            mirror.sync()
    except Exception as error:
        _tell(name, f"The sync with the broker failed. {error}", error)
        return RETRY
    for client_id in mirror.sent:
        log.info("%s: sent the order %s to the broker.", name, client_id)
    return mirror.again_in


def cancel(database: Database, name: str) -> None:
    """Cancel a linked account's open orders, once it has been closed or rewound."""
    try:
        if _is_linked(database, name):
            from trader.mirror.commands import mirrored

            with mirrored(database, name) as mirror:
                mirror.cancel()
    except Exception as error:
        remedy = "Orders may still be open at the broker: `trader broker sync` cancels them."
        _tell(name, f"{remedy} {error}", error)


def _is_linked(database: Database, name: str) -> bool:
    with database.read() as transaction:
        account = accounts.find_account(transaction, name)
        return bool(account and broker.find_link(transaction, account.run_id))


def _tell(name: str, problem: str, error: Exception) -> None:
    log.error("%s: %s", name, problem, exc_info=not isinstance(error, EXPECTED_ERRORS))
    notifications.alarm(name, problem, clock.now().date())
