"""From a column of cells to the exchange's local dates."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trader.config.file_format import DateOrder, FileFormat
from trader.data.files.cells import Cells, Integers, shown
from trader.data.files.months import month_numbers
from trader.data.files.stamps import DAY, LAST_DAY, NO_OFFSET, Stamp, split_number, split_stamp

MAX_STAMPS = 100_000
# Stands for a cell that is not a date.
NO_DATE = np.iinfo(np.int64).min

_HOUR = 3600
# Stooq's S&P starts in 1789, and pandas cannot subtract dates over 292 years apart.
_FIRST_DAY, _LAST_DAY = np.array(["1785-01-01", "2074-12-31"], "datetime64[D]").astype(np.int64)
_POSITIONS: dict[DateOrder, list[int]] = {"dmy": [2, 1, 0], "mdy": [2, 0, 1], "ymd": [0, 1, 2]}

# Makes an error about the first row that has the n-th distinct value.
Complaint = Callable[[int, str], Exception]


class Dates(NamedTuple):
    """Each row's date in days since 1970, or NO_DATE, and its time of day in seconds."""

    days: Integers
    seconds: Integers


def parse_dates(cells: Cells, column: int, heading: str, file_format: FileFormat) -> Dates:
    values = cells.columns[column]
    if (plain := _plain_dates(values)) is not None:
        return Dates(plain, np.zeros(len(plain), dtype=np.int64))
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    codes, distinct = encoded.indices.to_numpy(), encoded.dictionary

    def complain(value: int, message: str) -> Exception:
        row = int((codes == value).argmax())
        return cells.error(f"{shown(cells.text(row, column))} {message}", row)

    if len(distinct) > MAX_STAMPS:
        raise complain(
            MAX_STAMPS,
            f"is past the limit of {MAX_STAMPS:,} different dates. If these are intraday bars, "
            "export daily ones.",
        )
    stamps = [_split(value) for value in distinct.to_pylist()]
    known = np.flatnonzero([stamp is not None for stamp in stamps])
    days, seconds = np.full(len(stamps), NO_DATE), np.zeros(len(stamps), dtype=np.int64)
    if len(known):
        # Dukascopy's own headings and stamps, each of which is the instant at which its bar opens.
        named = any(words in heading.lower() for words in ("gmt time", "local time"))
        opening = named and ":00.000" in str(distinct[known[0]])
        days[known], seconds[known] = _interpret(
            [stamp for stamp in stamps if stamp],
            file_format,
            opening,
            lambda n, m: complain(known[n], m),
        )
    return Dates(days[codes], seconds[codes])


def _plain_dates(values: pa.ChunkedArray) -> Integers | None:
    """Return the days if every cell is a date like 2024-01-31, which Arrow reads at once."""
    if values.null_count or not pa.types.is_string(values.type) or not len(values):
        return None
    try:
        # The first cell is tried alone because a cast that fails on every cell is slow.
        values[:1].cast(pa.date32())
        days: Integers = values.cast(pa.date32()).cast(pa.int32()).to_numpy().astype(np.int64)
    except pa.ArrowInvalid:
        return None
    return days if days.min() >= _FIRST_DAY and days.max() <= _LAST_DAY else None


def _split(value: object) -> Stamp | None:
    text = str(value).strip()
    return split_stamp(text) or split_number(text)


def _interpret(
    stamps: list[Stamp], file_format: FileFormat, opening: bool, complain: Complaint
) -> Dates:
    forms, numbers, words, seconds, offsets = map(np.array, zip(*stamps, strict=True))
    named = words != ""
    phrases, phrase_codes = np.unique(words[named], return_inverse=True)
    numbers[named, 1] = np.array(month_numbers(phrases.tolist()), dtype=np.int64)[phrase_codes]
    # Words that name no month are a note, such as "Source 2024".
    is_date = ~named | (numbers[:, 1] > 0)
    kept = np.flatnonzero(is_date)

    def complain_of_kept(value: int, message: str) -> Exception:
        return complain(kept[value], message)

    days = np.full(len(stamps), NO_DATE)
    if len(kept):
        written = _written_days(
            forms[kept], numbers[kept], named[kept], file_format.date_order, complain_of_kept
        )
        times = written, seconds[kept], offsets[kept]
        if opening and seconds.any() and not file_format.timezone:
            days[kept] = _days_opened(*times)
        else:
            days[kept] = _trading_days(*times, file_format.timezone, complain_of_kept)
    return Dates(days, seconds)


def _written_days(
    forms: np.ndarray,
    numbers: Integers,
    named: np.ndarray,
    order: DateOrder | None,
    complain: Complaint,
) -> Integers:
    """Return the days as written, under the one order of day, month and year that fits all."""
    orders: list[DateOrder] = ["dmy", "mdy", "ymd"] if (forms == "short").any() else ["dmy", "mdy"]
    if order in orders:
        orders = [order]
    readings = {o: _days_in_order(forms, numbers, named, o) for o in orders}
    best = min(readings.values(), key=lambda days: (days == NO_DATE).sum())
    if (best == NO_DATE).any():
        raise complain(
            int((best == NO_DATE).argmax()),
            "is not a date, if read like the others. Correct it, or set data.format.date_order.",
        )
    readings = _plausible({o: days for o, days in readings.items() if (days != NO_DATE).all()})
    days, *others = readings.values()
    for other in others:
        if (other != days).any():
            n = int((other != days).argmax())
            one, another = np.array([days[n], other[n]], dtype="datetime64[D]")
            choices = " or ".join(f'"{o}"' for o in readings)
            raise complain(
                n,
                f"may be {one} or {another}, and nothing in the file tells which. "
                f"Set data.format.date_order to {choices}.",
            )
    steps = np.sign(np.diff(days))
    if len(set(forms)) > 1 and {-1, 1} <= set(steps):
        raise complain(
            int((steps == -steps[steps != 0][0]).argmax()) + 1,
            "is out of order among dates written in two styles, as when a spreadsheet has swapped "
            "day and month. Export the file again.",
        )
    return days


