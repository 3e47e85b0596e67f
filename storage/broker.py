"""An account's link to a broker's paper account, and the orders sent there."""

from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import delete, literal_column, select
from sqlalchemy.dialects.sqlite import insert

from storage.database import Transaction
from storage.tables import broker_links, broker_orders, runs

# The broker's own, and ours for an order that it refused or never got. Any other is still open.
FINAL_STATUSES = ("filled", "canceled", "expired", "rejected", "replaced", "refused", "unsent")


class Link(NamedTuple):
    run_id: int
    broker_account: str
    prefix: str  # of the ids of its orders
    linked_at: str
    adopted: dict[str, float]  # by symbol: shares that are ours without a fill, as after a split
    seen: dict[str, Any] | None  # the broker's books at the last look
    problems: list[str]


class BrokerOrder(NamedTuple):
    """Quantities are signed real shares. Instants are by the broker's clock."""

    client_id: str
    run_id: int
    session: date  # the trading day that it is for
    symbol: str
    quantity: float
    intent: str
    target: int  # the position that the account wanted
    opens_at: str  # of the session
    sent_at: str
    status: str = "sending"  # until the broker has confirmed or denied having it
    broker_id: str | None = None
    filled: float = 0.0
    price: float | None = None
    filled_at: str | None = None
    message: str | None = None

    @property
    def is_open(self) -> bool:
        return self.status not in FINAL_STATUSES

    @property
    def reduces(self) -> bool:
        return self.intent.endswith("close")


def find_link(transaction: Transaction, run_id: int) -> Link | None:
    row = transaction.execute(select(broker_links).where(broker_links.c.run_id == run_id)).first()
    return Link(**row._asdict()) if row else None


def linked_account(transaction: Transaction, broker_account: str) -> str | None:
    """The name of the paper account that is mirrored to this broker account."""
    query = select(runs.c.name).join(broker_links)
    name: str | None = transaction.scalar(
        query.where(broker_links.c.broker_account == broker_account)
    )
    return name


def save_link(transaction: Transaction, link: Link) -> None:
    transaction.execute(insert(broker_links).prefix_with("OR REPLACE"), link._asdict())


def delete_link(transaction: Transaction, run_id: int) -> None:
    """Its orders stay on record."""
    transaction.execute(delete(broker_links).where(broker_links.c.run_id == run_id))


def save_order(transaction: Transaction, order: BrokerOrder) -> None:
    values = order._asdict()
    transaction.execute(
        insert(broker_orders).values(values).on_conflict_do_update(["client_id"], set_=values)
    )


def read_orders(transaction: Transaction, link: Link) -> list[BrokerOrder]:
    """Those sent to the linked broker account, oldest first."""
    query = select(broker_orders).where(
        broker_orders.c.run_id == link.run_id, broker_orders.c.client_id.startswith(link.prefix)
    )
    rows = transaction.execute(query.order_by(literal_column("rowid")))
    return [BrokerOrder(**row._asdict()) for row in rows]
