"""Runs a list of variations of one config, on the same dates and from one cache of fits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from models.errors import ModelError
from storage import runs
from storage.database import Database
from storage.runs import CellRow, Kind, RunRow
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import Dataset, build_dataset, resolve_targets
from trader.data.sources import Listing, Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import Plan, checked_plan
from trader.results.saving import provenance, result_key, store_backtest
from trader.text.progress import track

MAX_CELLS = 1000
MAX_RETRAININGS = 2_000_000


@dataclass
class Cell:
    """A variation, then its plan and stored run, or the `error` that makes it infeasible."""

    varied: dict[str, Any]
    settings: Settings
    plan: Plan | None = None
    notes: list[str] = field(default_factory=list)
    run: RunRow | None = None
    error: str | None = None


class Grid:
    def __init__(self, database: Database, cells: list[Cell], prices: Prices | None) -> None:
        """Plan every cell. Those that can run start together, on the first day that all can."""
        self.cells = cells
        self._database = database
        self._prices = prices
        self._listings: dict[str, dict[str, Listing]] = {}
        self._datasets: dict[str, Dataset] = {}
        self._plan_all()
        panels = [plan.panel for plan in self.plans]
        start = max(plan.panel.dates[plan.start] for plan in self.plans).date()
        ends = {panel.dates[-1].date() for panel in panels}
        for cell in cells:
            cell.settings = cell.settings.changed("trading", start=start)
            if len(ends) > 1:
                cell.settings = cell.settings.changed("data", end=min(ends))
        self._plan_all()
        count = sum(len(plan.slots) * len(plan.fit_rows) for plan in self.plans)
        if count > MAX_RETRAININGS:
            raise InputError(
                f"This grid has {count:,} retrainings, over the limit of {MAX_RETRAININGS:,}."
                " Vary less, or retrain less often."
            )

    @property
    def feasible(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.error is None]

    @property
    def plans(self) -> list[Plan]:
        return [cell.plan for cell in self.feasible if cell.plan]

    def run(self, workers: Workers, meanwhile: Callable[[], object] | None = None) -> Fitter:
        """Store each cell as soon as its fits are in. One that is already stored is reused.

        `meanwhile` is called while there are fits to wait for, since this thread is then idle.
        """
        fitter = Fitter(self._database, self.plans, workers)
        ready = fitter.ready_plans()
        if not fitter.computed:
            ready = track(ready, len(self.plans), "Trading cells")
        for plan, cell in zip(ready, self.feasible, strict=True):
            if meanwhile and fitter.computed:
                meanwhile()
            with self._database.read() as transaction:
                same = runs.find_run(transaction, "cell", result_key(plan))
            # One from files that have since moved would hand `init --from` their old paths.
            if same and same.settings["data"] == plan.settings.data.model_dump(mode="json"):
                cell.run = same
            with _infeasible_on_error(cell):
                if cell.run is None:
                    forecasts = forecast(plan, self._database)
                    cell.run, _ = store_backtest(
                        self._database, "cell", plan, forecasts, cell.notes
                    )
        self._require_a_cell()
        return fitter

    def store(self, kind: Kind, key: str | None, summary: dict[str, Any]) -> RunRow:
        plan, settings = self.plans[0], self.cells[0].settings
        base = settings.changed("trading", targets=plan.settings.trading.targets)
        members = [
            CellRow(cell.varied, cell.run and cell.run.id, cell.error) for cell in self.cells
        ]
        with self._database.write() as transaction:
            columns = provenance(transaction, replace(plan, settings=base))
            run = runs.add_run(
                transaction, kind, settings.name, key=key, summary=summary, **columns
            )
            runs.add_cells(transaction, run.id, members)
        return run

    def _plan_all(self) -> None:
        for cell in self.feasible:
            listings = self._load(cell.settings)
            with _infeasible_on_error(cell):
                dataset = self._dataset(listings, cell.settings)
                start = cell.settings.trading.start
                cell.plan = checked_plan(dataset.settings, dataset.panel, start)
                cell.notes = dataset.notes
        self._require_a_cell()

    def _load(self, settings: Settings) -> dict[str, Listing]:
        key = settings.data.model_dump_json()
        if key not in self._listings:
            self._listings[key] = load_listings(settings, self._database, self._prices)
        return self._listings[key]

    def _dataset(self, listings: dict[str, Listing], settings: Settings) -> Dataset:
        """Cells that agree on all that alignment reads share one panel."""
        settings = resolve_targets(settings, list(listings))
        key = repr((settings.data, settings.traded, settings.trading.fill))
        if key not in self._datasets:
            self._datasets[key] = build_dataset(listings, settings)
        return replace(self._datasets[key], settings=settings)

    def _require_a_cell(self) -> None:
        if not self.feasible:
            raise InputError(f"No cell can be run. The first: {self.cells[0].error}")


@contextmanager
def _infeasible_on_error(cell: Cell) -> Iterator[None]:
    try:
        yield
    except (InputError, ModelError) as error:
        cell.error = str(error)
