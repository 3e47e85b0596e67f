"""Hands prices and forecasts to the strategy, and turns its ledger into rows."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.runs import DailyRows
from strategies.records import Book, DailyPnl, Ledger, Trade
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.core.importing import import_quickly
from trader.data.panel import Panel
from trader.engine.market import market_of, rules_of

EPOCH_ORDINAL = 719_163  # of 1970-01-01
SECONDS_A_DAY = 86_400


def trade(
    settings: Settings,
    panel: Panel,
    start: int,
    forecasts: Floats,
    book: Book | None = None,
    *,
    paused: bool = False,
    corrections: Mapping[date, float] | None = None,
    keep_books: bool = False,
) -> Ledger:
    """Trade `forecasts` (days, targets), the first of which is dated at the panel's row `start`.

    `book` is where an earlier run stopped. `corrections` are cash by day, booked as distributions.
    With `keep_books`, the ledger has the book after each day.
    """
    import_quickly("backtrader")
    from strategies.outlook import StoredOutlook
    from strategies.simulation import simulate
    from trader.engine.strategy import SignStrategy

    market = market_of(settings, panel, start, forecasts, opens_run=book is None)
    market = replace(market, corrections=dict(corrections or {}))
    outlook = StoredOutlook(market, rules_of(settings, paused=paused), settings.trading.targets)
    book = book or Book.opened(settings.trading.cash, len(settings.traded))
    try:
        return simulate(outlook, book, SignStrategy, keep_books=keep_books)
    except OverflowError as error:
        raise InputError(
            f"{error} Lower positions.weights, and check that no predictor holds the future."
        ) from None


def cerebro_of(
    settings: Settings, panel: Panel, start: int, forecasts: Floats, strategy: Any = None
) -> Any:
    """A Cerebro that trades as `trade` does, with feeds and orders for analyzers to watch.

    `strategy` runs in SignStrategy's place. A subclass of it is given the same forecasts.
    """
    from strategies.outlook import StoredOutlook
    from strategies.simulation import observed_cerebro
    from trader.engine.strategy import SignStrategy

    market = market_of(settings, panel, start, forecasts, opens_run=True)
    outlook = StoredOutlook(market, rules_of(settings), settings.trading.targets)
    return observed_cerebro(outlook, settings.trading.cash, strategy or SignStrategy)


def ledger_history(
    ledger: Ledger,
    targets: list[str],
    forecasts: Floats,
    reasons: NDArray[np.object_],
    retrainings: pd.DataFrame,
) -> DailyRows:
    """The rows to store. `forecasts` and `reasons` are (days, targets), and are cut at ruin."""
    pnl = pnl_frame(ledger)
    days = len(pnl)
    reasons = reasons[:days].copy()
    for row, day in enumerate(ledger.pnl if ledger.cooling_off else ()):
        if stopped := ledger.cooling_off.get(day.date):
            reasons[row] = [own or stop for own, stop in zip(reasons[row], stopped, strict=True)]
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
    return DailyRows(used, signals, _dated_frame(ledger.trades, Trade), pnl)


def pnl_frame(ledger: Ledger) -> pd.DataFrame:
    return _dated_frame(ledger.pnl, DailyPnl)


def _dated_frame(
    rows: list[Trade] | list[DailyPnl], row_type: type[Trade | DailyPnl]
) -> pd.DataFrame:
    kinds = row_type.__annotations__
    table = np.fromiter(
        rows, [(name, float if kind is float else object) for name, kind in kinds.items()]
    )
    columns = {
        name: pd.array(table[name], str) if kind is str else table[name]
        for name, kind in kinds.items()
    }
    # By way of ordinals, because NumPy converts date objects slowly.
    ordinals = np.fromiter(map(date.toordinal, table["date"]), int)
    columns["date"] = ((ordinals - EPOCH_ORDINAL) * SECONDS_A_DAY).astype("datetime64[s]")
    return pd.DataFrame(columns)
