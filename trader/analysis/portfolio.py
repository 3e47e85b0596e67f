"""A run's ledger beside its prices, and the series that follow from the two."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage.runs import DailyRows
from trader.analysis.calls import fill_prices
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.trading import allocation


@dataclass(frozen=True)
class Portfolio:
    """Frames are by date, with a column a target, unless they say otherwise."""

    settings: Settings
    panel: Panel
    history: DailyRows

    @cached_property
    def pnl(self) -> pd.DataFrame:
        return self.history.pnl.set_index("date")

    @cached_property
    def start(self) -> int:
        """The panel's row of the first signal."""
        return self.panel.row(self.pnl.index[0])

    @cached_property
    def days(self) -> Panel:
        """The part of the panel that was traded."""
        return self.panel[self.start : self.start + len(self.pnl)]

    @cached_property
    def signals(self) -> Floats:
        return self._by_target("signal")

    @cached_property
    def forecasts(self) -> Floats:
        return self._by_target("forecast")

    @cached_property
    def shares(self) -> pd.DataFrame:
        """Held at each close."""
        held = self.traded("quantity").cumsum()
        # Summing a position's trades leaves dust where the account holds exactly nothing.
        return held.where(held.abs() > 1e-9 * held.abs().cummax(), 0.0)

    @cached_property
    def holdings(self) -> pd.DataFrame:
        """Signed value at each close."""
        return self.shares * self.days.close[:, self.days.columns(self.settings.traded)]

    @cached_property
    def traded_value(self) -> pd.Series:
        return self.traded("value").sum(axis=1)

    def growth_at_cost(self, charge: float) -> Floats:
        """Each day's growth of equity, had commission and slippage together been `charge`."""
        uncharged, turnover = self._uncharged_growth
        return uncharged - charge * turnover

    @cached_property
    def turnover(self) -> Floats:
        """Each day's traded value, over the equity that the day began with."""
        return self._uncharged_growth[1]

    @cached_property
    def _uncharged_growth(self) -> tuple[Floats, Floats]:
        equity = self.pnl["equity"]
        before = equity.shift(fill_value=self.settings.trading.cash).to_numpy()
        turnover = self.traded_value.to_numpy() / before
        return equity.to_numpy() / before + self.settings.costs.proportional * turnover, turnover

    def traded(self, column: str) -> pd.DataFrame:
        """Each day's sum of a column of the trades, or of their `value` or signed `cost`."""
        trades = self.history.trades
        cost = trades["quantity"] * trades["price"]
        amounts = trades.assign(cost=cost, value=cost.abs())[column]
        sums = np.zeros((len(self.pnl), len(self.settings.traded)))
        days = self.pnl.index.get_indexer(trades["date"])
        np.add.at(
            sums, (days, pd.Index(self.settings.traded).get_indexer(trades["symbol"])), amounts
        )
        return pd.DataFrame(sums, self.pnl.index, self.settings.traded)

    @cached_property
    def buy_and_hold(self) -> pd.Series:
        """Equity from buying at the strategy's first possible fill, free of costs.

        Distributions are reinvested, and several targets are rebalanced at each month's end.
        """
        days, settings = self.days, self.settings
        growth = np.ones((len(days), len(settings.traded)))
        growth[1:] += days.total_returns(settings.traded)
        if settings.trading.fill != "same-close" and len(days) > 1:
            bought = fill_prices(days[1:2], settings)[0]
            growth[1] = np.nan_to_num(days.close[1, days.columns(settings.traded)] / bought, nan=1)
        weights = np.array(allocation(settings))
        months = days.dates.to_period("M").asi8
        within_month = pd.DataFrame(growth).groupby(months).cumprod() @ (weights / weights.sum())
        before = within_month.groupby(months).shift(fill_value=1.0)
        return (settings.trading.cash * (within_month / before).cumprod()).set_axis(self.pnl.index)

    def _by_target(self, column: str) -> Floats:
        table = self.history.signals.pivot(index="date", columns="symbol", values=column)
        values: Floats = table[self.settings.trading.targets].to_numpy(dtype=float)
        return values
