"""Which models a run needs, and the key under which each is cached."""

import functools
import hashlib
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from models.forecaster import AnyForecaster, Floats
from models.long import AlwaysLong
from strategies.rules import MAX_DAYS
from trader.config.registry import Lineup, build_lineup
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import check_series, model_series, untradable_series
from trader.data.panel import Panel
from trader.engine.horizon import held_days
from trader.engine.schedule import retraining_dates


@dataclass(frozen=True)
class Slot:
    """One model and the series that it is fitted to. Each retraining fits every slot.

    Most runs have one. An ensemble has one per member, and a univariate model one per target.
    """

    member: int  # of the lineup
    model: AnyForecaster
    symbols: list[str]
    changes: Floats  # (days, symbols)
    length: int  # of a window, lags included; the least, if it is expanding
    expanding: bool = False

    def rows(self, row: int) -> slice:
        """The panel's rows that a model dated `row` is fitted to. The first day has no return."""
        return slice(1 if self.expanding else row + 1 - self.length, row + 1)

    def window(self, row: int) -> Floats:
        return self.changes[self.rows(row)]

    def key(self, row: int) -> str:
        """The hash of all that the fit depends on. Dates, costs and sizing are not in it."""
        digest = hashlib.sha256(self._identity)
        digest.update(self.window(row).data)
        return digest.hexdigest()[:32]

    @functools.cached_property
    def _identity(self) -> bytes:
        model = self.model
        return repr((model.kind, model.version, model.model_dump_json(), self.symbols)).encode()


@dataclass(frozen=True)
class Plan:
    """What a run will compute, before any model is fitted.

    It makes signals from the panel's row `start` to its last, and retrains on each of `fit_rows`.
    """

    settings: Settings
    panel: Panel
    lineup: Lineup
    slots: list[Slot]
    start: int
    fit_rows: list[int]

    @functools.cached_property
    def keys(self) -> list[list[str]]:
        """By slot, then by retraining."""
        return [[slot.key(row) for row in self.fit_rows] for slot in self.slots]

    def retrainings(self) -> pd.DataFrame:
        """The rows of the table `retrainings`: `date`, `slot` and `fit_key`."""
        return pd.DataFrame(
            {
                "date": self.panel.dates[self.fit_rows].repeat(len(self.slots)),
                "slot": np.tile(np.arange(len(self.slots)), len(self.fit_rows)),
                "fit_key": [key for keys in zip(*self.keys, strict=True) for key in keys],
            }
        )


def checked_plan(settings: Settings, panel: Panel, start: date | None) -> Plan:
    """Plan on a whole panel, and refuse at the outset what would fail on every window."""
    lineup = build_lineup(settings.model)
    scheduled = retraining_dates(panel.dates, settings.schedule, lineup.presample)
    plan = make_plan(settings, panel, lineup, scheduled, start)
    for slot in plan.slots:
        if not isinstance(slot.model, AlwaysLong):
            check_series(panel, slot.symbols)
        slot.model.check(slot.symbols, settings.schedule.window)
    return plan


def make_plan(
    settings: Settings,
    panel: Panel,
    lineup: Lineup,
    scheduled: pd.DatetimeIndex,
    start: date | None,
) -> Plan:
    """Plan the signals from `start` (default: the first model) on.

    A signal uses the latest scheduled model, even one from before `start`.
    """
    first_row = panel.row(start or scheduled[0])
    if first_row == len(panel):
        raise InputError(
            f"trading.start ({start}) is after the data ends on {panel.dates[-1].date()}."
        )
    in_force = scheduled.searchsorted(panel.dates[first_row], side="right") - 1
    if in_force < 0:
        raise InputError(
            f"Too little history before {start}: the first model with a full window is dated"
            f" {scheduled[0].date()}. Move trading.start, or shorten schedule.window."
        )
    fit_rows = panel.dates.get_indexer(scheduled[in_force:]).tolist()
    return Plan(settings, panel, lineup, make_slots(settings, panel, lineup), first_row, fit_rows)


def make_slots(settings: Settings, panel: Panel, lineup: Lineup) -> list[Slot]:
    schedule, series = settings.schedule, model_series(panel.symbols, settings)
    aims = settings.target_series
    steps = range(1, 2 + held_days(settings, panel))
    slots = []
    for member, given in enumerate(lineup.members):
        model = _with_predictors(given, series, settings).aimed_at(aims, steps)
        groups = [[aim] for aim in aims] if model.univariate else [series]
        for symbols in groups:
            changes = np.ascontiguousarray(panel.change[:, panel.columns(symbols)])
            changes.flags.writeable = False
            length = schedule.window + model.presample
            slots.append(Slot(member, model, symbols, changes, length, schedule.expanding))
    return slots


def rows_needed(settings: Settings, lineup: Lineup) -> int:
    """How many days before its own a retraining looks back."""
    schedule = settings.schedule
    return MAX_DAYS if schedule.expanding else schedule.window + lineup.presample


def _with_predictors(model: AnyForecaster, series: list[str], settings: Settings) -> AnyForecaster:
    """Spare a model the equations of series that cannot be traded, if it has a setting for that."""
    named = getattr(model, "predictors", None)
    if named is None:
        return model
    parts = [part for name in named for part in settings.data.parts_of(name)]
    predictors = dict.fromkeys([*parts, *untradable_series(series, settings)])
    return model.model_copy(update={"predictors": tuple(predictors)})
