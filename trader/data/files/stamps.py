"""The parts of one written date and time, before the whole file says what they mean."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

DAY = 86_400
# The offset of a stamp that names no time zone.
NO_OFFSET = 1
# The day of a stamp that names only a month.
LAST_DAY = -1

_TIME = re.compile(
    r"(?:(?<=\d)t|[\s,]+)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(z|utc|gmt|[a-z]{1,3}t\b)?\s*(?:([-+])(\d\d):?(\d\d)?)?$"
)
_NUMERIC = re.compile(
    r"(?:[^\W\d]{2,12}[.,]*\s+)?(\d{1,4})\s?[-/.年년 ]\s?(\d\d?)\s?[-/.月월 ]\s?(\d{1,4})"
    r"\s?[.日일г]?\.?(?:\s?\(\w{1,3}\))?"
)
_MONTHLY = re.compile(r"(\d{4})[-/m年](\d\d?)月?|(\d\d?)[-/](\d{4})")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e\+?\d\d?)?")


class Stamp(NamedTuple):
    """A date's three numbers, and the time of day and UTC offset in seconds.

    `form` tells the numbers' order: "ymd"; "year-last", where day and month come either way round;
    or "short", where the year has two digits and may also come first. If the month is a name, it
    is among `words` and its number is 0.
    """

    form: Literal["ymd", "year-last", "short"]
    numbers: tuple[int, int, int]
    words: str = ""
    seconds: int = 0
    offset: int = NO_OFFSET


# A folder of price files repeats the same dates.
@lru_cache(maxsize=1 << 15)
def split_stamp(text: str) -> Stamp | None:
    """Return the parts of a date written as text, or None if it does not look like one."""
    if len(text) > 60:
        return None
    text = unicodedata.normalize("NFKC", text).strip(" \t'\u200e\ufeff").lower()
    time = _TIME.search(text)
    stamp = _split_date(text[: time.start()] if time else text, has_time=bool(time))
    if stamp is None or time is None:
        return stamp
    hour, minute, second, half, zone, sign, zone_hours, zone_minutes = time.groups()
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = 0 if zone in ("z", "utc", "gmt") else NO_OFFSET
    if sign:
        offset = int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0))
    seconds = 3600 * hours + 60 * int(minute) + int(second or 0)
    return stamp._replace(seconds=min(seconds, DAY - 1), offset=offset)


def split_number(text: str) -> Stamp | None:
    """Return the parts of 20240131, a spreadsheet's day number, or a count of time since 1970."""
    if len(text) > 30 or not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    if number.is_integer() and 17_000_000 < number < 22_000_000:
        return _split_date_digits(int(number))
    if 3_000 < number < 80_000:
        return _from_seconds(round((number - 25_569) * DAY), NO_OFFSET)
    # From 1971 to 2096 the units' ranges do not overlap.
    for per_second in (1, 10**3, 10**6, 10**9):
        if 3e7 < abs(number) / per_second < 4e9:
            return _from_seconds(int(number / per_second), 0)
    return None


def _split_date(text: str, has_time: bool) -> Stamp | None:
    if match := _NUMERIC.fullmatch(text):
        first, second, third = match.groups()
        numbers = int(first), int(second), int(third)
        if len(first) == 4:
            return Stamp("ymd", numbers) if len(third) <= 2 else None
        if len(first) == 3 or len(third) in (1, 3):
            return None
        return Stamp("year-last" if len(third) == 4 else "short", numbers)
    if match := _MONTHLY.fullmatch(text):
        return Stamp("ymd", (int(match[1] or match[4]), int(match[2] or match[3]), LAST_DAY))
    if re.fullmatch(r"(19|20)\d{6}", text) and has_time:
        return _split_date_digits(int(text))
    return _split_named_month(text)


def _split_named_month(text: str) -> Stamp | None:
    words = re.findall(r"[^\W\d_]{3,}", text)
    digits = re.findall(r"\d+", text)
    if not 1 <= len(words) <= 3 or re.search(r"[^\w\s,./'-]|\d[.,]\d{1,3}\b", text):
        return None
    phrase, numbers = " ".join(words), [int(d) for d in digits]
    match [len(d) for d in digits]:
        case [4]:
            return Stamp("ymd", (numbers[0], 0, LAST_DAY), phrase)
        case [4, 1 | 2]:
            return Stamp("ymd", (numbers[0], 0, numbers[1]), phrase)
        case [1 | 2, 4]:
            return Stamp("ymd", (numbers[1], 0, numbers[0]), phrase)
        case [1 | 2, 2]:
            return Stamp("short", (numbers[0], 0, numbers[1]), phrase)
    return None


def _split_date_digits(number: int) -> Stamp:
    return Stamp("ymd", (number // 10_000, number // 100 % 100, number % 100))


def _from_seconds(seconds: int, offset: int) -> Stamp:
    day = np.datetime64(seconds // DAY, "D").item()
    return Stamp("ymd", (day.year, day.month, day.day), "", seconds % DAY, offset)
