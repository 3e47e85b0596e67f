"""Models side by side, on the same dates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from models.forecaster import Floats
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.analysis.accuracy import forecast_errors
from trader.analysis.calls import hit_rate, next_changes
from trader.config.reader import Config, ConfigSource, read_config
from trader.config.registry import model_table
from trader.config.settings import model_label
from trader.core.errors import InputError
from trader.data.sources import Prices
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.horizon import held_days
from trader.engine.plan import Plan
from trader.research.grid import Cell, Grid
from trader.results.comparison import Comparison
from trader.text.settings import setting_text

DEFAULT_MODELS = ("subset-var", "var", "arma")
DEFAULT_HORIZONS = (1, 5, 20)
MAX_MODELS = 50
MAX_HORIZON = 250
LONGEST_NAME = 60


def compare(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    models: Iterable[object] = DEFAULT_MODELS,
    model: object = None,
    horizons: Iterable[int] = DEFAULT_HORIZONS,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Comparison:
    """Backtest each model, and measure its forecasts `horizons` periods ahead.

    Each of `models` is a kind, a dict of `[model]` settings, a scikit-learn estimator or a
    forecaster object. `model` is one more to set beside them. All trade the same targets on the
    same dates. Returns a `Comparison`.

        trader.compare(models=["bvar", {"kind": "var", "lags": 1}], horizons=[1, 5])
    """
    config = read_config(config)
    cells = _cells(config, [*([] if model is None else [model]), *models])
    steps = _checked_horizons(list(horizons))
    if not 1 <= len(cells) <= MAX_MODELS:
        raise InputError(f"Name from 1 to {MAX_MODELS} models, not {len(cells)}.")
    with Database(db) as database:
        grid = Grid(database, cells, prices)
        fitter = grid.run(Workers(jobs))
        plans = [_reaching(plan, steps) for plan in grid.plans]
        further = Fitter(database, plans, Workers(jobs))
        further.finish()
        summary = {
            "accuracy": _accuracy(database, plans, steps),
            "agreement": _agreement([grid.portfolio(cell).signals for cell in grid.feasible]),
        }
        run = grid.store("comparison", None, summary)
        return Comparison(database, run, fitter.computed + further.computed, fitter.cached)


def _cells(config: Config, models: Iterable[object]) -> list[Cell]:
    """Two models that would read the same are numbered."""
    cells, seen = [], Counter[str]()
    for model in models:
        table = model_table(model)
        settings = config.settings({f"model.{key}": value for key, value in table.items()})
        chosen = {key: value for key, value in table.items() if key not in ("kind", "estimator")}
        if isinstance(model, BaseModel):
            chosen = model.model_dump(mode="json", exclude_defaults=True)
        elif not isinstance(model, str | Mapping):
            chosen = table.get("options", {})
        options = [f"{key}={setting_text(value)}" for key, value in chosen.items()]
        name = " ".join([model_label(settings.model), *options])[:LONGEST_NAME]
        seen[name] += 1
        cells.append(Cell({"model": name + f" ({seen[name]})" * (seen[name] > 1)}, settings))
    return cells


def _checked_horizons(horizons: list[Any]) -> list[int]:
    if not horizons or not all(step in range(1, MAX_HORIZON + 1) for step in horizons):
        raise InputError(f"Horizons are whole numbers from 1 to {MAX_HORIZON}, such as 1,5,20.")
    return sorted(set(map(int, horizons)))


def _reaching(plan: Plan, horizons: list[int]) -> Plan:
    """An estimator is trained for each step ahead, so it needs further fits. Others do not."""
    aims = plan.settings.target_series
    steps = [*horizons, 1 + held_days(plan.settings, plan.panel)]
    slots = [replace(slot, model=slot.model.aimed_at(aims, steps)) for slot in plan.slots]
    return replace(plan, slots=slots)


def _accuracy(
    database: Database, every_plan: list[Plan], horizons: list[int]
) -> list[list[dict[str, float]]]:
    """By model, then by horizon. `long` makes no forecast to measure, and has no rows."""
    plans = [plan for plan in every_plan if plan.settings.model["kind"] != "long"]
    if not plans:
        return [[] for _ in every_plan]
    first, wanted = plans[0], np.array(horizons) - 1
    forecasts = np.stack(
        [forecast(plan, database, horizons[-1]).values[:, wanted] for plan in plans]
    )
    by_horizon = [
        forecast_errors(
            forecasts[:, :, position],
            next_changes(first.panel[first.start :], first.settings, horizon),
            horizon,
        )
        for position, horizon in enumerate(horizons)
    ]
    by_model = zip(*by_horizon, strict=True)
    return [
        [] if plan.settings.model["kind"] == "long" else list(next(by_model)) for plan in every_plan
    ]


def _agreement(signals: Sequence[Floats]) -> list[list[float]]:
    """For each pair, the share of signals that are the same, where neither is flat."""
    length = min(map(len, signals))
    return [[hit_rate(one[:length], other[:length])[0] for other in signals] for one in signals]
