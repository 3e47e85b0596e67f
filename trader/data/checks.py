"""Lists what is wrong or odd in screened bars: for `trader data check`, and for a run's notes."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from trader.config.settings import Settings
from trader.data import exchanges, spacing
from trader.data.listing import Listing
from trader.data.opens import open_findings
from trader.data.panel import STALE_AFTER
from trader.data.screen.findings import STRETCH_ROWS, Finding, stretches
from trader.data.timing import dating_problems
from trader.text.numbers import listed, plural

# Without a calendar, only a gap longer than any holiday stands out.
LONGEST_HOLIDAY_DAYS = 6
REPAIRS_IN_NOTES = 3


def check_listings(listings: dict[str, Listing], settings: Settings) -> list[tuple[str, Finding]]:
    """Return each finding, after what a backtest does about it: refused, repaired or noted."""
    misdated = dating_problems(listings, settings)
    found = []
    for symbol, listing in listings.items():
        if symbol in misdated:
            first, last = listing.bars.index[[0, -1]].date
            found.append(("refused", Finding(symbol, "dates", first, last, misdated[symbol])))
        noted = [*listing.doubts, *_gaps(symbol, listing), *_odd_prices(symbol, listing, settings)]
        groups = {"refused": listing.suspects, "repaired": listing.repairs, "noted": noted}
        found += [(action, each) for action, group in groups.items() for each in group]
    return found


def screen_notes(listings: dict[str, Listing], start: date) -> Iterator[str]:
    """Tell what the screen repaired from `start` on, and which jumps it could not judge."""
    jumps = [jump for listing in listings.values() for jump in listing.doubts]
    doubts = [f"{jump.symbol} on {jump.first}" for jump in jumps if jump.first >= start]
    if doubts:
        yield (
            f"Jumps that may be splits were taken as real: {listed(doubts)}."
            " See `trader data check`."
        )
    repairs = [r for listing in listings.values() for r in listing.repairs if r.last >= start]
    yield from map(str, repairs[:REPAIRS_IN_NOTES])
    if rest := repairs[REPAIRS_IN_NOTES:]:
        yield f"`trader data check` lists {plural(len(rest), 'more repair')} to the prices."


def long_gaps(symbol: str, dates: pd.DatetimeIndex, least_days: float) -> Iterator[Finding]:
    days = np.diff(dates) / np.timedelta64(1, "D")
    if len(days):
        for row in np.flatnonzero(days > max(least_days, 1.6 * np.median(days))):
            first, last = dates[[row, row + 1]].date
            yield Finding(symbol, "gap", first, last, f"{days[row]:.0f} days between bars")


def _gaps(symbol: str, listing: Listing) -> Iterator[Finding]:
    dates = listing.bars.index.union(listing.halts)
    exchange = listing.exchange or exchanges.exchange_by_dates(dates)
    expected = exchanges.sessions(exchange, dates[0], dates[-1]) if exchange else dates[:0]
    # Calendars list holidays only from 1970, and weekly bars skip most sessions.
    expected = expected[expected.year >= 1970]
    missing = ~expected.isin(dates)
    if expected.empty or missing.mean() > 0.5 or spacing.is_coarse(dates[-260:]):
        yield from long_gaps(symbol, dates, LONGEST_HOLIDAY_DAYS)
        return
    yield from long_gaps(symbol, dates[dates <= expected[0]], LONGEST_HOLIDAY_DAYS)
    for first, last, count in stretches(expected, missing, 1):
        effect = ", so positions go flat" if count > STALE_AFTER else ""
        detail = f"no bar on {plural(count, 'trading day')} of the {exchange} calendar{effect}"
        yield Finding(symbol, "gap", first, last, detail)


def _odd_prices(symbol: str, listing: Listing, settings: Settings) -> Iterator[Finding]:
    bars = listing.bars
    flags = list(open_findings(symbol, bars))
    if settings.data.transform_of(symbol) == "return":
        flags += [
            ("zero price", (bars[field] <= 0).to_numpy(), f"the {field} is zero or negative")
            for field in ("open", "close")
        ]
    for problem, flagged, detail in flags:
        for first, last, count in stretches(bars.index, flagged, STRETCH_ROWS):
            yield Finding(symbol, problem, first, last, f"on {plural(count, 'day')} {detail}")
