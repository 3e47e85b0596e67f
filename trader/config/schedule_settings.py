"""The `[schedule]` table: the window, and when models are retrained."""

from typing import Literal

from pydantic import Field, field_validator

from strategies.rules import MAX_DAYS, SettingsTable, period_or_count
from trader.config.fields import Day


class Schedule(SettingsTable):
    window: int = Field(
        250, ge=1, le=MAX_DAYS, description="trading days that each model is fitted to"
    )
    expanding: bool = Field(False, description="fit to all days so far; window is then the minimum")
    retrain_every: Literal["week", "month", "quarter"] | int = Field(
        "month", description="week, month, quarter or a count of trading days"
    )
    anchor: Day | None = Field(None, description="the day from which that count runs")

    @field_validator("retrain_every", mode="before")
    @classmethod
    def _period_or_count(cls, value: object) -> object:
        return period_or_count(value, ("week", "month", "quarter"), MAX_DAYS)
