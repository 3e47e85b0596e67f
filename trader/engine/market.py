"""What the strategy is given: a panel's prices beside the forecasts, and the rules of trading."""

import numpy as np

from models.forecaster import Floats
from strategies.records import Market
from strategies.rules import DAYS_A_YEAR, MAX_DAYS, Rules
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.panel import STALE_AFTER, Panel
from trader.engine.horizon import misses_next_day
from trader.engine.schedule import due

MAX_YIELD_PERCENT = 60


def allocation(settings: Settings) -> list[float]:
    """Each target's share of equity."""
    targets = settings.trading.targets
    return [settings.positions.weights.get(target, 1 / len(targets)) for target in targets]


def fill_prices(panel: Panel, settings: Settings) -> Floats:
    """(days, targets): the price of an order that fills on each day; NaN on a day with no bar."""
    columns = panel.columns(settings.traded)
    prices = panel.close[:, columns]
    if settings.trading.fill == "next-open":
        opens = panel.open[:, columns]
        prices = np.where(np.isnan(opens), prices, opens)
    return np.where(panel.age[:, columns] > 0, np.nan, prices)


def cash_returns(settings: Settings, panel: Panel) -> Floats:
    """(days - 1,): what cash earns from each close to the next, at the rate known at the first."""
    years: Floats = np.diff(panel.dates.to_numpy()) / np.timedelta64(DAYS_A_YEAR, "D")
    rate = settings.costs.cash_rate
    if not isinstance(rate, str):
        return years * rate
    percent = panel.close[:-1, panel.symbols.index(rate)]
    for row in np.flatnonzero(np.abs(percent) > MAX_YIELD_PERCENT)[:1]:
        raise InputError(
            f"{rate} is {percent[row]:g} on {panel.dates[row].date()}, which looks like a price."
            " costs.cash_rate needs a yield in percent a year, such as ^IRX or FRED's DTB3."
        )
    return years * percent / 100


def history_needed(settings: Settings) -> int:
    """The rows that a panel must have before the first day traded, if there are that many."""
    every = settings.positions.rebalance_every
    counts_from_anchor = isinstance(every, int) and every > 1
    return MAX_DAYS if counts_from_anchor else settings.positions.volatility_window


def rules_of(settings: Settings, *, paused: bool = False) -> Rules:
    fill = settings.trading.fill
    return Rules(fill, settings.costs, settings.positions, allocation(settings), paused)


def market_of(
    settings: Settings, panel: Panel, start: int, forecasts: Floats, *, opens_run: bool
) -> Market:
    """The days of `forecasts` (days, targets), the first of which is the panel's row `start`.

    A day that `opens_run` is a rebalancing day, so that a new run need not wait for the next.
    """
    end, lead = start + len(forecasts), min(start, settings.positions.volatility_window)
    known, days = panel[start - lead : end], panel[start:end]
    columns = panel.columns(settings.traded)
    rebalances = [True] * len(days)
    if (every := settings.positions.rebalance_every) != 1:
        rebalances = due(panel.dates, every, settings.schedule.anchor)[start:end].tolist()
        rebalances[0] |= opens_run
    return Market(
        dates=days.dates.to_numpy().astype("datetime64[D]").tolist(),
        symbols=settings.traded,
        open=days.open[:, columns],
        close=days.close[:, columns],
        fill_price=fill_prices(days, settings),
        fills_at_close=misses_next_day(settings, days, settings.trading.fill),
        suspended=days.age[:, columns] > STALE_AFTER,
        distribution=days.distribution[:, columns],
        split_factor=days.split_factor[:, columns],
        forecast=forecasts,
        rebalances=rebalances,
        cash_return=np.append(0.0, cash_returns(settings, known))[lead:].tolist(),
        returns=known.total_returns(settings.traded),
        changes=known.change[1:, panel.columns(settings.trading.targets)],
        periods_per_year=panel.periods_per_year,
    )
