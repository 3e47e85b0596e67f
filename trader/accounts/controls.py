"""Changes to an account. Each is a dated event, and takes effect from the next trading day."""

from storage import accounts, runs
from storage.accounts import Status
from storage.database import Database
from trader.accounts.account import (
    Account,
    change_terms,
    check_unchanged,
    frozen_days,
    get_account,
    record_event,
)
from trader.accounts.binding import FIXED, adopted_settings, differences
from trader.accounts.feeds import match_store_to, whole_listings
from trader.accounts.holds import holding, is_price, stored_suspects
from trader.accounts.predictors import check_history, recast_predictors
from trader.config.reader import Config
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import resolve_targets
from trader.engine.plan import checked_plan

EVENTS: dict[Status, tuple[str, str]] = {
    "paused": ("paused", "positions are held, and no new order is sent"),
    "active": ("resumed", "signals are traded again"),
    "closed": ("closed", "it ends at its last value; open orders are cancelled"),
}


def apply(database: Database, config: Config) -> list[str]:
    """Adopt a changed config and today's defaults, and return the changes."""
    with database.write() as transaction:
        account = _still_open(get_account(transaction, config.settings().name))
        panel = frozen_days(transaction, account)
        match_store_to(transaction, account, panel)
    settings = adopted_settings(account.settings, config)
    listings = None
    if _may_change_predictors(account.settings, settings):
        listings = whole_listings(database, settings, None)
    settings = resolve_targets(settings, list(listings or panel.symbols))
    changed = differences(account.settings, settings)
    if fixed := [change for key, change in changed.items() if key in FIXED]:
        raise InputError(
            f"An open account cannot take this change: {'; '.join(fixed)}."
            " Give the config a new name to open another account."
        )
    recast = recast_predictors(database, account, settings, listings, panel) if listings else None
    changes = [*changed.values(), *(recast.changes if recast else [])]
    if changes:
        plan = checked_plan(settings, recast.panel if recast else panel, account.last_day)
        check_history(plan)
        stored = settings.model_dump(mode="json")
        with database.write() as transaction:
            check_unchanged(transaction, account)
            if recast:
                recast.save(transaction, account)
            new = {"settings": stored, "model_versions": plan.lineup.versions}
            change_terms(transaction, account, "changed", "; ".join(changes), **new)
            summary: dict[str, object] = dict(account.run.summary, moved_defaults=[])
            runs.update_run(transaction, account.run.id, settings=stored, summary=summary)
            accounts.update_account(transaction, account.run.id, problem=None)
    return changes


def _may_change_predictors(stored: Settings, given: Settings) -> bool:
    """If no setting differs, it may be the files that do. Other changes need no source."""
    changed = set(differences(stored, given)) - {"trading.targets"}
    return (
        not changed
        or stored.data.files != given.data.files
        or any(key.startswith("data.") for key in changed)
    )


def set_status(database: Database, name: str, status: Status) -> None:
    with database.write() as transaction:
        account = get_account(transaction, name)
        if account.status != status:
            change_terms(transaction, _still_open(account), *EVENTS[status], status=status)


def accept(database: Database, name: str) -> list[str]:
    """Take the bars that hold the next day as real, and return why each was suspect."""
    with database.write() as transaction:
        account = _still_open(get_account(transaction, name))
        suspects, settings = stored_suspects(account), account.settings
        if not (held := holding(suspects)):
            raise InputError(
                f"No day of the account {name} is held, so there is nothing to accept."
            )
        for suspect in held:
            symbol, close = suspect.symbol, suspect.values[0]
            if close <= 0 and is_price(symbol, settings):
                raise InputError(
                    f"{symbol} closes at {close:g} on {suspect.bar_date}, which cannot be a price."
                    f' Correct it, or leave the bar out: add declare."{symbol}".{suspect.bar_date}'
                    ' = "bad" under [data].'
                )
            record_event(transaction, account.run.id, suspect.day, "accepted", suspect.detail)
        stored = [each.model_dump(mode="json") | {"accepted": True} for each in suspects]
        accounts.update_account(transaction, account.run.id, held=stored, problem=None)
    return [suspect.detail for suspect in held]


def _still_open(account: Account) -> Account:
    if account.finished:
        raise InputError(
            f"The account {account.run.name} is {account.status}."
            " Give the config a new name to open another."
        )
    return account
