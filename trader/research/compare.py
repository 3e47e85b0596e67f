"""Models side by side, on the same dates."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.analysis.accuracy import forecast_errors
from trader.analysis.calls import hit_rate, next_changes
from trader.analysis.wording import model_name
from trader.config.reader import Config, ConfigSource, read_config
from trader.core.errors import InputError
from trader.data.sources import Prices
from trader.engine.executors import Workers
from trader.engine.forecasts import forecast
from trader.research.grid import Cell, Grid
from trader.results.backtest import Result
from trader.results.comparison import Comparison
from trader.results.grid import shown

DEFAULT_MODELS = ("subset-var", "var", "arma")
DEFAULT_HORIZONS = (1, 5, 20)
MAX_MODELS = 50
MAX_HORIZON = 250


def compare(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    models: Iterable[str | Mapping[str, Any]] = DEFAULT_MODELS,
    horizons: Iterable[int] = DEFAULT_HORIZONS,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Comparison:
    """Backtest each model, and measure its forecasts `horizons` periods ahead.

    A model is a kind, or a dict of `[model]` settings. The rest is as for `backtest`.
    """
    config = read_config(config)
    cells = [_cell(config, model) for model in models]
    steps = _checked_horizons(list(horizons))
    if not 1 <= len(cells) <= MAX_MODELS:
        raise InputError(f"Name from 1 to {MAX_MODELS} models, not {len(cells)}.")
    with Database(db) as database:
        grid = Grid(database, cells, prices)
        fitter = grid.run(Workers(jobs))
        results = [Result(database, cell.run) for cell in grid.feasible if cell.run]
        summary = {
            "first_day": results[0].summary["first_day"],
            "last_day": max(result.summary["last_day"] for result in results),
            "accuracy": _accuracy(database, grid, steps),
            "agreement": _agreement(results),
        }
        run = grid.store("comparison", None, summary)
        return Comparison(database, run, fitter.computed, fitter.cached)


def _cell(config: Config, model: str | Mapping[str, Any]) -> Cell:
    own = dict(model) if isinstance(model, Mapping) else {"kind": model}
    settings = config.settings({f"model.{key}": value for key, value in own.items()})
    options = [f"{key}={shown(value)}" for key, value in own.items() if key != "kind"]
    return Cell({"model": " ".join([model_name(settings), *options])}, settings)


def _checked_horizons(horizons: list[Any]) -> list[int]:
    if not horizons or not all(step in range(1, MAX_HORIZON + 1) for step in horizons):
        raise InputError(f"Horizons are whole numbers from 1 to {MAX_HORIZON}, such as 1,5,20.")
    return sorted(set(map(int, horizons)))


def _accuracy(database: Database, grid: Grid, horizons: list[int]) -> list[list[dict[str, float]]]:
    """By model, then by horizon."""
    first = grid.plans[0]
    wanted = np.array(horizons) - 1
    forecasts = np.stack(
        [forecast(plan, database, horizons[-1]).values[:, wanted] for plan in grid.plans]
    )
    by_horizon = [
        forecast_errors(
            forecasts[:, :, position],
            next_changes(first.panel[first.start :], first.settings, horizon),
            horizon,
        )
        for position, horizon in enumerate(horizons)
    ]
    return [list(rows) for rows in zip(*by_horizon, strict=True)]


def _agreement(results: Sequence[Result]) -> list[list[float]]:
    """For each pair, the share of signals that are the same, where neither is flat."""
    length = min(len(result.signals) for result in results)
    signals = [result.signals["signal"].to_numpy()[:length] for result in results]
    return [[hit_rate(first, second)[0] for second in signals] for first in signals]
