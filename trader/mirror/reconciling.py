"""Our record of the broker's orders and positions, and which of those are the account's own."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from storage import broker
from storage.broker import BrokerOrder, Link
from storage.database import Database
from trader.mirror.alpaca import Alpaca, BrokerError, OrderState, broker_symbol
from trader.mirror.goal import Goal
from trader.mirror.legs import DUST, explained_by_split
from trader.text.numbers import shares

# The broker's positions can trail its fills.
POSITION_LAG = timedelta(minutes=2)
# How many of a symbol's latest orders are looked up again when its position is unexplained.
ORDERS_RECHECKED = 5


class Reconciliation:
    """Stores what the broker says. It never sends or cancels an order."""

    def __init__(self, database: Database, client: Alpaca, goal: Goal, link: Link) -> None:
        self._database, self._client, self._goal, self.link = database, client, goal, link
        self.account = client.account
        if self.account.id != link.broker_account:
            raise BrokerError(
                f"The keys belong to another broker account than the one that {goal.name} is linked"
                " to, so nothing was done. Set that account's keys. If it was reset, run"
                " `trader broker unlink` and then `trader broker link`."
            )
        with database.read() as transaction:
            self.orders = {
                order.client_id: order for order in broker.read_orders(transaction, link)
            }
        self.settling = False  # whether the broker's positions still trail its fills

    def refresh(self) -> None:
        """Read the broker's clock, orders and positions again."""
        self.clock = self._client.clock()
        for order in self.open_orders():
            self.look_up(order)
        self._foreign = {
            each.symbol for each in self._client.open_orders() if not self._is_known(each)
        }
        self.positions = self._client.positions()
        self.suspended = dict(self._suspensions())

    def adopt(self) -> None:
        """Take the broker's positions in the account's symbols to be ours, whoever made them."""
        for symbol in self._goal.targets:
            if not self.open_orders(symbol):
                self._accept_position(symbol)

    def save(self, obstacle: str | None, problems: list[str]) -> None:
        """Store the broker's books as last seen, for pages that do not ask the broker."""
        seen = {
            "at": self.clock.timestamp.isoformat(timespec="seconds"),
            "equity": self.account.equity,
            "positions": self.positions,
            "obstacle": obstacle,
        }
        self.link = self.link._replace(seen=seen, problems=problems)
        with self._database.write() as transaction:
            broker.save_link(transaction, self.link)

    def store(self, order: BrokerOrder) -> None:
        if self.orders.get(order.client_id) != order:
            with self._database.write() as transaction:
                broker.save_order(transaction, order)
            self.orders[order.client_id] = order

    def look_up(self, order: BrokerOrder) -> bool:
        if state := self._client.order(order.client_id):
            self.update(order, state)
        elif order.broker_id and order.session < self.clock.session:
            self.store(order._replace(status="expired", message="the broker no longer knows it"))
        return state is not None

    def update(self, order: BrokerOrder, state: OrderState) -> None:
        buys = state.side == "buy" if state.side else order.quantity > 0
        filled_at = state.filled_at or self.clock.timestamp
        moved = state.filled_at or state.filled_qty != abs(order.filled)
        self.store(
            order._replace(
                status=state.status,
                broker_id=state.id,
                filled=state.filled_qty if buys else 0 - state.filled_qty,
                price=state.filled_avg_price,
                filled_at=filled_at.isoformat() if moved else order.filled_at,
            )
        )

    def held(self, symbol: str) -> float:
        return self.positions.get(broker_symbol(symbol), 0.0)

    def open_orders(self, symbol: str | None = None) -> list[BrokerOrder]:
        orders = self.orders.values() if symbol is None else self._orders_in(symbol)
        return [order for order in orders if order.is_open]

    def _is_known(self, state: OrderState) -> bool:
        """Whether an open order is ours. One that we had given up for lost is taken back."""
        order = self.orders.get(state.client_order_id)
        if order and order.status in ("unsent", "refused"):
            self.update(order, state)
        return order is not None

    def _suspensions(self) -> Iterator[tuple[str, str | None]]:
        """Symbols that must be left alone, and why, unless it will pass by itself."""
        self.settling = False
        for symbol in self._goal.targets:
            if broker_symbol(symbol) in self._foreign:
                yield symbol, "the broker has an open order that this account did not send"
            elif self._is_working(symbol) or self._position_is_ours(symbol):
                continue
            elif self._filled_just_now(symbol):
                self.settling = True
                yield symbol, None
            else:
                reason = (
                    f"the broker holds {shares(self.held(symbol))} shares, and this account's"
                    f" orders explain {shares(self._expected(symbol))}. Undo the difference"
                    " there, or make the position this account's with"
                    " `trader broker link --adopt`"
                )
                yield symbol, reason

    def _is_working(self, symbol: str) -> bool:
        """Whether the broker has an order of ours, whose fills may be moving the position."""
        return any(order.broker_id for order in self.open_orders(symbol))

    def _position_is_ours(self, symbol: str) -> bool:
        if abs(self.held(symbol) - self._expected(symbol)) < DUST:
            return True
        for order in self._orders_in(symbol)[-ORDERS_RECHECKED:]:
            if order.status in ("unsent", "refused"):  # It may have arrived after all.
                self.look_up(order)
        held, adopted = self.held(symbol), self.link.adopted.get(symbol, 0.0)
        if (
            explained_by_split(held, adopted, self._orders_in(symbol), self._goal.splits[symbol])
            and not self._filled_just_now(symbol)
            and not self._traded_by_others(symbol)
        ):
            self._accept_position(symbol)
        return abs(held - self._expected(symbol)) < DUST

    def _traded_by_others(self, symbol: str) -> bool:
        """Whether orders that are not ours have moved the position since it was last all ours.

        By its size alone, such a trade can look just like a split. Ours are sent only into a
        position that is all ours.
        """
        ours = self._orders_in(symbol)
        since = ours[-1].sent_at if ours else self.link.linked_at
        moved = sum(
            order.filled_qty if order.side == "buy" else -order.filled_qty
            for order in self._client.closed_orders(symbol, since)
            if order.client_order_id not in self.orders
        )
        return abs(moved) > DUST

    def _filled_just_now(self, symbol: str) -> bool:
        return any(
            self.clock.timestamp - datetime.fromisoformat(order.filled_at) < POSITION_LAG
            for order in self._orders_in(symbol)
            if order.filled_at
        )

    def _accept_position(self, symbol: str) -> None:
        unfilled = self.held(symbol) - sum(order.filled for order in self._orders_in(symbol))
        self.link = self.link._replace(adopted=self.link.adopted | {symbol: unfilled})

    def _expected(self, symbol: str) -> float:
        fills = sum(order.filled for order in self._orders_in(symbol))
        return self.link.adopted.get(symbol, 0.0) + fills

    def _orders_in(self, symbol: str) -> list[BrokerOrder]:
        return [order for order in self.orders.values() if order.symbol == symbol]
