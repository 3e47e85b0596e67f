"""The settings of a run. Each description is also the comment that `trader init` writes."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from strategies.rules import Costs, Fill, Positions, SettingsTable
from trader.config.data_settings import Data
from trader.config.fields import Day, Name, Symbols
from trader.config.paper_settings import Paper
from trader.config.schedule_settings import Schedule


class Trading(SettingsTable):
    targets: Symbols = Field([], description='symbols to trade, or "all"; default: the first')
    instruments: dict[str, Name] = Field({}, description="forecast one, trade another")
    fill: Fill = Field(
        "next-open",
        description="when orders fill: next-open, next-close or same-close (untradable)",
    )
    cash: float = Field(100_000.0, gt=0, le=1e15, description="the starting capital")
    start: Day | None = Field(None, description="first signal; default: as early as possible")
    benchmark: Name | None = Field(None, description="what to compare with; default: the targets")
    holdout: Day | None = Field(None, description="the first day reserved for `trader holdout`")


class Settings(SettingsTable):
    name: Name = Field(
        "sample", min_length=1, max_length=100, description="names the paper account"
    )
    # A default of {} is validated by this schema. A factory would build a second one for its table.
    data: Data = Field({}, validate_default=True)
    model: dict[str, Any] = Field(default_factory=dict)
    schedule: Schedule = Field({}, validate_default=True)
    trading: Trading = Field({}, validate_default=True)
    positions: Positions = Field({}, validate_default=True)
    costs: Costs = Field({}, validate_default=True)
    paper: Paper = Field({}, validate_default=True)

    @property
    def target_series(self) -> list[str]:
        """The series whose forecasts are traded: each target, or the two parts of its day."""
        return [part for target in self.trading.targets for part in self.data.parts_of(target)]

    @property
    def traded(self) -> list[str]:
        """The instrument of each target."""
        return [self.trading.instruments.get(target, target) for target in self.trading.targets]

    def changed(self, section: str, **values: object) -> Self:
        """A copy with some keys of one section replaced. They are not validated."""
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})

    def flat(self) -> dict[str, Any]:
        """JSON values by dotted key, such as "schedule.window"."""
        plain = self.model_dump(mode="json")
        return {"name": plain.pop("name")} | {
            f"{section}.{key}": value
            for section, table in plain.items()
            for key, value in table.items()
        }

    def __repr__(self) -> str:
        """The model, and whatever else is not at its default, one key per line."""
        defaults = type(self)().flat()
        changed = {key: value for key, value in self.flat().items() if value != defaults.get(key)}
        return "\n".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in changed.items()
        )

    __str__ = __repr__


def model_label(resolved: Mapping[str, Any]) -> str:
    """A short name, such as "var", "Ridge" or "reversal.py:Reversal"."""
    name: str = resolved.get("estimator", resolved["kind"])
    return Path(name).name if ".py:" in name else re.split("[.:]", name)[-1]
