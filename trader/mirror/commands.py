"""`trader.broker`: a function for each broker command.

Each takes the account's config. The broker's address and keys come from the
environment: `APCA_API_KEY_ID`, `APCA_API_SECRET_KEY` and, optionally, `APCA_API_BASE_URL`.
"""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from storage import broker
from storage.broker import Link
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.accounts import notifications
from trader.accounts.account import get_account, locked
from trader.config.reader import ConfigSource, read_config
from trader.core import clock
from trader.core.errors import InputError
from trader.mirror.alpaca import Alpaca, BrokerError
from trader.mirror.books import BrokerBooks, broker_books
from trader.mirror.goal import Goal
from trader.mirror.syncing import Mirror
from trader.text.numbers import money, plural

__all__ = ["link", "status", "sync", "unlink"]

LOCK_SECONDS = 60


def link(
    config: ConfigSource, *, adopt: bool = False, db: DatabaseSource = DEFAULT_DB
) -> BrokerBooks:
    """Link the account to the broker account that the API keys belong to.

    Return the positions on both sides, and the orders that a sync would send. None is sent. With
    `adopt`, what the broker holds in the account's symbols becomes the account's to trade.
    Otherwise a symbol with such a position is left alone.

        trader.broker.link("etfs.toml").planned
    """
    with Alpaca() as client, Database(db, create=False) as database:
        name = read_config(config).settings().name
        with _locked(database, name):
            goal = Goal.of(database, name)
            if goal.unfit or goal.finished:
                raise InputError(f"{name} cannot be mirrored: {goal.unfit or goal.halted}.")
            stored = _link_of(database, name) or _new_link(database, client, goal)
            mirror = Mirror(database, client, goal, stored)
            if adopt:
                mirror.adopt()
            planned = [
                {"symbol": symbol, **leg._asdict()}
                for symbol, legs in mirror.remaining_legs().items()
                for leg in legs
            ]
        books = _books(database, name)
    books.planned = planned
    equity = money((mirror.link.seen or {})["equity"])
    books.headline = (
        f"Linked to the broker's paper account {mirror.link.broker_account}, whose equity is"
        f" {equity}. No order was sent: `trader broker sync` does that."
    )
    return books


def sync(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> BrokerBooks:
    """Send the orders that match the broker's positions to the account's, in whole shares.

    It first records what became of earlier orders, and it returns the positions and orders on both
    sides. Calling it again changes nothing until an order fills or the account steps.

        trader.broker.link("etfs.toml")
        trader.broker.sync("etfs.toml").sent
    """
    with Database(db, create=False) as database:
        name = read_config(config).settings().name
        with mirrored(database, name) as mirror:
            mirror.sync()
        books = _books(database, name)
    books.sent = mirror.sent
    books.headline = (
        f"Sent {plural(len(books.sent), 'order')}." if books.sent else "No order was sent."
    )
    if books.orders["status"].eq("sending").any():
        books.headline += " The broker has not confirmed every order. Sync again: that is safe."
    return books


def status(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> BrokerBooks:
    """Return the positions on both sides, and each of the broker's fills beside its simulated one.

    No order is sent or cancelled. If the broker cannot be reached, its side is as last seen.

        trader.broker.link("etfs.toml")
        trader.broker.status("etfs.toml").positions
    """
    with Database(db, create=False) as database:
        name, headline = read_config(config).settings().name, ""
        try:
            with mirrored(database, name):
                pass  # Opening a mirror reads the broker's positions and orders.
        except BrokerError as error:
            headline = f"These are the broker's positions and orders as last seen. {error}"
        books = _books(database, name)
    books.headline = headline
    return books


def unlink(config: ConfigSource, *, db: DatabaseSource = DEFAULT_DB) -> str:
    """Cancel the account's open orders, stop mirroring it, and return a sentence that says so.

    Its positions stay at the broker.

        trader.broker.link("etfs.toml")
        trader.broker.unlink("etfs.toml")
    """
    with Database(db, create=False) as database:
        name, trouble = read_config(config).settings().name, ""
        try:
            with mirrored(database, name) as mirror:
                mirror.cancel()
        except BrokerError as error:  # After a reset, the old broker account is gone for good.
            trouble = f" ({error})"
        with _locked(database, name):
            link = _required_link(database, name)
            with database.write() as transaction:
                left = sum(order.is_open for order in broker.read_orders(transaction, link))
                broker.delete_link(transaction, link.run_id)
    done = f"{name} is no longer mirrored. Its positions stay at the broker."
    if left:
        done += f" {plural(left, 'order')} may still be open there{trouble}."
    return done


@contextmanager
def mirrored(database: Database, name: str) -> Iterator[Mirror]:
    """The linked account, with the broker's books read. New problems are notified on leaving."""
    with _locked(database, name):
        before = _required_link(database, name)
        with Alpaca() as client:
            mirror = Mirror(database, client, Goal.of(database, name), before)
            yield mirror
    if news := [problem for problem in mirror.link.problems if problem not in before.problems]:
        notifications.send(f"{name}: trouble at the broker", "\n".join(news))


def _new_link(database: Database, client: Alpaca, goal: Goal) -> Link:
    account = client.account
    with database.read() as transaction:
        other = broker.linked_account(transaction, account.id)
    if other:
        raise InputError(
            f"This broker account already mirrors {other}, and two accounts would trade against"
            " each other. Unlink that one, or use another paper account's keys."
        )
    for symbol in goal.targets:
        asset = client.asset(symbol)
        if not asset or not asset.tradable:
            raise InputError(
                f"The broker does not trade {symbol}. Open an account whose traded symbols are"
                " United States shares or funds; trading.instruments can trade a fund for an index."
            )
    # The same after a restore or a new link, so that the broker still refuses a repeated order.
    identity = hashlib.sha256(f"{goal.opened_at} {goal.name} {account.id}".encode()).hexdigest()
    return Link(goal.run_id, account.id, f"vt{identity[:12]}", clock.stamp(), {}, None, [])


def _link_of(database: Database, name: str) -> Link | None:
    with database.read() as transaction:
        return broker.find_link(transaction, get_account(transaction, name).run.id)


def _required_link(database: Database, name: str) -> Link:
    if link := _link_of(database, name):
        return link
    raise _not_linked(name)


def _books(database: Database, name: str) -> BrokerBooks:
    if books := broker_books(database, name):
        return books
    raise _not_linked(name)


def _not_linked(name: str) -> InputError:
    return InputError(f"{name} is not linked to a broker. `trader broker link` does that.")


def _locked(database: Database, name: str) -> AbstractContextManager[None]:
    """Apart from the account's own lock, so that neither a step nor a sync waits for the other."""
    busy = BrokerError(f"Another process is still syncing {name}. Try again later.")
    return locked(database, name, "broker.lock", LOCK_SECONDS, busy)
