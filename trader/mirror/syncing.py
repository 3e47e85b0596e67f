"""One sync: settle earlier orders, then send what brings the broker to the account's targets.

An order is stored before it is posted, under an id that the broker accepts only once. After any
doubt it is looked up by that id. So a crash at any point doubles nothing.
"""

import time
from collections.abc import Iterator
from datetime import timedelta

from storage.broker import BrokerOrder, Link
from storage.database import Database
from trader.mirror.alpaca import Alpaca, NoAnswerError, RefusedError, broker_symbol
from trader.mirror.goal import Goal
from trader.mirror.legs import WITHDRAWN, Leg, legs, may_send
from trader.mirror.reconciling import Reconciliation
from trader.text.numbers import shares

# While the market is open, a reversal's first leg usually fills within a few looks.
ROUNDS = 5
SECONDS_BETWEEN_ROUNDS = 0.5
AGAIN_SOON = timedelta(minutes=1)


class Mirror:
    """A linked account beside the broker's books. Its caller holds the account's broker lock."""

    def __init__(self, database: Database, client: Alpaca, goal: Goal, link: Link) -> None:
        self._client, self.goal = client, goal
        self._record = Reconciliation(database, client, goal, link)
        self.sent: list[str] = []  # the ids posted by this object
        self._shortable: dict[str, bool] = {}
        self._look()

    @property
    def link(self) -> Link:
        return self._record.link

    @property
    def obstacle(self) -> str | None:
        """Why nothing may be sent now."""
        if self._record.account.trading_blocked:
            return "the broker has blocked trading in its account"
        return self.goal.obstacle(self._record.clock.session)

    @property
    def again_in(self) -> timedelta | None:
        """When another sync could do more."""
        if not self._record.settling and not self._record.open_orders():
            return None
        clock = self._record.clock
        return AGAIN_SOON + (timedelta() if clock.is_open else clock.next_open - clock.timestamp)

    def sync(self) -> None:
        self.cancel(self._outdated())
        for _ in range(ROUNDS):
            due = [] if self.obstacle else [*self._in_doubt(), *self._new_orders()]
            for order in sorted(due, key=lambda order: not order.reduces):
                self._post(order)
            working = self._record.clock.is_open and not self.obstacle and self.again_in
            if not due and not working:
                break
            if not due:
                time.sleep(SECONDS_BETWEEN_ROUNDS)
            self._look()
        # The market may have closed meanwhile, and an order must not wait for another day's open.
        self.cancel([order for order in self._outdated() if order.message != WITHDRAWN])

    def cancel(self, orders: list[BrokerOrder] | None = None) -> None:
        """Cancel these orders of ours, or all that are open."""
        orders = self._record.open_orders() if orders is None else orders
        for order in orders:
            if order.broker_id is None:
                self._record.store(order._replace(status="unsent", message=WITHDRAWN))
            else:
                self._record.store(order._replace(message=WITHDRAWN))
                self._client.cancel(order.broker_id)
        if orders:
            self._look()

    def adopt(self) -> None:
        """Take the broker's positions in the account's symbols to be ours, whoever made them."""
        self._record.adopt()
        self._look()

    def remaining_legs(self) -> dict[str, list[Leg]]:
        """By symbol, the orders that would reach the target, where any may be sent."""
        return {
            symbol: legs(self._record.held(symbol), self._reachable_target(symbol))
            for symbol in self.goal.targets
            if symbol not in self._record.suspended and not self._record.open_orders(symbol)
        }

    def _look(self) -> None:
        self._record.refresh()
        self._record.save(self.obstacle, list(self._problems()))

    def _new_orders(self) -> Iterator[BrokerOrder]:
        goal = self.goal
        today = [order for order in self._record.orders.values() if order.session == goal.session]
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
                    self._record.clock.timestamp.isoformat(),
                )

    def _in_doubt(self) -> list[BrokerOrder]:
        """Orders that the last look-up did not find. They go again, unchanged."""
        return [
            order
            for order in self._record.open_orders()
            if order.broker_id is None
            and not self._is_outdated(order)
            and order.symbol not in self._record.suspended
        ]

    def _outdated(self) -> list[BrokerOrder]:
        return [order for order in self._record.open_orders() if self._is_outdated(order)]

    def _is_outdated(self, order: BrokerOrder) -> bool:
        goal = self.goal
        return (
            goal.finished
            or order.message == WITHDRAWN
            or order.session != goal.session
            or order.session < self._record.clock.session
            or order.target != goal.targets.get(order.symbol)
        )

    def _post(self, order: BrokerOrder) -> None:
        self._record.store(order)
        if order.client_id not in self.sent:
            self.sent.append(order.client_id)
        try:
            state = self._client.submit(order.client_id, order.symbol, order.quantity, order.intent)
            self._record.update(order, state)
        except NoAnswerError:
            pass  # The next look settles it.
        except RefusedError as refusal:
            # An earlier copy that arrived late causes a refusal too, of one kind or another.
            if not self._record.look_up(order) and "must be unique" not in str(refusal):
                self._record.store(order._replace(status="refused", message=str(refusal)))

    def _reachable_target(self, symbol: str) -> int:
        """The target, or the short already held if no more can be borrowed."""
        target, short = self.goal.targets[symbol], min(int(self._record.held(symbol)), 0)
        return short if target < short and not self._can_short(symbol) else target

    def _can_short(self, symbol: str) -> bool:
        if symbol not in self._shortable:
            asset = self._client.asset(symbol)
            self._shortable[symbol] = self._record.account.shorting_enabled and bool(
                asset and asset.can_short
            )
        return self._shortable[symbol]

    def _problems(self) -> Iterator[str]:
        for symbol, reason in self._record.suspended.items():
            if reason:
                yield f"{symbol} is left alone: {reason}."
        for symbol, target in self.goal.targets.items():
            if not self.goal.halted and self._reachable_target(symbol) != target:
                yield f"{symbol} cannot be sold short at the broker, so no short is opened there."
        latest = {order.symbol: order for order in self._record.orders.values()}
        for order in latest.values():
            short_of_target = self._record.held(order.symbol) != self.goal.targets.get(order.symbol)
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
