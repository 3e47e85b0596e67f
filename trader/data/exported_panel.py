"""Takes back the panel that a run exported. Aligning its prices again could not be exact."""

import numpy as np
import pandas as pd

from storage.panels import StoredPanel
from trader.config.settings import Settings
from trader.data.alignment import PERIODS_PER_YEAR, changes
from trader.data.listing import Listing
from trader.data.opens import NextOpen
from trader.data.panel import Panel
from trader.data.timing import Clock, arrival_rows, dating_problems, trading_clock


def without_derived(listings: dict[str, Listing]) -> dict[str, Listing]:
    """Leave out the series that an exporting run derived, which are no symbols."""
    return {symbol: each for symbol, each in listings.items() if not _is_derived(each)}


def exported_panel(listings: dict[str, Listing], settings: Settings) -> Panel | None:
    """The exported rows as a panel; None unless all are such rows, and agree with `settings`."""
    listed = without_derived(listings)
    symbols = [*listed, *settings.data.derived]
    exports = [listings[symbol].aligned if symbol in listings else None for symbol in symbols]
    # Release 0.1.0 exported no judgement of the next open.
    tables = [
        rows if "next_open" in rows else rows.assign(next_open=NextOpen.UNJUDGED)
        for rows in exports
        if rows is not None
    ]
    if len(tables) < len(symbols) or len(dates := tables[0].index) < 2:
        return None
    if not all(rows.index.equals(dates) and set(Panel.ARRAYS) <= set(rows) for rows in tables):
        return None
    rows = pd.concat(tables).rename_axis("date").reset_index().sort_values("date", kind="stable")
    clock = Clock(pd.DatetimeIndex(dates).as_unit("s"), trading_clock(listed, settings).exchange)
    periods = PERIODS_PER_YEAR.get(settings.data.frequency, clock.periods_per_year)
    rows = rows.astype({"date": "datetime64[s]", "age": "int64", "next_open": "int64"})
    panel = Panel.restored(StoredPanel(symbols, periods, rows))
    for column, symbol in enumerate(listed):
        close, paid = panel.close[:, column], panel.distribution[:, column]
        transform = settings.data.transform_of(symbol)
        panel.change[1:, column] = changes(close[:-1], close[1:], paid[1:], transform)
    panel.change[0] = np.nan
    return panel if _agrees(panel, listed, clock, settings) else None


def _is_derived(listing: Listing) -> bool:
    rows = listing.aligned
    return rows is not None and bool(np.any(rows.get("next_open") == NextOpen.DERIVED))


def _agrees(panel: Panel, listings: dict[str, Listing], clock: Clock, settings: Settings) -> bool:
    """Whether the rows have this frequency, and use no open or bar that the settings rule out."""
    data = settings.data
    indices = [symbol for symbol, is_index in data.index.items() if is_index]
    if np.isfinite(panel.open[:, panel.columns(indices)]).any():
        return False
    if data.frequency != "as-given":
        return clock.periods_per_year < 1.5 * panel.periods_per_year
    for column, (symbol, listing) in enumerate(listings.items()):
        used = pd.DatetimeIndex(panel.bar_date[:, column].astype("datetime64[s]"))
        allowed = arrival_rows(symbol, listing, clock, settings, used)
        # Trading days cannot be counted from a bar that is older than the first row.
        if ((allowed > np.arange(len(panel))) & (used >= clock.dates[0])).any():
            return False
    return not dating_problems(listings, settings)
