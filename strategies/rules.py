"""The costs of trading and the rules that size positions."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

Fill = Literal["next-open", "next-close", "same-close"]

BASIS_POINT = 1e-4
DAYS_A_YEAR = 365
# A volatility target needs both to be safe: it must resize, and calm spells must not lever it up.
VOLATILITY_DRIFT = 0.1
VOLATILITY_MAX_GROSS = 2.0


class SettingsTable(BaseModel):
    """A table of settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Costs(SettingsTable):
    commission_bps: float = Field(0.0, ge=0, le=1000, description="of traded value")
    slippage_bps: float = Field(0.0, ge=0, le=1000, description="of traded value")
    per_order: float = Field(0.0, ge=0, description="a fixed charge, in the account's currency")
    borrow_rate: float = Field(0.0, ge=0, lt=1, description="a year on shorts, as a fraction")
    cash_rate: float = Field(
        0.0, gt=-1, lt=1, description="a year, as a fraction; paid on cash, charged on debt"
    )

    @property
    def proportional(self) -> float:
        """The charge on one unit of traded value."""
        return (self.commission_bps + self.slippage_bps) * BASIS_POINT

    @property
    def free_to_trade(self) -> bool:
        return self.proportional == 0 and self.per_order == 0


class Positions(SettingsTable):
    sides: Literal["both", "long", "short"] = Field("both", description="both, long or short")
    band: float = Field(0.0, ge=0, description="forecasts no larger than this open no position")
    band_costs: float = Field(
        0.0, ge=0, description="widens the band by this multiple of commission and slippage"
    )
    inside_band: Literal["hold", "flat"] = Field(
        "hold", description="inside the band, hold the last position or go flat"
    )
    weights: dict[str, PositiveFloat] = Field(
        {}, description="each target's share of equity; default: equal shares"
    )
    neutral: int | None = Field(
        None, ge=1, description="hold the top and bottom k forecasts, in equal amounts a side"
    )
    volatility: float | None = Field(
        None, gt=0, lt=2, description="scale the book to this yearly volatility, as a fraction"
    )
    volatility_window: int = Field(60, ge=2, description="trading days that measure volatility")
    max_gross: float | None = Field(
        None, gt=0, description="cap on longs plus shorts, as a multiple of equity"
    )
    drift: float | None = Field(
        None, ge=0, description="resize a position that is this fraction away from its size"
    )

    @property
    def gross_cap(self) -> float | None:
        return VOLATILITY_MAX_GROSS if self.volatility and not self.max_gross else self.max_gross

    @property
    def allowed_drift(self) -> float | None:
        return VOLATILITY_DRIFT if self.volatility and self.drift is None else self.drift
