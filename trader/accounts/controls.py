"""Changes to an account. Each is a dated event, and takes effect from the next trading day."""

from storage import panels, runs
from storage.accounts import Status
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.accounts.account import Account, change_terms, get_account
from trader.accounts.binding import differences
from trader.config.reader import ConfigSource, read_config
from trader.core.errors import InputError
from trader.data.dataset import resolve_targets
from trader.data.panel import Panel
from trader.engine.plan import checked_plan

# These define the frozen prices and the money, so another value means another account.
FIXED = (
    "data.changes",
    "data.frequency",
    "data.only",
    "data.start",
    "data.symbols",
    "data.transform",
    "data.unadjusted",
    "trading.cash",
    "trading.instruments",
    "trading.start",
    "trading.targets",
)


def apply(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> list[str]:
    """Adopt a changed config, and return the changes. Days already stored stay as they are."""
    settings = read_config(config).settings()
    with Database(db, create=False) as database, database.write() as transaction:
        account = _still_open(get_account(transaction, settings.name))
        panel = Panel.restored(panels.read_panel(transaction, account.run.panel_id))
        settings = resolve_targets(settings, panel.symbols)
        changes = differences(account.settings, settings)
        if fixed := [change for key, change in changes.items() if key in FIXED]:
            raise InputError(
                f"An open account cannot take this change: {'; '.join(fixed)}."
                " Give the config a new name to open another account."
            )
        if changes:
            lineup = checked_plan(settings, panel, account.last_day).lineup
            stored = settings.model_dump(mode="json")
            new = {"settings": stored, "model_versions": lineup.versions}
            change_terms(transaction, account, "changed", "; ".join(changes.values()), **new)
            runs.update_run(transaction, account.run.id, settings=stored)
        return list(changes.values())


def pause(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """Send no new orders. Those already out fill, and positions are held and marked."""
    _set_status(config, db, "paused", "paused", "positions are held, and no new order is sent")


def resume(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    _set_status(config, db, "active", "resumed", "signals are traded again")


def close(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> None:
    """End the account at its last mark, for good. Its record stays."""
    _set_status(
        config, db, "closed", "closed", "it ends at its last mark; open orders are cancelled"
    )


def _set_status(
    config: ConfigSource, db: DatabaseSource, status: Status, event: str, detail: str
) -> None:
    name = read_config(config).settings().name
    with Database(db, create=False) as database, database.write() as transaction:
        account = get_account(transaction, name)
        if account.status != status:
            change_terms(transaction, _still_open(account), event, detail, status=status)


def _still_open(account: Account) -> Account:
    if account.finished:
        raise InputError(
            f"The account {account.run.name} is {account.status}."
            " Give the config a new name to open another."
        )
    return account
