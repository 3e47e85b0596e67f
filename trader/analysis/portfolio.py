"""A run's ledger beside its prices, and the series that follow from the two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.runs import DailyRows
from strategies.rules import BASIS_POINT
from trader.analysis.performance import performance, returns_of
from trader.analysis.significance import interval_reach
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.horizon import SIGNAL_COLUMNS
from trader.engine.market import allocation, cash_returns, fill_prices

# No run is judged at lower costs than these, in basis points of traded value.
LEAST_COST_BPS = 2.0
# Summing trades leaves this share of a position where the account holds exactly nothing.
DUST = 1e-9


@dataclass(frozen=True)
class Portfolio:
    """Frames are by date, with one column per target, and arrays are (days, targets) or (days,).

    Only a paper account has `terms`: its settings, oldest first, each with the day after which it
    applied. `corrections` are its late dividends: `date`, `symbol`, `ex_date` and `amount`.
    """

    settings: Settings
    panel: Panel
    history: DailyRows
    terms: Sequence[tuple[date | None, Settings]] = ()
    corrections: pd.DataFrame | None = None

    @cached_property
    def pnl(self) -> pd.DataFrame:
        return self.history.pnl.set_index("date")

    @cached_property
    def equity(self) -> Floats:
        equity: Floats = self.history.pnl["equity"].to_numpy()
        return equity

    @cached_property
    def start(self) -> int:
        """The panel's row of the first signal."""
        return self.panel.row(self.history.pnl["date"].iloc[0])

    @cached_property
    def days(self) -> Panel:
        """The part of the panel that was traded."""
        return self.panel[self.start : self.start + len(self.equity)]

    @cached_property
    def signals(self) -> Floats:
        return self._by_target("signal")

    @cached_property
    def taken_signals(self) -> Floats:
        """Zero where a signal led to no position, as when it was too small for a whole share."""
        held = self._held != 0
        return np.where(held | np.vstack([held[1:], held.any(axis=0)]), self.signals, 0.0)

    @cached_property
    def forecasts(self) -> Floats:
        """The forecasts that were traded: of the period for which each position is held."""
        return self._by_target("forecast")

    @property
    def next_day_forecasts(self) -> Floats:
        """The forecasts of the next close. Release 0.1.0 traded these, and stored no others."""
        column = SIGNAL_COLUMNS["same-close"]
        if column not in self.history.signals:
            return self.forecasts
        return np.where(np.isnan(own := self._by_target(column)), self.forecasts, own)

    @cached_property
    def quantities(self) -> Floats:
        """The shares bought, or sold if negative, on each day."""
        return self.daily_sums(self.history.trades["quantity"].to_numpy())

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The shares held at each close; negative if short."""
        return self._dated(self._held)

    @cached_property
    def holdings(self) -> pd.DataFrame:
        """The value of those shares; negative if short."""
        return self._dated(self._held * self._closes)

    @cached_property
    def weights(self) -> Floats:
        """Holdings over equity at each close; 0 once the account is ruined."""
        return self._held * self._closes / np.where(self.equity > 0, self.equity, np.inf)[:, None]

    @cached_property
    def turnover(self) -> Floats:
        """Each day's traded value, over the equity that the day began with."""
        trades = self.history.trades
        values = np.abs(trades["quantity"].to_numpy() * trades["price"].to_numpy())
        turnover: Floats = self.daily_sums(values).sum(axis=1) / self._opening_equity
        return turnover

    @cached_property
    def fee_drag(self) -> Floats:
        """Each day's fees, over the equity that the day began with."""
        drag: Floats = self.history.pnl["fees"].to_numpy() / self._opening_equity
        return drag

    @cached_property
    def cost(self) -> float:
        """The fees of every kind that were paid on one unit of traded value."""
        traded = self.turnover.sum()
        return float(self.fee_drag.sum() / traded) if traded else self.settings.costs.proportional

    @property
    def undercharged(self) -> float:
        """How far `cost` falls short of the least that a run is judged at."""
        shortfall = LEAST_COST_BPS * BASIS_POINT - self.cost
        return shortfall if shortfall > DUST else 0.0

    @cached_property
    def equity_at_least_cost(self) -> pd.Series:
        """Equity from the same trades, after the larger of the run's costs and 2 bp."""
        return pd.Series(self.recharged(self.undercharged * self.turnover), self.days.dates)

    def recharged(self, drag: Floats) -> Floats:
        """Equity at each close, had each day cost this further share of its opening equity."""
        return self.settings.trading.cash * np.cumprod(self._growth - drag)

    def growth_at_cost(self, charge: float) -> Floats:
        """Each day's growth of equity, had commission and slippage together been `charge`."""
        charged = self.on_each_day(lambda terms: np.array([terms.costs.proportional]))
        return self._growth + (charged - charge) * self.turnover

    @cached_property
    def cash_returns(self) -> Floats:
        """What cash earned from each close to the next."""
        return self.on_each_day(lambda terms: np.append(0, cash_returns(terms, self.days)))[1:]

    def excess_returns(self, equity: Floats) -> Floats:
        """The returns over cash of any equity curve on the run's dates."""
        return returns_of(np.asarray(equity), self.settings.trading.cash) - self.cash_returns

    @property
    def reach(self) -> float:
        """The standard errors to each side of a 95% interval."""
        periods = len(self.equity) - 1
        return interval_reach(periods, self.panel.periods_per_year, watched=bool(self.terms))

    def performance(self, equity: Floats) -> dict[str, float]:
        """The figures of an equity curve that starts with the run's. A ruin may end it early."""
        interest, cash = self.cash_returns[: len(equity) - 1], self.settings.trading.cash
        return performance(equity, cash, interest, self.panel.periods_per_year, self.reach)

    def daily_sums(self, by_trade: Floats) -> Floats:
        """Add up a value of each trade by its day and target."""
        sums = np.zeros(self._closes.shape)
        np.add.at(sums, self._trade_places, by_trade)
        return sums

    def on_each_day(self, values: Callable[[Settings], Floats]) -> Floats:
        """Each day's row of `values`, as the terms in force that day give it."""
        (_, first), *later = self.terms or [(None, self.settings)]
        joined = values(first)
        joined = np.broadcast_to(joined, (len(self.equity), *joined.shape[1:])).copy()
        for after, terms in later:
            since = self.days.dates > pd.Timestamp(after)
            joined[since] = np.broadcast_to(values(terms), joined.shape)[since]
        return joined

    @cached_property
    def target_returns(self) -> Floats:
        """(days - 1, targets): the total returns of each, bought at the first possible fill."""
        return self._returns_from_first_fill(self.settings.traded)

    @cached_property
    def buy_and_hold(self) -> pd.Series:
        """Equity from buying the benchmark at the strategy's first possible fill, free of costs.

        Distributions are reinvested, and several targets are rebalanced at each month's end.
        """
        returns, weights = self.target_returns, np.array(allocation(self.settings))
        if benchmark := self.settings.trading.benchmark:
            returns, weights = self._returns_from_first_fill([benchmark]), np.ones(1)
        grown = np.vstack([np.ones(len(weights)), np.cumprod(1 + returns, axis=0)])
        months = self.days.dates.to_numpy().astype("datetime64[M]")
        rebalanced = np.maximum(months.searchsorted(months) - 1, 0)[1:]
        growth = ((grown[1:] / grown[rebalanced]) @ weights) / (
            (grown[:-1] / grown[rebalanced]) @ weights
        )
        equity = self.settings.trading.cash * np.append(1, np.cumprod(growth))
        return pd.Series(equity, self.days.dates)

    def _returns_from_first_fill(self, symbols: list[str]) -> Floats:
        days, first = self.days, self.terms[0][1] if self.terms else self.settings
        returns = days.total_returns(symbols)
        if first.trading.fill != "same-close" and len(returns):
            holding = first.changed("trading", targets=symbols, instruments={})
            bought = fill_prices(days[1:2], holding)[0]
            returns[0] = np.nan_to_num(days.close[1, days.columns(symbols)] / bought - 1)
        return returns

    @cached_property
    def _opening_equity(self) -> Floats:
        return np.append(self.settings.trading.cash, self.equity[:-1])

    @property
    def _growth(self) -> Floats:
        return self.equity / self._opening_equity

    @cached_property
    def _closes(self) -> Floats:
        return self.days.close[:, self.days.columns(self.settings.traded)]

    @cached_property
    def _held(self) -> Floats:
        held = self.quantities.cumsum(axis=0)
        return np.where(np.abs(held) > DUST * np.maximum.accumulate(np.abs(held)), held, 0.0)

    @cached_property
    def _trade_places(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        trades = self.history.trades
        rows = self.days.dates.to_numpy().searchsorted(trades["date"].to_numpy())
        codes, symbols = trades["symbol"].factorize()
        return rows, np.array(list(map(self.settings.traded.index, symbols)), np.intp)[codes]

    def _dated(self, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, self.pnl.index, self.settings.traded)

    def _by_target(self, column: str) -> Floats:
        """Each day has a row for every target, in the same order."""
        signals, targets = self.history.signals, self.settings.trading.targets
        order = signals["symbol"].iloc[: len(targets)].tolist()
        values: Floats = signals[column].to_numpy(dtype=float).reshape(-1, len(targets))
        return values[:, [order.index(target) for target in targets]]
