"""Each day's forecasts, from the model in force and the returns up to that day."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats
from storage.database import Database
from storage.fits import read_fits
from trader.config.registry import load_fit
from trader.data.panel import STALE_AFTER
from trader.engine.plan import Plan, Slot

NO_FORECAST = "the model gave no forecast"


@dataclass(frozen=True)
class Forecasts:
    values: Floats  # (days, steps, targets); NaN where there is none
    reasons: NDArray[np.object_]  # (days, targets): why there is none
    fit_seconds: float  # the processor time that the fits took, when they were computed


def forecast(plan: Plan, database: Database, steps: int = 1) -> Forecasts:
    """Forecast from each day of the plan, whose fits must be cached."""
    targets = plan.settings.trading.targets
    days = len(plan.panel) - plan.start
    members = np.full((len(plan.lineup.members), days, steps, len(targets)), np.nan)
    reasons = np.full((days, len(targets)), None)
    seconds = 0.0
    for slot, keys in zip(plan.slots, plan.keys, strict=True):
        served = [position for position, name in enumerate(targets) if name in slot.symbols]
        columns = [slot.symbols.index(targets[position]) for position in served]
        values, failures, slot_seconds = _slot_forecasts(plan, slot, keys, database, steps, columns)
        members[slot.member][:, :, served] = values
        seconds += slot_seconds
        _explain(reasons, failures, served)
        _explain(reasons, _staleness(plan, slot.symbols), served)
    for position, instrument in enumerate(plan.settings.traded):
        _explain(reasons, _staleness(plan, [instrument]), [position])

    values = members.mean(axis=0)
    if plan.lineup.combine == "vote":  # The vote's sign, in the size of the members' forecasts.
        values = np.sign(members).mean(axis=0) * np.abs(members).mean(axis=0)
    unexplained = ~reasons.astype(bool)
    reasons[unexplained & ~np.isfinite(values[:, 0])] = NO_FORECAST
    values = np.where(reasons.astype(bool)[:, None, :], np.nan, values)
    return Forecasts(values, reasons, seconds)


def _slot_forecasts(
    plan: Plan, slot: Slot, keys: list[str], database: Database, steps: int, columns: list[int]
) -> tuple[Floats, NDArray[np.object_], float]:
    start, end = plan.start, len(plan.panel)
    values = np.full((end - start, steps, len(columns)), np.nan)
    failures = np.full(end - start, None)
    seconds = 0.0
    model, changes = slot.model, slot.changes
    spans = zip(plan.fit_rows, [*plan.fit_rows[1:], end], read_fits(database, keys), strict=True)
    for fitted, replaced, stored in spans:
        first, window_start = max(fitted, start), fitted + 1 - slot.length
        seconds += stored.seconds
        if stored.data is None:
            failures[first - start : replaced - start] = f"the fit failed: {stored.error}"
            continue
        fit = load_fit(stored.kind, stored.data)
        ahead = model.forecast_each(fit, changes[window_start:replaced], replaced - first, steps)
        values[first - start : replaced - start] = ahead[:, :, columns]
    return values, failures, seconds


def _staleness(plan: Plan, symbols: list[str]) -> NDArray[np.object_]:
    stale = plan.panel.age[plan.start :, plan.panel.columns(symbols)] > STALE_AFTER
    texts = [f"{symbol} has had no bar for over {STALE_AFTER} trading days" for symbol in symbols]
    reasons: NDArray[Any] = np.array([*texts, None], dtype=object)
    return reasons[np.where(stale.any(axis=1), stale.argmax(axis=1), -1)]


def _explain(reasons: NDArray[np.object_], found: NDArray[np.object_], targets: list[int]) -> None:
    days = np.flatnonzero(found.astype(bool))
    reasons[days[:, None], targets] = found[days, None]