def _days_in_order(
    forms: np.ndarray, numbers: Integers, named: np.ndarray, order: DateOrder
) -> Integers:
    # A named month sits in the middle, wherever it was written.
    ordered = np.where(
        (named & (order == "mdy"))[:, None], numbers[:, ::-1], numbers[:, _POSITIONS[order]]
    )
    year, month, day = np.where((forms == "ymd")[:, None], numbers, ordered).T
    century = np.where(year <= date.today().year - 1999, 2000, 1900)
    year = np.where(forms == "short", year + century, year)
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    bounds = (months, months + np.timedelta64(1, "M"))
    first, following = (bound.astype("datetime64[D]").astype(np.int64) for bound in bounds)
    days = np.where(day == LAST_DAY, following - 1, first + day - 1)
    valid = (month >= 1) & (month <= 12) & (days >= first) & (days < following)
    return np.where(valid & (days >= _FIRST_DAY) & (days <= _LAST_DAY), days, NO_DATE)


def _plausible(readings: dict[DateOrder, Integers]) -> dict[DateOrder, Integers]:
    """Drop the readings that scatter the bars over time, if another does not."""
    gaps = {order: np.diff(np.unique(days)) for order, days in readings.items()}

    def is_plausible(order: DateOrder) -> bool:
        usual = np.median(gaps[order]) if len(gaps[order]) else np.inf
        # Days read as years are a year apart; the year seldom comes first, so that settles it.
        if order == "ymd" and usual > 100:
            return False
        # Up to twelve bars may be days of one month or months of one year.
        return len(gaps[order]) < 12 or bool(gaps[order].max() <= max(10 * usual, 14))

    if len(readings) == 1:
        return readings
    return {order: days for order, days in readings.items() if is_plausible(order)} or readings


def _days_opened(days: Integers, seconds: Integers, offsets: Integers) -> Integers:
    """Return the day of a bar that opens at each stamp. From 20:00 in UTC, that is the next."""
    in_utc = days * DAY + seconds - np.where(offsets == NO_OFFSET, 0, offsets)
    return np.where(seconds == 0, days, (in_utc + 4 * _HOUR) // DAY)


def _among_midnights(days: Integers, seconds: Integers) -> Integers | None:
    """Return the dates if the stamps are meant as midnights, though some of them miss it."""
    midnight, eleven = seconds == 0, seconds == 23 * _HOUR
    # Midnight in one zone is 23:00 in the next, for as long as only one is on summer time.
    if midnight.any() and (midnight | eleven).all():
        return np.where(eleven, days + 1, days)
    if midnight.mean() > 0.5 and (midnight | (seconds % 1800 != 0)).all():
        # A snapshot that came minutes early stands for the next day, if its own has one already.
        early = (seconds > 23 * _HOUR) & np.isin(days, days[midnight]) & ~np.isin(days + 1, days)
        return np.where(early, days + 1, days)
    return None


def _trading_days(
    days: Integers, seconds: Integers, offsets: Integers, timezone: str | None, complain: Complaint
) -> Integers:
    """Return the exchange's date for each stamp. Stamps that are all at midnight are dates."""
    if not seconds.any():
        return days
    if timezone:
        instants = pd.to_datetime(days * DAY + seconds - offsets, unit="s", utc=True)
        local = instants.tz_convert(timezone).tz_localize(None).as_unit("s").asi8
        days, seconds = np.divmod(np.where(offsets == NO_OFFSET, days * DAY + seconds, local), DAY)
    if (plain := _among_midnights(days, seconds)) is not None:
        return plain
    in_utc = not timezone and not offsets.any()
    # A late stamp may open the next day's bar: Tokyo's midnight is 15:00 UTC, and currencies open
    # at 17:00 in New York. Then the week seems to run from Sunday to Thursday.
    late = (seconds >= (11 if in_utc else 17) * _HOUR) & (seconds < DAY - 60)
    if in_utc:
        late &= ~np.isin(seconds, [13.5 * _HOUR, 14.5 * _HOUR])  # New York's open
    weekdays = set((days[late] + 3) % 7)
    friday, sunday = 4 in weekdays, 6 in weekdays
    # Exchanges that do trade on Sundays close before 15:00 UTC, or at an odd minute.
    opens_bar = (seconds[late] >= 15 * _HOUR) & (seconds[late] % (1800 if in_utc else _HOUR) == 0)
    if sunday and not friday and opens_bar.all():
        return days + late
    if in_utc and late.any() and (sunday or not friday):
        raise complain(
            int(late.argmax()),
            "is a time in UTC that may fall on the next day at the exchange. Set "
            'data.format.timezone to the exchange\'s zone, such as "Australia/Sydney" or "UTC".',
        )
    return days
