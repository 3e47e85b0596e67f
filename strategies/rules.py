"""The costs of trading and the rules that size positions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Fill = Literal["next-open", "next-close", "same-close"]

BASIS_POINT = 1e-4
DAYS_A_YEAR = 365
PERIODS_A_YEAR = {"week": 52, "month": 12}
# Sizes that follow the volatility or the forecast change daily, so they need a threshold.
DEFAULT_DRIFT = 0.1
# Calm spells must not lever a volatility target up without limit.
VOLATILITY_MAX_GROSS = 2.0
# Far above any real value, and far below those that overflow.
MAX_LEVERAGE = 10**6
MAX_MONEY = 10**15
MAX_DAYS = 10**9


class SettingsTable(BaseModel):
    """A table of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Costs(SettingsTable):
    commission_bps: float = Field(0.0, ge=0, le=1000, description="basis points of traded value")
    slippage_bps: float = Field(0.0, ge=0, le=1000, description="basis points of traded value")
    per_share: float = Field(0.0, ge=0, le=MAX_MONEY, description="commission on each share")
    min_commission: float = Field(
        0.0, ge=0, le=MAX_MONEY, description="the least commission on an order"
    )
    per_order: float = Field(
        0.0, ge=0, le=MAX_MONEY, description="a fixed charge, in the account's currency"
    )
    borrow_rate: float = Field(0.0, ge=0, lt=1, description="annual rate on shorts, as a fraction")
    cash_rate: float | str = Field(
        0.0, description="on cash and debt: a fraction a year, or the symbol of a yield in percent"
    )

    @field_validator("cash_rate", mode="before")
    @classmethod
    def _rate_or_symbol(cls, value: object) -> object:
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
        is_symbol = isinstance(value, str) and value.strip() and not value.endswith("%")
        is_rate = isinstance(value, int | float) and -1 < value < 1
        if not (is_symbol or is_rate):
            raise ValueError(
                "use a fraction between -1 and 1, such as 0.04, or the symbol of a yield"
            )
        return value

    @property
    def rate_symbol(self) -> str | None:
        """The series that gives the cash rate, if one does."""
        return self.cash_rate if isinstance(self.cash_rate, str) else None

    @property
    def proportional(self) -> float:
        """The charge on one unit of traded value."""
        return (self.commission_bps + self.slippage_bps) * BASIS_POINT

    @property
    def free_to_trade(self) -> bool:
        return not (self.proportional or self.per_share or self.min_commission or self.per_order)

    def commission(self, value: float, shares: float) -> float:
        """On an order for this value and this many real shares, both without their sign."""
        commission = value * self.commission_bps * BASIS_POINT + shares * self.per_share
        return max(commission, self.min_commission)

    def fee(self, value: float, shares: float) -> float:
        """Everything that such an order is charged."""
        slippage = value * self.slippage_bps * BASIS_POINT
        return self.commission(value, shares) + slippage + self.per_order


class Positions(SettingsTable):
    sides: Literal["both", "long", "short"] = Field("both", description="both, long or short")
    band: float = Field(0.0, ge=0, description="forecasts no larger than this open no position")
    band_costs: float = Field(
        0.0, ge=0, description="widens the band by this multiple of commission and slippage"
    )
    inside_band: Literal["hold", "flat"] = Field(
        "hold", description="inside the band, hold the last position or go flat"
    )
    rebalance_every: Literal["week", "month"] | int = Field(
        1, description="week, month or a count of trading days; the forecast covers that period"
    )
    sizing: Literal["sign", "forecast"] = Field(
        "sign", description="sign holds a full position; forecast scales it by forecast over risk"
    )
    full_size_at: float = Field(
        0.2, ge=1e-6, le=100, description="the forecast over risk that gets a full position"
    )
    whole_shares: bool = Field(False, description="round positions down to whole shares")
    weights: dict[str, Annotated[float, Field(gt=0, le=MAX_LEVERAGE)]] = Field(
        {}, description="each target's share of equity; default: equal shares"
    )
    neutral: int | None = Field(
        None,
        ge=1,
        description="hold the top and bottom k forecasts, with half of equity on each side",
    )
    volatility: float | None = Field(
        None, gt=0, lt=2, description="scale all positions to this annual volatility, as a fraction"
    )
    volatility_window: int = Field(
        60, ge=2, le=MAX_DAYS, description="trading days that measure volatility"
    )
    max_gross: float | None = Field(
        None, gt=0, le=MAX_LEVERAGE, description="cap on longs plus shorts, as a multiple of equity"
    )
    drift: float | None = Field(
        None, ge=0, description="resize a position that is this fraction away from its size"
    )
    stop_loss: float | None = Field(
        None, gt=0, lt=1, description="close a position that has lost this fraction since entry"
    )
    max_drawdown: float | None = Field(
        None, gt=0, lt=1, description="close all when equity is this fraction below its peak"
    )
    cool_off: int = Field(
        20, ge=1, le=MAX_DAYS, description="trading days flat after stop_loss or max_drawdown"
    )

    @field_validator("rebalance_every", mode="before")
    @classmethod
    def _period_or_count(cls, value: object) -> object:
        value = 1 if value == "day" else value
        return period_or_count(value, tuple(PERIODS_A_YEAR), 260)

    def period_days(self, periods_per_year: int) -> int:
        """The bars from one rebalancing to the next, on average: 5 for a week on an exchange."""
        every = self.rebalance_every
        if isinstance(every, int):
            return every
        return max(1, round(periods_per_year / PERIODS_A_YEAR[every]))

    @property
    def gross_cap(self) -> float | None:
        return VOLATILITY_MAX_GROSS if self.volatility and not self.max_gross else self.max_gross

    @property
    def allowed_drift(self) -> float | None:
        varies = self.volatility or self.sizing == "forecast"
        return DEFAULT_DRIFT if varies and self.drift is None else self.drift


@dataclass(frozen=True)
class Rules:
    """All the settings that decide a run's trades, given its prices and forecasts."""

    fill: Fill
    costs: Costs
    positions: Positions
    allocation: list[float]  # each instrument's share of equity
    paused: bool = False  # positions are held and marked, and no new order is sent


def period_or_count(value: object, periods: tuple[str, ...], most: int) -> object:
    """Validate a setting that is the name of a period or a count of trading days."""
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    if value not in periods and not (type(value) is int and 1 <= value <= most):
        raise ValueError(f"use {', '.join(periods)} or a count of trading days from 1 to {most:,}")
    return value
