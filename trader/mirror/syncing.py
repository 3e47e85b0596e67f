"""One sync: settle earlier orders, then send what brings the broker to the account's targets.

An order is stored before it is posted, under an id that the broker accepts only once. After any
doubt it is looked up by that id. So a crash at any point doubles nothing.
"""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from storage import broker
from storage.broker import BrokerOrder, Link
from storage.database import Database
from trader.mirror.alpaca import (
    Alpaca,
    BrokerError,
    NoAnswerError,
    OrderState,
    RefusedError,
    broker_symbol,
)
from trader.mirror.goal import Goal
from trader.mirror.legs import DUST, WITHDRAWN, Leg, explained_by_split, legs, may_send
from trader.text.numbers import shares

# While the market is open, a reversal's first leg usually fills within a few looks.
ROUNDS = 5
SECONDS_BETWEEN_ROUNDS = 0.5
# The broker's positions can trail its fills.
POSITION_LAG = timedelta(minutes=2)
AGAIN_SOON = timedelta(minutes=1)


class Mirror:
    """A linked account beside the broker's books. Its caller holds the account's broker lock."""

    def __init__(self, database: Database, client: Alpaca, goal: Goal, link: Link) -> None:
        self._database, self._client, self.goal, self.link = database, client, goal, link
        self._account = client.account()
        if self._account.id != link.broker_account:
            raise BrokerError(
                f"The keys belong to another broker account than the one that {goal.name} is linked"
                " to, so nothing was done. Set that account's keys. If it was reset, run"
                " `trader broker unlink` and then `trader broker link`."
            )
        with database.read() as transaction:
            self._orders = {
                order.client_id: order for order in broker.read_orders(transaction, link)
            }
        self.sent: list[str] = []  # the ids posted by this object
        self._settling = False  # whether the broker's positions still trail its fills
        self._shortable: dict[str, bool] = {}
        self.look()

    @property
    def obstacle(self) -> str | None:
        """Why nothing may be sent now."""
        if self._account.trading_blocked:
            return "the broker has blocked trading in its account"
        return self.goal.obstacle(self._clock.session)

    @property
    def again_in(self) -> timedelta | None:
        """When another sync could do more."""
        if not self._settling and not self._open_orders():
            return None
        return AGAIN_SOON + (
            timedelta() if self._clock.is_open else self._clock.next_open - self._clock.timestamp
        )

    def look(self) -> None:
        """Bring our record of the broker's orders and positions up to date. It sends nothing."""
        self._clock = self._client.clock()
        for order in self._open_orders():
            self._look_up(order)
        self._foreign = {
            each.symbol for each in self._client.open_orders() if not self._is_known(each)
        }
        self._positions = self._client.positions()
        self._suspended = dict(self._suspensions())
        self._remember()

    def sync(self) -> None:
        self.cancel([order for order in self._open_orders() if self._is_outdated(order)])
        for _ in range(ROUNDS):
            due = [] if self.obstacle else [*self._in_doubt(), *self._new_orders()]
            for order in sorted(due, key=lambda order: not order.reduces):
                self._post(order)
            working = self._clock.is_open and not self.obstacle and self.again_in
            if not due and not working:
                break
            if not due:
                time.sleep(SECONDS_BETWEEN_ROUNDS)
            self.look()
        self._remember()

    def cancel(self, orders: list[BrokerOrder] | None = None) -> None:
        """Cancel these orders of ours, or all that are open."""
        orders = self._open_orders() if orders is None else orders
        for order in orders:
            if order.broker_id is None:
                self._store(order._replace(status="unsent", message=WITHDRAWN))
            else:
                self._store(order._replace(message=WITHDRAWN))
                self._client.cancel(order.broker_id)
        if orders:
            self.look()

    def adopt(self) -> None:
        """Take the broker's positions in the account's symbols to be ours, whoever made them."""
        for symbol in self.goal.targets:
            if not self._open_orders(symbol):
                self._accept_position(symbol)
        self.look()

    def remaining_legs(self) -> dict[str, list[Leg]]:
        """By symbol, the orders that would reach the target, where any may be sent."""
        return {
            symbol: legs(self._held(symbol), self._reachable_target(symbol))
            for symbol in self.goal.targets
            if symbol not in self._suspended and not self._open_orders(symbol)
        }

    def _new_orders(self) -> Iterator[BrokerOrder]:
        goal = self.goal
        today = [order for order in self._orders.values() if order.session == goal.session]
        for symbol, remaining in self.remaining_legs().items():
            target = goal.targets[symbol]
            if remaining and may_send(symbol, remaining[0], target, today):
                number = 1 + sum(order.symbol == symbol for order in today)
                yield BrokerOrder(
                    f"{self.link.prefix}-{goal.session:%Y%m%d}-{broker_symbol(symbol)}-{number}",
                    goal.run_id,
                    goal.session,
                    symbol,
                    *remaining[0],
                    target,
                    goal.opens_at,
                    self._clock.timestamp.isoformat(),
                )

    def _in_doubt(self) -> list[BrokerOrder]:
        """Orders that the last look-up did not find. They go again, unchanged."""
        return [
            order
            for order in self._open_orders()
            if order.broker_id is None
            and not self._is_outdated(order)
            and order.symbol not in self._suspended
        ]

    def _is_outdated(self, order: BrokerOrder) -> bool:
        goal = self.goal
        return (
            goal.finished
            or order.message == WITHDRAWN
            or order.session != goal.session
            or order.session < self._clock.session
            or order.target != goal.targets.get(order.symbol)
        )

    def _post(self, order: BrokerOrder) -> None:
        self._store(order)
        self.sent.append(order.client_id)
        try:
            state = self._client.submit(order.client_id, order.symbol, order.quantity, order.intent)
            self._update(order, state)
        except NoAnswerError:
            pass  # The next look settles it.
        except RefusedError as refusal:
            # An earlier copy that arrived late causes a refusal too, of one kind or another.
            if not self._look_up(order) and "must be unique" not in str(refusal):
                self._store(order._replace(status="refused", message=str(refusal)))

    def _look_up(self, order: BrokerOrder) -> bool:
        if state := self._client.order(order.client_id):
            self._update(order, state)
        elif order.broker_id and order.session < self._clock.session:
            self._store(order._replace(status="expired", message="the broker no longer knows it"))
        return state is not None

    def _update(self, order: BrokerOrder, state: OrderState) -> None:
        buys = state.side == "buy" if state.side else order.quantity > 0
        filled_at = state.filled_at or self._clock.timestamp
        moved = state.filled_at or state.filled_qty != abs(order.filled)
        self._store(
            order._replace(
                status=state.status,
                broker_id=state.id,
                filled=state.filled_qty if buys else 0 - state.filled_qty,
                price=state.filled_avg_price,
                filled_at=filled_at.isoformat() if moved else order.filled_at,
            )
        )

    def _is_known(self, state: OrderState) -> bool:
        """Whether an open order is ours. One that we had given up for lost is taken back."""
        order = self._orders.get(state.client_order_id)
        if order and order.status in ("unsent", "refused"):
            self._update(order, state)
        return order is not None

    def _suspensions(self) -> Iterator[tuple[str, str | None]]:
        """Symbols that must be left alone, and why, unless it will pass by itself."""
        self._settling = False
        for symbol in self.goal.targets:
            if broker_symbol(symbol) in self._foreign:
                yield symbol, "the broker has an open order that this account did not send"
            elif self._open_orders(symbol) or self._position_is_ours(symbol):
                continue
            elif self._filled_just_now(symbol):
                self._settling = True
                yield symbol, None
            else:
                reason = (
                    f"the broker holds {shares(self._held(symbol))} shares, and this account's"
                    f" orders explain {shares(self._expected(symbol))}. Undo the difference"
                    " there, or make the position this account's with"
                    " `trader broker link --adopt`"
                )
                yield symbol, reason

    def _position_is_ours(self, symbol: str) -> bool:
        if abs(self._held(symbol) - self._expected(symbol)) < DUST:
            return True
        for order in self._orders_in(symbol)[-ROUNDS:]:
            if order.status in ("unsent", "refused"):  # It may have arrived after all.
                self._look_up(order)
        held, adopted = self._held(symbol), self.link.adopted.get(symbol, 0.0)
        if explained_by_split(
            held, adopted, self._orders_in(symbol), self.goal.splits[symbol]
        ) and not self._filled_just_now(symbol):
            self._accept_position(symbol)
        return abs(held - self._expected(symbol)) < DUST

    def _filled_just_now(self, symbol: str) -> bool:
        return any(
            self._clock.timestamp - datetime.fromisoformat(order.filled_at) < POSITION_LAG
            for order in self._orders_in(symbol)
            if order.filled_at
        )

    def _accept_position(self, symbol: str) -> None:
        unfilled = self._held(symbol) - sum(order.filled for order in self._orders_in(symbol))
        self.link = self.link._replace(adopted=self.link.adopted | {symbol: unfilled})

    def _reachable_target(self, symbol: str) -> int:
        """The target, or the short already held if no more can be borrowed."""
        target, short = self.goal.targets[symbol], min(int(self._held(symbol)), 0)
        return short if target < short and not self._can_short(symbol) else target

    def _can_short(self, symbol: str) -> bool:
        if symbol not in self._shortable:
            asset = self._client.asset(symbol)
            self._shortable[symbol] = self._account.shorting_enabled and bool(
                asset and asset.can_short
            )
        return self._shortable[symbol]

    def _problems(self) -> Iterator[str]:
        for symbol, reason in self._suspended.items():
            if reason:
                yield f"{symbol} is left alone: {reason}."
        for symbol, target in self.goal.targets.items():
            if not self.goal.halted and self._reachable_target(symbol) != target:
                yield f"{symbol} cannot be sold short at the broker, so no short is opened there."
        latest = {order.symbol: order for order in self._orders.values()}
        for order in latest.values():
            short_of_target = self._held(order.symbol) != self.goal.targets.get(order.symbol)
            if (
                short_of_target
                and not order.is_open
                and order.status != "filled"
                and order.message != WITHDRAWN
            ):
                yield (
                    f"The order in {order.symbol} for {order.session} was {order.status}, with"
                    f" {shares(abs(order.filled))} of {shares(abs(order.quantity))} shares filled"
                    + (f": {order.message}." if order.message else ".")
                )

    def _remember(self) -> None:
        seen = {
            "at": self._clock.timestamp.isoformat(timespec="seconds"),
            "equity": self._account.equity,
            "positions": self._positions,
            "obstacle": self.obstacle,
        }
        self.link = self.link._replace(seen=seen, problems=list(self._problems()))
        with self._database.write() as transaction:
            broker.save_link(transaction, self.link)

    def _store(self, order: BrokerOrder) -> None:
        if self._orders.get(order.client_id) != order:
            with self._database.write() as transaction:
                broker.save_order(transaction, order)
            self._orders[order.client_id] = order

    def _held(self, symbol: str) -> float:
        return self._positions.get(broker_symbol(symbol), 0.0)

    def _expected(self, symbol: str) -> float:
        fills = sum(order.filled for order in self._orders_in(symbol))
        return self.link.adopted.get(symbol, 0.0) + fills

    def _orders_in(self, symbol: str) -> list[BrokerOrder]:
        return [order for order in self._orders.values() if order.symbol == symbol]

    def _open_orders(self, symbol: str | None = None) -> list[BrokerOrder]:
        orders = self._orders.values() if symbol is None else self._orders_in(symbol)
        return [order for order in orders if order.is_open]
