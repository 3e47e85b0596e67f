"""Which exchange a symbol trades on, and when that exchange opens and closes."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pandas as pd

from trader.config.validation import nearest
from trader.core import clock
from trader.core.errors import InputError

NEW_YORK = "XNYS"
ALWAYS_OPEN = "24/7"
# Files have the odd bar on a holiday. Another exchange has at least three a year.
STRAY_DAYS = 0.005

_INDICES = {
    NEW_YORK: "GSPC SPX DJI DJIA DJT IXIC NDX RUT MID VIX",
    "XASX": "AXJO",
    "XBOM": "BSESN NSEI",
    "XETR": "GDAXI STOXX50E",
    "XHKG": "HSI",
    "XKRX": "KS11",
    "XLON": "FTSE",
    "XPAR": "FCHI",
    "XTKS": "N225",
    "XTSE": "GSPTSE",
}
_YAHOO_SUFFIXES = {
    "AS": "XAMS", "AX": "XASX", "BO": "XBOM", "DE": "XETR", "HK": "XHKG", "KS": "XKRX",
    "L": "XLON", "MC": "XMAD", "MI": "XMIL", "NS": "XBOM", "PA": "XPAR", "SA": "BVMF",
    "SS": "XSHG", "ST": "XSTO", "SW": "XSWX", "T": "XTKS", "TO": "XTSE", "TW": "XTAI",
}  # fmt: skip

# On New York's holidays these trade for some hours, which count towards the next day's bar.
_US_FUTURES = ("CMES", "IEPA", "us_futures")

_WIDEST = pd.Timestamp(1900, 1, 1), pd.Timestamp(2200, 1, 1)
# A saved schedule is built again after a month, in case a time zone's rules have changed.
_SAVED_SECONDS = 30 * 86400
_built: dict[str, tuple[int, int, pd.DataFrame]] = {}


def exchange_by_name(symbol: str) -> str | None:
    """The exchange that a symbol's Yahoo spelling implies."""
    name = symbol.upper().removeprefix("^")
    if re.search(r"-(USD|USDT|EUR)$", name):
        return ALWAYS_OPEN
    if name.endswith(("=F", "=X")):
        return "CMES" if name.endswith("F") else "24/5"
    if "." in name:
        return _YAHOO_SUFFIXES.get(name.rpartition(".")[2])
    return next((code for code, names in _INDICES.items() if name in names.split()), None)


def exchange_by_dates(dates: pd.DatetimeIndex) -> str | None:
    """Recognise a seven-day market, or New York's holidays."""
    if days_a_week(dates) == 7:
        return ALWAYS_OPEN
    differs = trades_on_holidays_of(dates, sessions(NEW_YORK, dates[0], dates[-1]))
    return None if differs else NEW_YORK


def exchange_code(name: str) -> str:
    """The calendar's own code for a name or alias, such as XNYS for NASDAQ."""
    import exchange_calendars

    known = exchange_calendars.get_calendar_names(include_aliases=True)
    if name.upper() not in known:
        raise InputError(f"Unknown exchange {name} in data.exchange. {nearest(name, known)}")
    return str(exchange_calendars.resolve_alias(name.upper()))


def days_a_week(dates: pd.DatetimeIndex) -> int:
    counts = np.bincount(dates[:260].day_of_week, minlength=7)
    return int((counts * 2 >= counts.max()).sum())


def trades_on_holidays_of(dates: pd.DatetimeIndex, other: pd.DatetimeIndex) -> bool:
    """Whether `dates` belong to another calendar than `other`. Merely missing days do not."""
    shared_span = dates[(dates >= other[0]) & (dates <= other[-1])] if len(other) else dates[:0]
    return len(shared_span.difference(other)) > max(1, STRAY_DAYS * len(shared_span))


def sessions(code: str, first: date, last: date) -> pd.DatetimeIndex:
    days = _schedule(code, first, last).index
    return days[(days >= pd.Timestamp(first)) & (days <= pd.Timestamp(last))]


