"""Our backtrader broker: the Bookkeeper, behind backtrader's orders and positions."""

from collections import defaultdict, deque
from datetime import date
from itertools import count
from typing import Any

import backtrader as bt

from strategies.accounting import Bookkeeper
from strategies.records import Book, Market, Trade
from strategies.rules import Rules


class BookBroker(bt.BrokerBase):  # type: ignore[misc]
    """Fills market orders by the run's fill rule, at the run's costs, and never for want of cash.

    backtrader's own broker pays no distributions, books same-close fills a day late, never fills
    on the last bar and refuses an order that exceeds the cash after a gap. This one rejects limit
    and stop orders. A commission scheme is charged on top of the run's costs. Cerebro's first
    feed is the clock, and an instrument's feed has its symbol as its name.
    """

    def __init__(self, market: Market, book: Book, rules: Rules) -> None:
        self._market, self._opening, self._rules = market, book.copy(), rules
        super().__init__()

    def init(self) -> None:
        """Return to the opening book. backtrader calls this before each run."""
        super().init()
        self.keeper = Bookkeeper(self._market, self._opening.copy(), self._rules)
        self.startingcash = self.keeper.equity
        self.positions: dict[Any, bt.Position] = defaultdict(bt.Position)
        self._open: dict[Any, list[bt.Order]] = defaultdict(list)
        self._notifications: deque[bt.Order] = deque()
        self._reported = 0  # of the keeper's trades

    def start(self) -> None:
        super().start()
        self._clock, named = self.cerebro.datas[0].datetime, self.cerebro.datasbyname
        self._rows = dict(zip(map(date.toordinal, self._market.dates), count()))
        symbols = self._market.symbols
        self._feeds = {symbol: named[symbol] for symbol in symbols if symbol in named}
        self._instruments = {feed: symbols.index(symbol) for symbol, feed in self._feeds.items()}
        if self._feeds:
            self.keeper.surcharge = self._scheme_commission

    def getcash(self) -> float:
        return self.keeper.book.cash

    def setcash(self, cash: float) -> None:
        """Set the cash that a run starts with."""
        self._opening.cash = cash
        self.init()

    def getvalue(self, datas: list[Any] | None = None) -> float:
        """Equity at the latest close, or the value of the positions in `datas`."""
        if datas is None:
            return self.keeper.equity
        return float(sum(self.positions[data].size * data.close[0] for data in datas))

    get_cash, set_cash, get_value = getcash, setcash, getvalue
    fundvalue = property(getvalue)
    fundshares = 1.0

    def getposition(self, data: Any) -> bt.Position:
        return self.positions[data]

    def get_orders_open(self) -> list[bt.Order]:
        return [order for orders in self._open.values() for order in orders]

    def get_notification(self) -> bt.Order | None:
        return self._notifications.popleft() if self._notifications else None

    def buy(self, owner: Any, data: Any, size: float, **terms: Any) -> bt.Order:
        return self.submit(_order(bt.BuyOrder, owner, data, size, **terms))

    def sell(self, owner: Any, data: Any, size: float, **terms: Any) -> bt.Order:
        return self.submit(_order(bt.SellOrder, owner, data, size, **terms))

    def submit(self, order: bt.Order) -> bt.Order:
        order.submit()
        self._notify(order)
        instrument = self._instruments.get(order.data)
        if instrument is None or self.keeper.book.ruined or not self._is_plain(order, instrument):
            order.reject()
            self._notify(order)
            return order
        order.accept()
        self._notify(order)
        self._open[order.data].append(order)
        self._net(order.data)
        return order

    def cancel(self, order: bt.Order) -> None:
        if order in self._open[order.data]:
            self._cancel([order])
            self._net(order.data)

    def open_day(self) -> None:
        """Bring the account to the close of the clock's day, through any days that it skipped.

        A strategy that trades at that same close calls this first.
        """
        keeper, row = self.keeper, self._rows[int(self._clock[0])]
        while keeper.row < row and not keeper.book.ruined:
            if keeper.is_open:
                keeper.close_day()
            keeper.open_day()
        if self._feeds:
            self._report_fills()

    def next(self) -> None:
        self.open_day()
        if self.keeper.is_open:
            self.keeper.close_day()
        if self._feeds:
            self._report_fills()

    def _report_fills(self) -> None:
        for trade in self.keeper.trades[self._reported :]:
            self._report(trade)
        self._reported = len(self.keeper.trades)
        if self.keeper.book.ruined:
            self._cancel(self.get_orders_open())

    def _is_plain(self, order: bt.Order, instrument: int) -> bool:
        if order.parent is not None or not order.transmit or order.oco is not None:
            return False
        at_close = self._rules.fill != "next-open"
        at_close |= self._market.fills_at_close[self.keeper.row, instrument]
        return bool(order.exectype == order.Market or (order.exectype == order.Close and at_close))

    def _net(self, feed: Any) -> None:
        """An instrument's open orders fill as one, and cancel each other if they offset."""
        book, instrument = self.keeper.book, self._instruments[feed]
        held = book.shares[instrument]
        wanted = sum((order.size for order in self._open[feed]), held)
        book.pending[instrument] = None if wanted == held else wanted
        if wanted == held:
            self._cancel(self._open[feed])

    def _cancel(self, orders: list[bt.Order]) -> None:
        for order in list(orders):
            self._open[order.data].remove(order)
            order.cancel()
            self._notify(order)

    def _report(self, trade: Trade) -> None:
        """Execute the orders behind a fill. At ruin, the broker's own order takes their place."""
        feed = self._feeds[trade.symbol]
        if trade.fill == "ruin":
            self._cancel(self._open[feed])
            kind = bt.BuyOrder if trade.quantity > 0 else bt.SellOrder
            self._open[feed] = [_order(kind, None, feed, abs(trade.quantity))]
        orders = self._open.pop(feed)
        fee_per_share = trade.fee / sum(abs(order.size) for order in orders)
        position, scheme = self.positions[feed], self.getcommissioninfo(feed)
        for order in orders:
            cost = position.price
            size, price, opened, closed = position.update(
                order.size, trade.price, feed.datetime.datetime()
            )
            order.execute(
                dt=feed.datetime[0],
                size=order.size,
                price=trade.price,
                closed=closed,
                closedvalue=-closed * cost,
                closedcomm=abs(closed) * fee_per_share,
                opened=opened,
                openedvalue=opened * trade.price,
                openedcomm=abs(opened) * fee_per_share,
                margin=None,
                pnl=-closed * (trade.price - cost),
                psize=size,
                pprice=price,
            )
            order.addcomminfo(scheme)
            self._notify(order)

    def _scheme_commission(self, instrument: int, quantity: float, price: float) -> float:
        feed = self._feeds[self._market.symbols[instrument]]
        return float(self.getcommissioninfo(feed).getcommission(quantity, price))

    def _notify(self, order: bt.Order) -> None:
        self._notifications.append(order.clone())


def _order(
    kind: type[bt.Order], owner: Any, data: Any, size: float, plimit: Any = None, **terms: Any
) -> bt.Order:
    """Keywords that are no terms of an order become its `info`, as on backtrader's broker."""
    info = {name: terms.pop(name) for name in list(terms) if not hasattr(kind.params, name)}
    order = kind(owner=owner, data=data, size=size, pricelimit=plimit, **terms)
    order.addinfo(**info)
    return order
