"""Brings any backtrader broker to the positions in a Book, through backtrader's orders."""

import logging
import math
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

import backtrader as bt

from strategies.records import Book, Market
from strategies.rules import Rules
from strategies.sizing import TOLERANCE, whole

log = logging.getLogger("trader")

# On a broker that checks cash, purchases leave room for prices to move this far before the fill.
GAP_ALLOWANCE = 0.03


class _Sent(NamedTuple):
    order: bt.Order
    wanted: float  # the shares that the book asked for
    target: float  # those that the order leaves held: fewer, if cash was short


class OrderDesk:
    """A pending position stays in the book until the broker holds it, so none is lost silently.

    It asks orders for their status, so a subclass is free to replace `notify_order`.
    """

    def __init__(self, strategy: bt.Strategy, feeds: dict[str, Any], rules: Rules) -> None:
        self.refusals: list[bt.Order] = []
        self._strategy, self._rules = strategy, rules
        self._symbols, self._feeds = list(feeds), list(feeds.values())
        broker = self._broker = strategy.broker
        self._schemes = [broker.getcommissioninfo(feed) for feed in self._feeds]
        self._stock_broker = isinstance(broker, bt.brokers.BackBroker)
        self._sent: dict[int, _Sent] = {}
        self._told_of_cash = False

    def marks(self) -> list[float]:
        """The value of one share or contract of each instrument, at its latest close."""
        return [self._worth(place, feed.close[0]) for place, feed in enumerate(self._feeds)]

    def read(self, book: Book, market: Market, row: int) -> None:
        """Bring the book up to date with the broker, at the close of the day `row`."""
        book.marks = self.marks()
        if book.day != market.dates[row]:
            book.day = market.dates[row]
            book.adjust_entry_prices(market.distribution[row].tolist())
        for instrument, feed in enumerate(self._feeds):
            position = self._strategy.getposition(feed)
            book.hold(instrument, position.size, self._worth(instrument, position.price))
        equity = self._broker.getvalue()
        if math.isnan(equity):
            raise ValueError(
                f"On {book.day} the broker's value is NaN, so a traded feed lacks an open or a"
                " close. Drop such bars from the feed, or fill in their prices."
            )
        book.cash += equity - book.equity
        for instrument, sent in list(self._sent.items()):
            if not sent.order.alive():
                self._settle(book, instrument, self._sent.pop(instrument))
        if equity <= 0 and not book.ruined:
            log.warning("On %s equity is %.2f, so every position is closed.", book.day, equity)
            book.ruined, book.signals = True, [0] * len(book.signals)
            book.pending = [0.0 if shares else None for shares in book.shares]

    def send(self, book: Book, market: Market, row: int) -> None:
        """Cancel the orders that the book has superseded, and send those that it lacks."""
        for instrument, sent in list(self._sent.items()):
            # The stock broker fills a Close order that has had to wait at the close before.
            if book.pending[instrument] != sent.wanted or sent.order.exectype == bt.Order.Close:
                self._strategy.cancel(sent.order)
                if not sent.order.alive():
                    del self._sent[instrument]
        day = market.dates[row]
        behind = [self._stock_broker and feed.datetime.date(0) < day for feed in self._feeds]
        wanted = {
            instrument: shares
            for instrument, shares in enumerate(book.pending)
            if shares is not None and instrument not in self._sent
            # Cheat-on-close would fill a market with no bar today at its stale close.
            if not (behind[instrument] and self._rules.fill == "same-close")
        }
        targets = self._affordable(wanted, book) if self._stock_broker else wanted
        # Sales go first, since they pay for the purchases.
        for instrument in sorted(targets, key=lambda each: targets[each] > book.shares[each]):
            kind = bt.Order.Close if market.fills_at_close[row, instrument] else bt.Order.Market
            feed, target = self._feeds[instrument], targets[instrument]
            order = self._strategy.order_target_size(feed, target, exectype=kind)
            if order is None:
                if _same_side(target, wanted[instrument]):
                    book.pending[instrument] = None
                continue
            self._sent[instrument] = _Sent(order, wanted[instrument], target)
            if behind[instrument]:  # Today's bar may yet come, and its open is in the past.
                midnight = datetime.combine(day + timedelta(1), time.min)
                order.created.dt = math.nextafter(feed.date2num(midnight), 0)

    def _settle(self, book: Book, instrument: int, sent: _Sent) -> None:
        held = book.shares[instrument]
        if sent.order.status in (bt.Order.Margin, bt.Order.Rejected):
            self.refusals.append(sent.order)
            log.warning(
                "On %s the broker refused an order for %s (%s): it holds %.6g shares, not %.6g."
                " The order is sent again.",
                *(book.day, self._symbols[instrument], sent.order.getstatusname()),
                *(held, sent.target),
            )
        arrived = math.isclose(held, sent.target, rel_tol=TOLERANCE)
        if arrived and book.pending[instrument] == sent.wanted and _same_side(held, sent.wanted):
            book.pending[instrument] = None

    def _affordable(self, wanted: dict[int, float], book: Book) -> dict[int, float]:
        """Cut purchases to the stock broker's cash. It would refuse an order that needs more."""
        gap = 0.0 if self._rules.fill == "same-close" else GAP_ALLOWANCE
        spare, purchases, cost = self._broker.getcash(), {}, 0.0
        for instrument, shares in wanted.items():
            feed, scheme = self._feeds[instrument], self._schemes[instrument]
            position, close = self._strategy.getposition(feed), feed.close[0]
            profit = scheme.profitandloss(position.size, position.price, close) * scheme.stocklike
            freed = _tied(scheme, position.size, position.price) + profit
            tied = _tied(scheme, shares, close)
            spare += freed - tied - gap * abs(tied - _tied(scheme, position.size, close))
            spare -= 2 * scheme.getcommission(shares - position.size, close)  # once for each leg
            if (bought := shares - max(position.size, 0)) > 0:
                purchases[instrument] = bought
                cost += _tied(scheme, bought, close)
        spare -= TOLERANCE * cost
        if spare >= 0 or not purchases:
            return wanted
        targets = dict(wanted)
        for instrument, bought in purchases.items():
            targets[instrument] -= bought * min(1.0, -spare / (cost * (1 + gap)))
            if self._rules.positions.whole_shares:
                targets[instrument] = whole(targets[instrument], 1.0)
            if not targets[instrument]:
                symbol = self._symbols[instrument]
                log.warning("On %s the broker has no cash to buy %s. It waits.", book.day, symbol)
        if not self._told_of_cash:
            self._told_of_cash = True
            log.warning(
                "From %s on, purchases are cut to the broker's cash, with room for a gap. For full"
                " positions, let it lend: cerebro.broker.setcommission(leverage=100).",
                book.day,
            )
        return targets

    def _worth(self, instrument: int, price: float) -> float:
        scheme = self._schemes[instrument]
        return float(price if scheme.stocklike else scheme.profitandloss(1, 0.0, price))


def _tied(scheme: bt.CommInfoBase, shares: float, price: float) -> float:
    """The stock broker's cash that a position uses. A short's proceeds make it negative."""
    value: float = scheme.getvaluesize(shares, price)
    return value / float(scheme.get_leverage()) if value > 0 else value


def _same_side(first: float, second: float) -> bool:
    return first * second > 0 or first == second
