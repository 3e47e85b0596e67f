"""`trader fit`: the latest window's models."""

import numpy as np
import pandas as pd

from models import bands
from models.errors import ModelError
from models.forecaster import Floats
from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.fits import StoredFit, read_fits
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.analysis.wording import period_name
from trader.config.reader import ConfigSource, read_config
from trader.config.registry import load_fit
from trader.core.errors import InputError
from trader.data.dataset import build_dataset
from trader.data.sources import Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.horizon import held_steps
from trader.engine.plan import Plan, Slot, checked_plan
from trader.results.fit import FitResult, NextForecast

DEFAULT_STEPS, MAX_STEPS = 10, 250


def fit(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    model: object = None,
    steps: int | None = None,
    details: bool = False,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> FitResult:
    """Fit the window that ends on the data's last day, and forecast from it.

    Returns a `FitResult`, which prints the forecast that would be traded, its 95% band and the
    leading terms. `steps` adds a table of that many periods to the print, and `details` every
    estimate and the tests of the residuals. `model` is as for `backtest`.

        trader.fit({"model": {"kind": "bvar"}}).next_forecast
    """
    if steps is not None and not 1 <= steps <= MAX_STEPS:
        raise InputError(f"steps must be from 1 to {MAX_STEPS}, not {steps}.")
    settings = read_config(config, model=model).settings()
    with Database(db) as database:
        dataset = build_dataset(load_listings(settings, database, prices), settings)
        settings = dataset.settings.changed("schedule", retrain_every=1, anchor=None)
        plan = checked_plan(settings, dataset.panel, dataset.panel.dates[-1].date())
        Fitter(database, [plan], Workers(jobs)).finish()
        stored = list(read_fits(database, [keys[0] for keys in plan.keys]))
        ahead = forecast(plan, database)
    models = [
        _diagnostics(plan, slot, each, steps or DEFAULT_STEPS)
        for slot, each in zip(plan.slots, stored, strict=True)
    ]
    by_target = _with_bands(plan, models, ahead.traded[0])
    reasons = [f"No position would be taken: {reason}." for reason in ahead.reasons[0] if reason]
    notes = [*reasons, *ahead.notes, *dataset.notes]
    period = period_name(plan.panel.periods_per_year)
    return FitResult(settings, period, models, by_target, notes, steps is not None, details)


def _diagnostics(plan: Plan, slot: Slot, stored: StoredFit, steps: int) -> FitDiagnostics:
    if stored.data is None:
        raise ModelError(f"The window up to {plan.panel.dates[-1].date()} fails: {stored.error}")
    returns = pd.DataFrame(slot.changes, plan.panel.dates, slot.symbols)
    window, history = returns.iloc[slot.rows(plan.start)], returns[1:]
    earlier = bands.refit_earlier(slot.model, history.to_numpy(), slot.symbols, len(window))
    latest = load_fit(stored.kind, stored.data)
    return FitDiagnostics(slot.model, latest, window, steps, history.to_numpy(), earlier)


def _with_bands(
    plan: Plan, models: list[FitDiagnostics], traded: Floats
) -> dict[str, NextForecast]:
    """The band of what is traded, from the past errors of that same sum of steps and members."""
    targets = plan.settings.trading.targets
    held = [held_steps(plan.settings, plan.panel, plan.start, target) for target in targets]
    reach = max(step for parts in held for _, step in parts)
    pasts = [each.past(reach) for each in models]
    days = min(map(len, pasts))
    outcomes = bands.past_outcomes(plan.panel.change, days, reach)
    forecasts = np.full((len(plan.lineup.members), *outcomes.shape), np.nan)
    for slot, past in zip(plan.slots, pasts, strict=True):
        forecasts[slot.member][:, :, plan.panel.columns(slot.symbols)] = past[len(past) - days :]

    def errors(parts: list[tuple[str, int]]) -> Floats:
        places = ..., [step - 1 for _, step in parts], plan.panel.columns([s for s, _ in parts])
        made = plan.lineup.combined(forecasts[places].sum(axis=-1))
        return np.asarray(outcomes[places].sum(axis=-1) - made)

    found = {}
    for target, parts, value in zip(targets, held, traded.tolist(), strict=True):
        # The next day's errors come first, as they set the volatility.
        next_day = [(series, 1) for series in plan.settings.data.parts_of(target)]
        both = np.stack([errors(next_day), errors(parts)], axis=1)
        width = float(bands.half_widths(both[:, :, None])[-1, 0])
        steps = [step for _, step in parts]
        found[target] = NextForecast(value, value - width, value + width, (min(steps), max(steps)))
    return found
