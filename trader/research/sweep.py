"""A sweep: a backtest for every combination of some settings."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from storage import runs
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.analysis.verdict import standing
from trader.config.reader import Config, ConfigSource, read_config
from trader.core.errors import InputError
from trader.data.sources import Prices
from trader.engine.executors import Workers
from trader.research import sweep_statistics
from trader.research.grid import MAX_CELLS, Cell, Grid
from trader.results.sweep import SweepResult

# From the two weeks that Howe and Bozdogan mention, to two years.
DEFAULT_AXES: dict[str, list[Any]] = {
    "schedule.window": [10, 20, 60, 120, 250, 500],
    "schedule.retrain_every": ["week", "month", "quarter"],
}
# Cells are scored on the same dates.
UNVARIED = ("trading.start", "trading.holdout", "data.end", "name")


def sweep(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    vary: Mapping[str, Iterable[Any]] | None = None,
    model: object = None,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
    cluster: str | None = None,
) -> SweepResult:
    """Backtest every combination in `vary`, such as `{"schedule.window": [60, 120]}`.

    `vary` adds to the config's `[sweep]` table; with neither, windows and retraining intervals
    are swept. `model` replaces the config's, as for `backtest`, and `cluster` is a Dask
    scheduler's address. Returns a `SweepResult`.

        sweep = trader.sweep("etfs.toml", vary={"schedule.window": [60, 250]})
        sweep.summary["finding"], sweep.best.varied, sweep.cells
    """
    config = read_config(config, model=model)
    axes = _axes({**config.sweep, **(vary or {})}) or DEFAULT_AXES
    cells = _cells(config, axes)
    with Database(db) as database:
        grid = Grid(database, cells, prices)
        fitter = grid.run(Workers(jobs, cluster))
        key = repr([cell.run and cell.run.id for cell in grid.cells])
        summary = {"axes": axes} | _statistics(database, grid, key)
        run = grid.store("sweep", key, summary)
        return SweepResult(database, run, fitter.computed, fitter.cached)


def _axes(table: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """TOML nests an unquoted `schedule.window`, so both spellings are flattened."""
    axes: dict[str, list[Any]] = {}
    for key, values in table.items():
        if isinstance(values, Mapping):
            axes |= _axes(values, f"{prefix}{key}.")
            continue
        if isinstance(values, str) or not isinstance(values, Iterable):
            values = [values]
        plain = [getattr(value, "tolist", lambda v=value: v)() for value in values]
        axes[prefix + key] = list({repr(value): value for value in plain}.values())
    return axes


def _cells(config: Config, axes: dict[str, list[Any]]) -> list[Cell]:
    for key, values in axes.items():
        if key in UNVARIED:
            raise InputError(
                f"{key} cannot be varied: every combination is scored on the same dates."
            )
        if not values:
            raise InputError(f"No values are given for {key}. Write {key}=first,second.")
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise InputError(
            f"This grid has {count:,} combinations, over the limit of {MAX_CELLS:,}. Vary less."
        )
    combinations = (
        dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
    )
    return [Cell(varied, config.settings(varied)) for varied in combinations]


def _statistics(database: Database, grid: Grid, key: str) -> dict[str, Any]:
    cells = grid.feasible
    with database.read() as transaction:
        earlier = runs.find_run(transaction, "sweep", key)
    if earlier:  # The same cells give the same bootstraps.
        resampled = {name: earlier.summary[name] for name in sweep_statistics.RESAMPLED}
    else:
        best = grid.portfolio(max(cells, key=lambda cell: standing(cell.stored)))
        resampled = sweep_statistics.resample(cells, grid.equity_curves(), best)
    return resampled | {
        "sharpe_variance": sweep_statistics.sharpe_variance(cells),
        "seed_luck": sweep_statistics.seed_luck(cells),
    }
