"""The `[data]` table: where prices come from, and how they become a model's inputs."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from strategies.rules import SettingsTable
from trader.config.declarations import Declarations
from trader.config.fields import Day, Paths, Symbols
from trader.config.file_format import FileFormat

Transform = Literal["return", "difference", "level"]
Frequency = Literal["as-given", "weekly", "monthly"]

MAX_DELAY = 260
_RELEASE = r"(?P<period>period)(?: *\+ *(?P<later>\d{1,3}) *days?)?|(?P<days>\d{1,3}) *days?"
_DERIVED = r"(.+)\.(?:(overnight|intraday|range|volume_change)|(return|volatility)_([1-9]\d{0,3}))"


class Release(NamedTuple):
    """When a value becomes known, counted from its date."""

    after_period: bool = False  # not before the end of the period that starts on that date
    calendar_days: int = 0
    trading_days: int = 0

    @classmethod
    def of(cls, delay: object) -> Self:
        if type(delay) is int and 0 <= delay <= MAX_DELAY:
            return cls(trading_days=delay)
        if isinstance(delay, str) and (match := re.fullmatch(_RELEASE, delay)):
            return cls(bool(match["period"]), int(match["later"] or match["days"] or 0))
        raise ValueError(
            f'use a count of trading days up to {MAX_DELAY}, "period", "period + 15 days"'
            ' or "45 days"'
        )


class Derived(NamedTuple):
    """A series made from another's bars, such as SPY.range or SPY.return_20."""

    name: str
    source: str
    recipe: str
    days: int  # the earlier bars that a value needs

    @classmethod
    def of(cls, name: str) -> Self:
        if match := re.fullmatch(_DERIVED, name):
            return cls(name, match[1], match[2] or match[3], int(match[4] or 0))
        raise ValueError(
            f"{name} is not a derived series. Write a symbol, a dot and one of overnight, intraday,"
            " range, volume_change, return_N or volatility_N, as in SPY.return_20"
        )


def _checked_delay(delay: object) -> object:
    if isinstance(delay, str) and delay.isdecimal():
        delay = int(delay)
    Release.of(delay)
    return delay


class Data(SettingsTable):
    files: Paths = Field([], description="price files or globs, relative to this file")
    symbols: Symbols = Field([], description="symbols to download from Yahoo")
    only: Symbols = Field([], description="use only these symbols from the files")
    start: Day | None = Field(None, description="first day of data used")
    end: Day | None = Field(None, description="last day of data used")
    offline: bool = Field(False, description="use what is stored from Yahoo, and fetch nothing")
    frequency: Frequency = Field(
        "as-given", description="as-given, or weekly or monthly to combine daily bars"
    )
    changes: Transform = Field("return", description="what models see: return, difference or level")
    transform: dict[str, Transform] = Field({}, description="`changes` for one symbol")
    derived: Symbols = Field([], description="predictors computed from bars")
    delay: dict[str, Annotated[int | str, BeforeValidator(_checked_delay)]] = Field(
        {}, description="trading days until a value is published"
    )
    index: dict[str, bool] = Field({}, description="marks an index, whose open cannot be traded")
    exchange: dict[str, str] = Field({}, description="a symbol's calendar, such as XNYS or 24/7")
    unadjusted: Symbols = Field(
        [], description="symbols whose closes do not include the listed dividends"
    )
    declare: Declarations = Field(
        {}, description='by symbol and date: "real", "bad", "bad-dividend" or a split such as "2:1"'
    )
    format: FileFormat = Field({}, validate_default=True)

    def transform_of(self, symbol: str) -> Transform:
        return self.transform.get(symbol, self.changes)

    def release_of(self, symbol: str) -> Release:
        return Release.of(self.delay.get(symbol, 0))

    def parts_of(self, symbol: str) -> list[str]:
        """A symbol's overnight and intraday returns if both are derived, else the symbol itself."""
        parts = [f"{symbol}.overnight", f"{symbol}.intraday"]
        return parts if all(part in self.derived for part in parts) else [symbol]

    @field_validator("derived")
    @classmethod
    def _known_recipes(cls, names: list[str]) -> list[str]:
        return [Derived.of(name).name for name in dict.fromkeys(names)]

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end})")
        return self
