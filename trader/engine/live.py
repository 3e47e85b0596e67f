"""The walk-forward, on bars that arrive one at a time."""

import math
from bisect import bisect_left
from datetime import date

import numpy as np
import pandas as pd

from models.forecaster import Floats
from storage.database import Database
from trader.config.data_settings import Derived
from trader.config.registry import build_lineup
from trader.config.settings import Settings
from trader.data.alignment import align
from trader.data.dataset import resolve_targets
from trader.data.exchanges import exchange_by_name, exchange_code
from trader.data.listing import Listing
from trader.data.panel import Panel, ShortHistoryError
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan, make_plan
from trader.engine.schedule import retraining_dates

_FIELDS = pd.Index(["open", "high", "low", "close", "volume", "distribution", "split_factor"])


class LiveForecasts:
    """Gives each day the forecast that a backtest of the bars so far would end on.

    Models are fitted as they fall due, and cached in `database`.
    """

    def __init__(
        self,
        settings: Settings,
        symbols: list[str],
        database: Database,
        workers: Workers | None = None,
    ) -> None:
        self.settings = resolve_targets(settings, symbols)
        self.panel: Panel | None = None  # the aligned history, once every series has begun
        # (days of the panel, targets): the forecasts so far, NaN before the first model.
        self.values: Floats = np.empty((0, len(self.settings.traded)))
        self._database = database
        self._workers = workers or Workers(1)
        self._lineup = build_lineup(settings.model)
        self._histories = {symbol: _History() for symbol in symbols}
        self._exchanges = {symbol: exchange_by_name(symbol) for symbol in symbols} | {
            symbol: exchange_code(name) for symbol, name in settings.data.exchange.items()
        }
        sources = (Derived.of(name).source for name in settings.data.derived)
        self._uses_open = {*self.settings.traded, *sources}
        self._latest = date.min
        self._fitted: list[list[str]] = []

    def add(
        self,
        symbol: str,
        day: date,
        *,
        close: float,
        open: float = math.nan,
        high: float = math.nan,
        low: float = math.nan,
        volume: float = math.nan,
        distribution: float = 0.0,
    ) -> None:
        """Take a finished bar. It replaces any that the symbol has from `day` on."""
        data = self.settings.data
        self._latest = max(self._latest, day)
        if symbol not in self._uses_open:  # Judging opens is much of each day's work.
            open = math.nan
        if (data.start or day) <= day <= (data.end or day) and math.isfinite(close):
            self._histories[symbol].put(day, (open, high, low, close, volume, distribution, 1.0))

    def forecast(self) -> Floats | None:
        """Bring `panel` and `values` up to date, and return the latest day's row of `values`.

        None means that the day is not one of the run's: the targets have no bar on it, or its week
        or month is unfinished.
        """
        none_yet = np.full(len(self.settings.traded), np.nan)
        if not all(history.days for history in self._histories.values()):
            return none_yet
        listings = {
            symbol: Listing(history.bars(), self._exchanges[symbol])
            for symbol, history in self._histories.items()
        }
        try:
            self.panel = panel = align(listings, self.settings)
        except ShortHistoryError:
            return none_yet
        is_today = panel.dates[-1].date() == self._latest
        # Earlier days keep the forecasts that they had. Only the latest can be made again.
        settled = self.values[: len(panel) - is_today]
        self.values = np.vstack([settled, self._forecasts_from(panel, len(settled))])
        return self.values[-1] if is_today else None

    def _forecasts_from(self, panel: Panel, row: int) -> Floats:
        settings, lineup = self.settings, self._lineup
        values = np.full((len(panel) - row, len(settings.traded)), np.nan)
        try:
            scheduled = retraining_dates(panel.dates, settings.schedule, lineup.presample)
        except ShortHistoryError:
            return values
        first = max(row, panel.row(scheduled[0]), panel.row(settings.trading.start or scheduled[0]))
        if first == len(panel):
            return values
        start = panel.dates[first].date()
        if self._fitted:
            plan = make_plan(settings, panel, lineup, scheduled, start)
        else:
            plan = checked_plan(settings, panel, start)
        if plan.keys != self._fitted:
            Fitter(self._database, [plan], self._workers).finish()
            self._fitted = plan.keys
        values[first - row :] = forecast(plan, self._database).traded
        return values


class _History:
    """One symbol's bars, in arrays that grow by doubling."""

    def __init__(self) -> None:
        self.days: list[date] = []
        self._stamps = np.empty(256, "datetime64[s]")
        self._values = np.empty((256, len(_FIELDS)))

    def put(self, day: date, values: tuple[float, ...]) -> None:
        row = bisect_left(self.days, day)
        self.days[row:] = [day]
        if row == len(self._stamps):
            self._stamps = np.concatenate([self._stamps] * 2)
            self._values = np.concatenate([self._values] * 2)
        self._stamps[row], self._values[row] = day, values

    def bars(self) -> pd.DataFrame:
        count = len(self.days)
        return pd.DataFrame(self._values[:count], self._stamps[:count], _FIELDS)
