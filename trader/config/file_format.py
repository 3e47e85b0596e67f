"""The `[data.format]` settings, for what a price file cannot say about itself."""

from collections.abc import Iterable
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from strategies.rules import SettingsTable
from trader.config.fields import Name
from trader.config.overrides import apply_overrides
from trader.config.validation import validated
from trader.core.errors import InputError

Role = Literal[
    "date", "symbol", "open", "high", "low", "close", "adj_close", "volume", "dividend", "split"
]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


class FileFormat(SettingsTable):
    """How to read price files. Whatever is left unset is worked out from each file."""

    date_order: DateOrder | None = Field(
        None, description='Order of day, month and year in 01/02/03: "dmy", "mdy" or "ymd".'
    )
    decimal: DecimalMark | None = Field(None, description='The decimal mark: "." or ",".')
    columns: dict[Role, str | int] = Field(
        {}, description='Columns by heading or by number from 1: { close = "Settle", date = 2 }.'
    )
    timezone: str | None = Field(
        None, description='The exchange\'s time zone, for bars stamped in UTC: "Asia/Tokyo".'
    )
    sheet: Name | None = Field(None, description="The workbook's sheet that holds the prices.")
    encoding: str | None = Field(None, description='The text encoding, such as "cp1251".')

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str | None) -> str | None:
        try:
            return name if name is None else ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f'{name!r} is not a time zone; write one like "Asia/Tokyo"') from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f'{name!r} is not an encoding; write one like "cp1252"') from None
        return name


DEFAULT_FORMAT = FileFormat.model_construct()  # which builds no schema on import


def format_from_overrides(overrides: Iterable[str]) -> FileFormat:
    """Return the format that `--set data.format.KEY=VALUE` gives, for commands without a config."""
    overrides = list(overrides)
    for text in overrides:
        if not text.lstrip().startswith("data.format."):
            raise InputError(f"Cannot set {text!r}: only data.format.KEY=VALUE applies here.")
    table = apply_overrides({"data": {"format": {}}}, overrides)["data"]["format"]
    return validated(FileFormat, table, "data.format.")
