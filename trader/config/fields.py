"""Types of value that several tables of settings share."""

from datetime import date, datetime
from pathlib import PurePath
from typing import Annotated

from pydantic import BeforeValidator, Field

DATE_ADVICE = "write a date as year-month-day, such as 2023-04-30"
NUMBER_ADVICE = "write a plain number, such as 100000 or 2.5, and 10% as 0.1"


def _as_text_list(value: object) -> object:
    """One name is as good as a list of one, and Tokyo's 7203 is a name."""
    items = [value] if isinstance(value, str | int | PurePath) else value
    return [str(item) for item in items] if isinstance(items, list | tuple) else value


def _written_as_a_date(value: object) -> object:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value if not value.isdigit() else "")
        except ValueError:
            raise ValueError(DATE_ADVICE) from None
    if not isinstance(value, date):
        raise ValueError(DATE_ADVICE)
    return value


Names = Annotated[list[str], BeforeValidator(_as_text_list)]
Day = Annotated[
    date, BeforeValidator(_written_as_a_date), Field(ge=date(1700, 1, 1), le=date(2200, 1, 1))
]
