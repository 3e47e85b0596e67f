"""Hands prices and forecasts to the strategy, and turns its ledger into rows."""

from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.runs import DailyRows
from strategies.records import Book, DailyPnl, Ledger, Market, Trade
from strategies.rules import DAYS_A_YEAR
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.panel import STALE_AFTER, Panel

EPOCH_ORDINAL = 719_163  # of 1970-01-01
SECONDS_A_DAY = 86_400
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


def trade(
    settings: Settings,
    panel: Panel,
    start: int,
    forecasts: Floats,
    book: Book | None = None,
    *,
    paused: bool = False,
) -> Ledger:
    """Trade `forecasts` (days, targets), the first of which is dated at the panel's row `start`."""
    from strategies.strategy import simulate

    lead = min(start, settings.positions.volatility_window)
    known = panel[start - lead : start + len(forecasts)]
    days = known[lead:]
    columns = panel.columns(settings.traded)
    market = Market(
        dates=list(days.dates.date),
        symbols=settings.traded,
        open=days.open[:, columns],
        close=days.close[:, columns],
        distribution=days.distribution[:, columns],
        closed=days.age[:, columns] > 0,
        suspended=days.age[:, columns] > STALE_AFTER,
        forecast=forecasts,
        returns=known.total_returns(settings.traded),
        periods_per_year=panel.periods_per_year,
    )
    return simulate(
        market,
        book or Book.opened(settings.trading.cash, len(columns)),
        fill=settings.trading.fill,
        costs=settings.costs,
        positions=settings.positions,
        allocation=allocation(settings),
        paused=paused,
    )


def ledger_history(
    ledger: Ledger,
    targets: list[str],
    forecasts: Floats,
    reasons: NDArray[np.object_],
    retrainings: pd.DataFrame,
) -> DailyRows:
    pnl = pnl_frame(ledger)
    days = len(pnl)
    reasons = reasons[:days].copy()
    if ledger.book.ruined:
        reasons[-1] = "the account is ruined"
    signals = pd.DataFrame(
        {
            "date": pnl["date"].to_numpy().repeat(len(targets)),
            "symbol": targets * days,
            "forecast": forecasts[:days].ravel(),
            "signal": np.ravel(ledger.signals),
            "reason": pd.array(reasons.ravel(), dtype=str),
        }
    )
    used = retrainings[retrainings["date"] <= pnl["date"].iloc[-1]]
    return DailyRows(used, signals, trades_frame(ledger), pnl)


def pnl_frame(ledger: Ledger) -> pd.DataFrame:
    return _dated_frame(ledger.pnl, DailyPnl)


def trades_frame(ledger: Ledger) -> pd.DataFrame:
    return _dated_frame(ledger.trades, Trade)


def _dated_frame(
    rows: list[Trade] | list[DailyPnl], row_type: type[Trade | DailyPnl]
) -> pd.DataFrame:
    days, *others = zip(*rows, strict=True) if rows else [()] * len(row_type._fields)
    ordinals = np.array(list(map(date.toordinal, days)), dtype=int)
    columns = {"date": ((ordinals - EPOCH_ORDINAL) * SECONDS_A_DAY).astype("datetime64[s]")}
    for name, values in zip(row_type._fields[1:], others, strict=True):
        is_text = row_type.__annotations__[name] is str
        columns[name] = pd.array(values, dtype=str) if is_text else np.array(values, dtype=float)
    return pd.DataFrame(columns)
