"""The settings that an account has had over time."""

from datetime import date

from storage import accounts
from storage.database import Transaction
from storage.runs import RunRow
from trader.config.settings import Settings
from trader.config.stored import stored_settings


def dated_terms(transaction: Transaction, row: RunRow) -> list[tuple[date | None, Settings]]:
    """Oldest first, each with the day after which it applied. Only an account has any."""
    stored = accounts.read_terms(transaction, row.id) if row.kind == "paper" else []
    return [(terms.after, stored_settings(terms.settings)) for terms in stored]
