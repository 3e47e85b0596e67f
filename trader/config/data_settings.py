"""The `[data]` table: where prices come from, and how they become a model's inputs."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from strategies.rules import SettingsTable
from trader.config.fields import Day, Names
from trader.config.file_format import FileFormat

Transform = Literal["return", "difference"]


class Data(SettingsTable):
    files: Names = Field([], description="price files, relative to this file; globs allowed")
    symbols: Names = Field([], description="from Yahoo. With no files and no symbols: the sample")
    only: Names = Field([], description="use just these of the files' symbols")
    start: Day | None = Field(None, description="first day of data used")
    end: Day | None = Field(None, description="last day of data used")
    offline: bool = Field(False, description="use what is stored from Yahoo, and fetch nothing")
    frequency: Literal["as-given", "weekly"] = Field(
        "as-given", description="weekly keeps each week's last trading day"
    )
    changes: Transform = Field("return", description="what models see: return or difference")
    transform: dict[str, Transform] = Field(
        {}, description="by symbol; difference suits yields and prices that can be negative"
    )
    delay: dict[str, Annotated[int, Field(ge=0, le=260)]] = Field(
        {}, description="by symbol: trading days until a value is published"
    )
    exchange: dict[str, str] = Field(
        {}, description="by symbol: a calendar's code, such as XNYS, XTKS or 24/7"
    )
    unadjusted: Names = Field(
        [], description="symbols with dividends and splits but no adjusted close, and raw closes"
    )
    format: FileFormat = Field(default_factory=FileFormat)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"start ({self.start}) is after end ({self.end})")
        return self
