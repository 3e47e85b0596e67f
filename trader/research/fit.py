"""`trader fit`: the latest window's models."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from models.errors import ModelError
from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.fits import read_fits
from trader.analysis.fit_diagnostics import FitDiagnostics, examine
from trader.config.reader import ConfigSource, read_config
from trader.config.registry import load_fit
from trader.data.dataset import build_dataset
from trader.data.sources import Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan
from trader.text.numbers import number
from trader.text.terminal import Page, Readable, frame_table


@dataclass(repr=False)
class FitResult(Readable):
    """`models` has one entry, or one for each member of an ensemble and each univariate target."""

    models: list[FitDiagnostics]
    next_forecast: dict[str, float]  # by target
    data_notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        models = [
            {
                "kind": each.model.kind,
                "series": list(each.window.columns),
                "terms": [term._asdict() for term in each.fit.terms()],
                "score": getattr(each.fit, "score", None),
                "tables": _as_records(each.model_tables()),
                "diagnostics": _as_records(each.tests()),
                "forecasts": each.forecasts.to_dict("records"),
            }
            for each in self.models
        ]
        return {"date": self._last_day, "next_forecast": self.next_forecast, "models": models}

    def page(self) -> Page:
        tables = []
        for each in self.models:
            forecasts = each.forecasts[each.forecasts["series"].isin(self.next_forecast)]
            titled = each.model_tables() | each.tests() | {"Forecasts, with 95% bands": forecasts}
            prefix = f"{each.model.kind}: " if len(self.models) > 1 else ""
            tables += [frame_table(table, prefix + title) for title, table in titled.items()]
        kinds = ", ".join(dict.fromkeys(each.model.kind for each in self.models))
        calls = ", ".join(
            f"{name} {number(value, '.3g')}" for name, value in self.next_forecast.items()
        )
        title = f"{kinds} on the {len(self.models[0].window)} returns up to {self._last_day}"
        return Page(title, f"Next forecast: {calls}.", tables, list(dict.fromkeys(self._notes())))

    def _notes(self) -> list[str]:
        notes = list(self.data_notes)
        for each in self.models:
            if each.analysis is None:
                notes.append("Bands come from the window's own errors, so they are too narrow.")
                continue
            notes.append(
                "The search keeps the terms that look largest, and finds some even in pure noise."
                " So kept terms are no evidence, and t-ratios overstate it."
            )
            if each.analysis.subset.bands:
                notes.append(
                    f"Bands and MSE come from {each.analysis.draws:,} residual bootstraps. These"
                    " simulate the subset model, which favours it over the saturated one."
                )
        if 0 in self.next_forecast.values():
            notes.append(
                "A forecast of 0 means that no term was worth keeping. The position is then flat."
            )
        return notes

    @property
    def _last_day(self) -> str:
        return str(self.models[0].window.index[-1].date())


def _as_records(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {title: table.to_dict("records") for title, table in tables.items()}


def fit(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    steps: int = 10,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> FitResult:
    """Fit the window that ends on the data's last day, and forecast `steps` periods from it."""
    settings = read_config(config).settings()
    with Database(db) as database:
        dataset = build_dataset(load_listings(settings, database, prices), settings)
        settings = dataset.settings.changed("schedule", retrain_every=1, anchor=None)
        panel = dataset.panel
        plan = checked_plan(settings, panel, panel.dates[-1].date())
        Fitter(database, [plan], Workers(jobs)).finish()
        stored = list(read_fits(database, [keys[0] for keys in plan.keys]))
        ahead = forecast(plan, database)
    models = []
    for slot, result in zip(plan.slots, stored, strict=True):
        if result.data is None:
            raise ModelError(f"The window up to {panel.dates[-1].date()} fails: {result.error}")
        window = pd.DataFrame(slot.window(plan.start), panel.dates[-slot.length :], slot.symbols)
        models.append(examine(slot.model, load_fit(result.kind, result.data), window, steps))
    by_target = dict(zip(settings.trading.targets, ahead.values[0, 0].tolist(), strict=True))
    reasons = [f"No position would be taken: {reason}." for reason in ahead.reasons[0] if reason]
    return FitResult(models, by_target, [*reasons, *dataset.notes])