def closes(code: str, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """When each day's trading ended, in UTC. A day off the calendar gets the next day's hours."""
    return _times(code, dates, "close")


def next_opens(code: str, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """The first scheduled open after each day, in UTC."""
    return _times(code, next_sessions(code, dates), "open")


def next_sessions(code: str, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    days = _schedule(code, dates[0], dates[-1]).index
    position = days.searchsorted(dates, side="right")
    on_calendar = (position > 0) & (position < len(days))
    return days[position.clip(max=len(days) - 1)].where(on_calendar, dates + timedelta(1))


def last_finished_day(code: str | None, moment: datetime) -> date:
    """The latest trading day that had closed by `moment`."""
    if code is None:  # No exchange closes later than six hours past midnight UTC.
        return (moment - timedelta(hours=30)).date()
    days = pd.date_range(end=moment.date() + timedelta(1), periods=40)
    scheduled = sessions(code, days[0], days[-1])
    days = scheduled if len(scheduled) else days  # past the calendar's last year
    finished: date = days[closes(code, days) <= moment][-1].date()
    return finished


def _times(code: str, dates: pd.DatetimeIndex, event: str) -> pd.DatetimeIndex:
    schedule = _schedule(code, dates[0], dates[-1])
    since_midnight = (schedule[event] - schedule.index.tz_localize("UTC")).to_numpy()
    position = schedule.index.searchsorted(dates).clip(max=len(schedule) - 1)
    return (dates + since_midnight[position]).tz_localize("UTC")


def _schedule(code: str, first: date, last: date) -> pd.DataFrame:
    """Opens and closes by session, for these days and a year on either side.

    One schedule is kept for each exchange, and widened as needed.
    """
    first_year, last_year, schedule = _built.get(code, (first.year, last.year, None))
    if schedule is None or first.year <= first_year or last.year >= last_year:
        first_year = min(first_year, first.year - 3)
        last_year = max(last_year, last.year + 2, clock.now().year + 2)
        schedule = _saved_or_built(code, first_year, last_year)
        _built[code] = (first_year, last_year, schedule)
    return schedule


def _saved_or_built(code: str, first_year: int, last_year: int) -> pd.DataFrame:
    """Building a schedule takes a quarter of a paper step, so it is saved in the user's cache."""
    from importlib.metadata import version

    from platformdirs import user_cache_path

    name = f"{code.replace('/', '-')}-{first_year}-{last_year}-{version('exchange_calendars')}.npy"
    path = user_cache_path("vartrader") / name
    with suppress(OSError, ValueError, EOFError):
        if 0 <= time.time() - path.stat().st_mtime < _SAVED_SECONDS:
            days, opens, ends = np.load(path)
            schedule = pd.DataFrame({"open": opens, "close": ends}, days)
            return schedule.apply(lambda times: times.dt.tz_localize("UTC"))
    schedule = _build(code, first_year, last_year)
    with suppress(OSError):  # The cache may be read-only.
        path.parent.mkdir(parents=True, exist_ok=True)
        times = [schedule[event].dt.tz_localize(None) for event in ("open", "close")]
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            np.save(draft, np.array([schedule.index, *times]))
        Path(draft.name).replace(path)  # Another process may be reading it.
    return schedule


def _build(code: str, first_year: int, last_year: int) -> pd.DataFrame:
    import exchange_calendars

    year = timedelta(365)

    def span(earliest: pd.Timestamp, latest: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
        start = min(max(pd.Timestamp(first_year, 1, 1), earliest), latest - year)
        return start, max(min(pd.Timestamp(last_year, 12, 31), latest), start + year)

    start, end = span(*_WIDEST)
    try:
        calendar = exchange_calendars.get_calendar(code, start, end)
    except ValueError:  # It covers fewer years, which only a built one can tell. Building is slow.
        calendar = exchange_calendars.get_calendar(code, "2021-03-01", "2021-03-31")
        start, end = span(calendar.bound_min() or _WIDEST[0], calendar.bound_max() or _WIDEST[1])
        calendar = exchange_calendars.get_calendar(code, start, end)
    schedule = calendar.schedule[["open", "close"]]
    if code in _US_FUTURES:
        return schedule[schedule.index.isin(sessions(NEW_YORK, start, end))]
    return schedule
