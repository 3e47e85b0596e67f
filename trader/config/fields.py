"""Types of value that several tables of settings share."""

from contextlib import suppress
from datetime import date, datetime, time
from pathlib import PurePath
from typing import Annotated

from pydantic import BeforeValidator, Field

DATE_ADVICE = "write a date as year-month-day, such as 2023-04-30"
NUMBER_ADVICE = "write a plain number, such as 100000 or 2.5, and 10% as 0.1"


def as_day(value: object) -> date:
    """Accept a date, a midnight, or either as ISO text. Anything else raises ValueError."""
    if isinstance(value, str) and not value.isdigit():
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, datetime):
        if value.time() != time.min:
            raise ValueError(f"{DATE_ADVICE}, without a time")
        value = value.date()
    if not isinstance(value, date):
        raise ValueError(DATE_ADVICE)
    if not 1700 <= value.year <= 2200:
        raise ValueError("the year must be from 1700 to 2200")
    return value


def _as_text_list(value: object) -> object:
    """One name is as good as a list of one."""
    items = [value] if isinstance(value, str | int | PurePath) else value
    return [str(item) for item in items] if isinstance(items, list | tuple) else value


def _as_symbol_list(value: object) -> object:
    """`SPY,QQQ` is as good as `[SPY,QQQ]`."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return _as_text_list(value)


Day = Annotated[date, BeforeValidator(as_day)]
# A name may look like a number, as Tokyo's 7203 does.
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Paths = Annotated[list[str], BeforeValidator(_as_text_list)]
Symbols = Annotated[list[str], BeforeValidator(_as_symbol_list)]
