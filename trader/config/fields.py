"""Types of value that several tables of settings share."""

from datetime import date
from pathlib import PurePath
from typing import Annotated

from pydantic import BeforeValidator, Field


def _as_text_list(value: object) -> object:
    """One name is as good as a list of one, and Tokyo's 7203 is a name."""
    items = [value] if isinstance(value, str | int | PurePath) else value
    return [str(item) for item in items] if isinstance(items, list | tuple) else value


def _not_a_number(value: object) -> object:
    if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
        raise ValueError("write a date as 2020-12-31")
    return value


Names = Annotated[list[str], BeforeValidator(_as_text_list)]
Day = Annotated[
    date, BeforeValidator(_not_a_number), Field(ge=date(1700, 1, 1), le=date(2200, 1, 1))
]
