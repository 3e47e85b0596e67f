"""Each day's forecasts, from the model in force and the returns up to that day."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelError
from models.forecaster import Floats
from storage.database import Database
from storage.fits import read_fits
from strategies.rules import Fill
from trader.config.registry import load_fit
from trader.data.panel import STALE_AFTER
from trader.engine.horizon import SIGNAL_COLUMNS, held_days, held_forecasts
from trader.engine.plan import Plan, Slot

NO_FORECAST = "the model gave no forecast"
FIT_FAILED = "the fit failed: "
ONLY_NEXT_DAY = (
    "The forecaster cannot see beyond the next day, so that day's forecast was traded for"
    " positions that were held later. To change this, have it forecast every series."
)


@dataclass(frozen=True)
class Forecasts:
    """A plan's forecasts, by the day on which they were made. NaN stands for none."""

    values: Floats  # (days, steps, targets): of each day ahead, from close to close
    by_fill: dict[Fill, Floats]  # (days, targets): of the time that a position would be held
    traded: Floats  # those of the plan's own fill
    reasons: NDArray[np.object_]  # (days, targets): why there is none
    notes: list[str]
    fit_seconds: float  # the processor time that the fits took, when they were computed

    def signal_columns(self, rows: slice = slice(None)) -> dict[str, Floats]:
        """What the signals of these days store, so that other fills can be replayed."""
        return {SIGNAL_COLUMNS[fill]: held[rows].ravel() for fill, held in self.by_fill.items()}

    def require_some(self) -> None:
        """Raise ModelError if failed fits left no forecast on any day."""
        if np.isnan(self.traded).all():
            for reason in map(str, self.reasons.flat):
                if reason.startswith(FIT_FAILED):
                    raise ModelError(
                        "Every fit failed, so there is no forecast to trade. The first failure: "
                        + reason.removeprefix(FIT_FAILED)
                    )


class _MemberForecasts(NamedTuple):
    """Arrays are (members of the lineup, days, steps, targets)."""

    night: Floats  # of a target's overnight return, or 0 if that is not a series of its own
    rest: Floats  # of the rest of its return from close to close
    reasons: NDArray[np.object_]  # (days, targets): why a day must have no forecast
    fit_seconds: float


def forecast(plan: Plan, database: Database, steps: int = 1) -> Forecasts:
    """Forecast from each day of the plan, whose fits must be cached. `values` has `steps` days."""
    settings, days = plan.settings, plan.panel[plan.start :]
    reach = max(steps, 1 + held_days(settings, days))
    night, rest, reasons, seconds = _member_forecasts(plan, database, reach)
    whole = night[:, :, :steps] + rest[:, :, :steps]
    next_day = whole[:, :, 0]
    reasons[~reasons.astype(bool) & ~np.isfinite(next_day).all(axis=0)] = NO_FORECAST
    absent = reasons.astype(bool)
    by_fill, notes = {}, []
    for fill in SIGNAL_COLUMNS:
        held = held_forecasts(night, rest, settings, days, fill)
        only_next_day = ~np.isfinite(held) & ~absent
        combined = plan.lineup.combined(np.where(only_next_day, next_day, held))
        by_fill[fill] = np.where(absent, np.nan, combined)
        if fill == settings.trading.fill and only_next_day.any():
            notes.append(ONLY_NEXT_DAY)
    values = np.where(absent[:, None], np.nan, plan.lineup.combined(whole))
    return Forecasts(values, by_fill, by_fill[settings.trading.fill], reasons, notes, seconds)


def _member_forecasts(plan: Plan, database: Database, steps: int) -> _MemberForecasts:
    settings, days = plan.settings, len(plan.panel) - plan.start
    parts = [settings.data.parts_of(target) for target in settings.trading.targets]
    night, rest = np.zeros((2, len(plan.lineup.members), days, steps, len(parts)))
    reasons = np.full((days, len(parts)), None)
    seconds = 0.0
    for slot, keys in zip(plan.slots, plan.keys, strict=True):
        values, failures, slot_seconds = _slot_forecasts(plan, slot, keys, database, steps)
        served = []
        for target, names in enumerate(parts):
            for name, into in zip(reversed(names), (rest, night), strict=False):
                if name in slot.symbols:
                    into[slot.member, :, :, target] = values[:, :, slot.symbols.index(name)]
                    served.append(target)
        seconds += slot_seconds
        _explain(reasons, failures, served)
        _explain(reasons, _staleness(plan, slot.symbols), served)
    for target, instrument in enumerate(settings.traded):
        _explain(reasons, _staleness(plan, [instrument]), [target])
    return _MemberForecasts(night, rest, reasons, seconds)


def _slot_forecasts(
    plan: Plan, slot: Slot, keys: list[str], database: Database, steps: int
) -> tuple[Floats, NDArray[np.object_], float]:
    """The forecasts (days, steps, series), each day's failed fit if any, and the fits' seconds."""
    start, end = plan.start, len(plan.panel)
    values = np.full((end - start, steps, len(slot.symbols)), np.nan)
    failures = np.full(end - start, None)
    seconds = []
    spans = zip(plan.fit_rows, [*plan.fit_rows[1:], end], read_fits(database, keys), strict=True)
    for fitted, replaced, stored in spans:
        first = max(fitted, start)
        seconds.append(stored.seconds)
        if stored.data is None:
            failures[first - start : replaced - start] = f"{FIT_FAILED}{stored.error}"
            continue
        known = slot.changes[slot.rows(fitted).start : replaced]
        values[first - start : replaced - start] = slot.model.forecast_each(
            load_fit(stored.kind, stored.data), known, replaced - first, steps
        )
    # The median, because each worker's first fit also loads or compiles the model's code.
    return values, failures, len(seconds) * float(np.median(seconds))


def _staleness(plan: Plan, symbols: list[str]) -> NDArray[np.object_]:
    """By day: a sentence on the first of `symbols` whose prices have stopped, or None."""
    stale = plan.panel.age[plan.start :, plan.panel.columns(symbols)] > STALE_AFTER
    texts = [f"{symbol} has had no bar for over {STALE_AFTER} trading days" for symbol in symbols]
    reasons: NDArray[Any] = np.array([*texts, None], dtype=object)
    return reasons[np.where(stale.any(axis=1), stale.argmax(axis=1), -1)]


def _explain(reasons: NDArray[np.object_], found: NDArray[np.object_], targets: list[int]) -> None:
    days = np.flatnonzero(found.astype(bool))
    reasons[days[:, None], targets] = found[days, None]
