"""The settings of a run. Each description is also the comment that `trader init` writes."""

from datetime import date
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from strategies.rules import Costs, Fill, Positions, Section
from trader.data.files.format import FileFormat

MAX_DAYS = 10**9

Transform = Literal["return", "difference"]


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


class Data(Section):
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


class Schedule(Section):
    window: int = Field(250, ge=1, le=MAX_DAYS, description="rows fitted; lags come on top")
    retrain_every: Literal["week", "month", "quarter"] | int = Field(
        "month", description="week, month, quarter or a count of trading days"
    )
    anchor: Day | None = Field(None, description="where a count starts; default: the first day")

    @field_validator("retrain_every", mode="before")
    @classmethod
    def _period_or_count(cls, value: object) -> object:
        if isinstance(value, str) and value.isdecimal():
            value = int(value)
        is_count = type(value) is int and 1 <= value <= MAX_DAYS
        if not is_count and value not in ("week", "month", "quarter"):
            raise ValueError("use week, month, quarter or a count of trading days from 1")
        return value


class Trading(Section):
    targets: Names = Field([], description='symbols to trade, or "all"; default: the first')
    instruments: dict[str, str] = Field({}, description="forecast one symbol, trade another")
    fill: Fill = Field("next-open", description="next-open, next-close or same-close (untradable)")
    cash: float = Field(100_000.0, gt=0, le=1e15, description="at the start")
    start: Day | None = Field(
        None, description="first signal; default: the first full window, or an account's first step"
    )


class Paper(Section):
    settle_minutes: float = Field(
        20.0, ge=0, le=1440, description="a bar is final this long after its exchange closes"
    )
    deadline_hours: float = Field(
        12.0, gt=0, le=240, description="a bar still missing this long after the close is absent"
    )
    retry_minutes: float = Field(
        10.0, ge=1, le=1440, description="between tries while data is late"
    )
    report: str | None = Field(None, description="an HTML page to rewrite after each day")


class Settings(Section):
    name: str = Field("sample", min_length=1, max_length=100, description="names the paper account")
    data: Data = Field(default_factory=Data)
    model: dict[str, Any] = Field(default_factory=dict)
    schedule: Schedule = Field(default_factory=Schedule)
    trading: Trading = Field(default_factory=Trading)
    positions: Positions = Field(default_factory=Positions)
    costs: Costs = Field(default_factory=Costs)
    paper: Paper = Field(default_factory=Paper)

    @property
    def traded(self) -> list[str]:
        """The instrument of each target."""
        return [self.trading.instruments.get(target, target) for target in self.trading.targets]

    def changed(self, section: str, **values: object) -> Self:
        """A copy with some keys of one section replaced. They are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def flat(self) -> dict[str, Any]:
        """Plain values by dotted key."""
        plain = self.model_dump(mode="json")
        return {"name": plain.pop("name")} | {
            f"{section}.{key}": value
            for section, table in plain.items()
            for key, value in table.items()
        }
