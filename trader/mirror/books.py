"""The account's positions and fills beside the broker's, from the database alone."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from storage import broker, runs
from storage.broker import BrokerOrder, Link
from storage.database import Database
from strategies.rules import BASIS_POINT
from trader.accounts.account import frozen_days
from trader.accounts.health import health
from trader.accounts.orders import split_ratios
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.market import fill_prices
from trader.mirror.alpaca import broker_symbol
from trader.text.numbers import MISSING, listed, money, number, plural, shares
from trader.text.terminal import Page, Readable, Table

ORDERS_SHOWN = 10
WEEK = timedelta(weeks=1)
AT_THE_OPEN = "the open"


@dataclass(repr=False)
class BrokerBooks(Readable):
    """A paper account beside the broker account that mirrors it.

    `positions` has one row per symbol, with the `simulated`, `target` and `broker` shares. `orders`
    has one row per order ever sent, with the broker's fill beside the simulated one. There,
    `slippage_bps` is in basis points, positive if the broker's price was worse, and `delay_seconds`
    counts from the open. `sent` has the ids of the orders that this sync posted, and `planned` the
    orders that a sync would send after this link.
    """

    name: str
    link: Link
    positions: pd.DataFrame
    orders: pd.DataFrame
    headline: str = ""
    sent: list[str] = field(default_factory=list)
    planned: list[dict[str, Any]] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        """A sentence for each symbol that the broker could not bring to its target."""
        return self.link.problems

    def as_dict(self) -> dict[str, Any]:
        seen = self.link.seen or {}
        return {
            "name": self.name,
            "broker_account": self.link.broker_account,
            "seen_at": seen.get("at"),
            "broker_equity": seen.get("equity"),
            "obstacle": seen.get("obstacle"),
            "problems": self.problems,
            "sent": self.sent,
            "planned": self.planned,
            "positions": self.positions.to_dict("records"),
            "orders": self.orders.to_dict("records"),
        }

    def page(self) -> Page:
        seen = self.link.seen or {}
        title = f"{self.name} at the broker, as of {seen.get('at', MISSING)}"
        obstacle = seen.get("obstacle") and f"Nothing is sent now, because {seen['obstacle']}."
        tables = self.tables()
        if self.planned:
            rows = [
                [each["symbol"], _action(each["intent"]), shares(abs(each["quantity"]))]
                for each in self.planned
            ]
            tables.insert(1, Table(["Symbol", "Order", "Shares"], rows, "A sync would send", 2))
        return Page(title, " ".join(filter(None, (self.headline, obstacle))), tables, self.notes())

    def tables(self) -> list[Table]:
        rows = [
            [row.symbol, *map(shares, (row.simulated, row.target, row.broker))]
            for row in self.positions.itertuples()
        ]
        header = ["Symbol", "Simulated", "Target", "Broker"]
        tables = [Table(header, rows, "Shares here and at the broker")]
        if len(self.orders):
            tables.append(self._order_table())
        return tables

    def notes(self) -> list[str]:
        notes = list(self.problems)
        ours = set(map(broker_symbol, self.positions["symbol"]))
        if others := [
            name for name in (self.link.seen or {}).get("positions", ()) if name not in ours
        ]:
            notes.append(
                f"The broker also holds {listed(others)}, which this account never touches."
            )
        prompt = self.orders[self.orders["timing"] == AT_THE_OPEN]["slippage_bps"].dropna()
        if len(prompt):
            notes.append(
                f"Mean slippage is {number(prompt.mean(), ',.1f')} basis points (bp) over"
                f" {plural(len(prompt), 'fill')} sent before the open; positive is worse than the"
                " simulated price. A paper broker fills at its quote, so real fills may differ."
            )
        return notes

    def _order_table(self) -> Table:
        rows = [
            [
                str(order.date),
                order.symbol,
                _action(order.intent),
                order.status.replace("_", " "),
                order.timing,
                f"{shares(abs(order.filled))} of {shares(abs(order.quantity))}",
                money(order.price),
                money(order.simulated_price),
                number(order.slippage_bps, ",.1f"),
                number(order.delay_seconds, ",.0f"),
            ]
            for order in self.orders[-ORDERS_SHOWN:].itertuples()
        ]
        header = [
            "Day",
            "Symbol",
            "Order",
            "Status",
            "Sent for",
            "Filled",
            "Price",
            "Simulated",
            "Slippage, bp",
            "Delay, seconds",
        ]
        return Table(header, rows, "Latest orders at the broker", 5)


def broker_books(database: Database, name: str) -> BrokerBooks | None:
    """None if the account is not linked."""
    with database.read() as transaction:
        state = health(database, name)
        run = state.account.run
        if (link := broker.find_link(transaction, run.id)) is None:
            return None
        orders = broker.read_orders(transaction, link)
        since = min((order.session for order in orders), default=state.last_day)
        # A week earlier, so that a split on the first day shows.
        panel = frozen_days(transaction, state.account, min(since, state.last_day) - WEEK)
        trades = runs.read_rows(transaction, run.id, "trades", since)
    held = (link.seen or {}).get("positions", {})
    positions = pd.DataFrame(
        [
            (
                row.symbol,
                row.shares,
                state.targets[row.symbol],
                held.get(broker_symbol(row.symbol), 0.0),
            )
            for row in state.positions.itertuples()
        ],
        columns=["symbol", "simulated", "target", "broker"],
    )
    simulated = _simulated_fills(panel, state.account.settings, trades)
    return BrokerBooks(name, link, positions, _beside(orders, simulated))


def _simulated_fills(panel: Panel, settings: Settings, trades: pd.DataFrame) -> pd.DataFrame:
    """By day and symbol, in real shares: the price that an order would get, and its size."""
    traded_columns = panel.columns(settings.traded)
    factors = panel.split_factor[:, traded_columns]
    index = pd.MultiIndex.from_product([panel.dates, settings.traded], names=["date", "symbol"])
    traded = trades.groupby(["date", "symbol"])["quantity"].sum().reindex(index, fill_value=0.0)
    columns = {
        "simulated_quantity": traded.to_numpy() * factors.ravel(),
        "simulated_price": (fill_prices(panel, settings) / factors).ravel(),
        "split": np.isfinite(split_ratios(panel)[:, traded_columns]).ravel(),
        "no_open": np.isnan(panel.open[:, traded_columns]).ravel(),
    }
    return pd.DataFrame(columns, index)


def _beside(orders: list[BrokerOrder], simulated: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(orders, columns=BrokerOrder._fields).rename(columns={"session": "date"})
    keys = pd.MultiIndex.from_arrays([pd.to_datetime(table["date"]), table["symbol"]])
    matched = simulated.reindex(keys).reset_index(drop=True)
    table = table.astype({"price": float, "quantity": float}).join(
        matched.drop(columns=["split", "no_open"])
    )
    worse = np.sign(table["quantity"]) * (table["price"] / table["simulated_price"] - 1)
    table["slippage_bps"] = worse / BASIS_POINT
    table["delay_seconds"] = [_seconds(order.opens_at, order.filled_at) for order in orders]
    table["timing"] = np.select(
        [
            matched["split"].eq(True),
            matched["no_open"].eq(True),  # The simulation filled at the close, hours later.
            table.duplicated(["date", "symbol"]),
            np.array([_seconds(order.opens_at, order.sent_at) >= 0 for order in orders], bool),
        ],
        ["a split day", "a day with no open", "a second order", "later in the day"],
        AT_THE_OPEN,
    )
    return table.drop(columns=["run_id", "opens_at"])


def _seconds(start: str, end: str | None) -> float:
    if end is None:
        return np.nan
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()


def _action(intent: str) -> str:
    return intent.replace("_", " ")
