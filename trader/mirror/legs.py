"""The rules that turn a gap between two books into orders. Nothing here talks to the broker."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from storage.broker import BrokerOrder

# Alpaca counts shares to nine decimals.
DUST = 1e-7
WITHDRAWN = "cancelled by vartrader"


class Leg(NamedTuple):
    quantity: float  # signed
    intent: str


def legs(held: float, target: int) -> list[Leg]:
    """The orders from `held` to `target`, in turn. One order cannot cross from long to short."""
    if held and target * held <= 0:
        return [_leg(-held, "close"), *legs(0, target)]
    # A fraction that a split left goes when the position is next closed.
    quantity = target - math.trunc(held)
    if not quantity:
        return []
    return [_leg(quantity, "close" if quantity * held < 0 else "open")]


def _leg(quantity: float, purpose: str) -> Leg:
    return Leg(quantity, f"{'buy' if quantity > 0 else 'sell'}_to_{purpose}")


def may_send(symbol: str, leg: Leg, target: int, today: Sequence[BrokerOrder]) -> bool:
    """Whether a leg is still to be tried, given the session's orders in every symbol.

    It gets one try a session, and a second if it lacked buying power that a sale has since freed.
    What a refusal or a partial fill leaves undone is part of the next day's order.
    """
    tries = [
        order
        for order in today
        if (order.symbol, order.intent, order.target) == (symbol, leg.intent, target)
        and order.message != WITHDRAWN
    ]
    if len(tries) != 1 or "buying power" not in (tries[0].message or ""):
        return not tries
    reductions = [order for order in today if order.reduces]
    refused_at = datetime.fromisoformat(tries[0].sent_at)
    return not any(order.is_open for order in reductions) and any(
        order.filled_at and datetime.fromisoformat(order.filled_at) >= refused_at
        for order in reductions
    )


def explained_by_split(
    held: float, adopted: float, orders: Sequence[BrokerOrder], splits: dict[date, float]
) -> bool:
    """Whether `held` is what one symbol's fills come to, had the broker applied a split."""
    expected = adopted + sum(order.filled for order in orders)
    for day, ratio in splits.items():
        before = adopted + sum(order.filled for order in orders if order.session < day)
        if abs(before) < DUST:
            continue
        on_time, late = expected + before * (ratio - 1), expected * ratio
        if abs(held - on_time) < 1 or abs(held - late) < 1:  # A fraction may be paid in cash.
            return True
    return False
