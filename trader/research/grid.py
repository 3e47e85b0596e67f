"""Runs a list of variations of one config, on the same dates and from one cache of fits."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from models.errors import ModelError
from storage import runs
from storage.database import Database
from storage.runs import CellRow, Kind, RunRow
from trader.analysis.portfolio import Portfolio
from trader.analysis.verdict import contenders
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import Dataset, build_dataset, named_predictors, resolve_targets
from trader.data.sources import Listing, Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import Plan, checked_plan
from trader.results.judging import save_missing_evidence
from trader.results.saving import TradedRun, provenance, result_key, store_run, trading_task
from trader.text.progress import track

MAX_CELLS = 1000
MAX_RETRAININGS = 2_000_000
# Fewer days than this, over all cells, are traded in the time that other processes take to start.
DAYS_WORTH_PROCESSES = 150_000


@dataclass(eq=False)
class Cell:
    """A variation, then its plan and stored run, or the `error` that makes it infeasible."""

    varied: dict[str, Any]
    settings: Settings
    plan: Plan | None = None
    notes: list[str] = field(default_factory=list)
    run: RunRow | None = None
    equity: pd.Series | None = None  # if it was traded just now
    error: str | None = None

    @property
    def planned(self) -> Plan:
        assert self.plan is not None
        return self.plan

    @property
    def stored(self) -> RunRow:
        assert self.run is not None
        return self.run


class Grid:
    def __init__(self, database: Database, cells: list[Cell], prices: Prices | None) -> None:
        """Plan every cell. Those that can run start together, on the first day that all can."""
        self.cells = cells
        self._database = database
        self._prices = prices
        self._listings: dict[str, dict[str, Listing]] = {}
        self._datasets: dict[str, Dataset] = {}
        named = (name for cell in cells for name in named_predictors(cell.settings))
        self._predictors = list(dict.fromkeys(named))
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
        return [cell.planned for cell in self.feasible]

    def run(self, workers: Workers) -> Fitter:
        """Store each cell as soon as its fits are in. One that is already stored is reused."""
        save_missing_evidence(self._database)
        # Cells can differ in a setting that has no effect, such as the lags of `long`.
        firsts: dict[str, Cell] = {}
        twins = [
            (cell, firsts.setdefault(cell.planned.settings.model_dump_json(), cell))
            for cell in self.feasible
        ]
        for cell in firsts.values():
            cell.run = self._stored_before(cell.planned)
        new = [cell for cell in firsts.values() if cell.run is None]
        fitter = Fitter(self._database, self.plans, workers)
        started: deque[Cell] = deque()
        days = sum(len(cell.planned.panel) - cell.planned.start for cell in new)
        spread = workers if days > DAYS_WORTH_PROCESSES else Workers(jobs=1)
        with closing(spread.in_processes(self._tasks(fitter, new, started))) as outcomes:
            for traded in outcomes if fitter.computed else track(outcomes, len(new), "Trading"):
                self._store_cell(started.popleft(), traded)
        for cell, first in twins:
            cell.run, cell.equity, cell.error = first.run, first.equity, first.error
        self._require_a_cell()
        return fitter

    def _tasks(
        self, fitter: Fitter, new: list[Cell], started: deque[Cell]
    ) -> Iterator[Callable[[], TradedRun]]:
        """The trading of each new cell, once its fits are in. The cell then joins `started`."""
        for plan, cell in zip(fitter.ready_plans(), self.feasible, strict=True):
            if cell in new:
                with _infeasible_on_error(cell):
                    task = trading_task(plan, forecast(plan, self._database), cell.notes)
                    started.append(cell)
                    yield task

    def _store_cell(self, cell: Cell, traded: TradedRun) -> None:
        pnl = traded.history.pnl
        cell.run = store_run(self._database, "cell", cell.planned, traded)
        cell.equity = pd.Series(pnl["equity"].to_numpy(copy=True), pnl["date"].to_numpy())

    def equity_curves(self) -> list[pd.Series]:
        """One for each cell that was run."""
        with self._database.read() as transaction:
            return [
                runs.read_equity(transaction, cell.stored.id)
                if cell.equity is None
                else cell.equity
                for cell in self.feasible
            ]

    def portfolio(self, cell: Cell) -> Portfolio:
        with self._database.read() as transaction:
            history = runs.read_history(transaction, cell.stored.id)
        return Portfolio(cell.planned.settings, cell.planned.panel, history)

    def store(self, kind: Kind, key: str | None, summary: dict[str, Any]) -> RunRow:
        """Store the grid as a run. Its summary also gets the dates and the cells that lead."""
        ran = [cell.stored for cell in self.feasible]
        span = {
            "first_day": min(run.summary["first_day"] for run in ran),
            "last_day": max(run.summary["last_day"] for run in ran),
        }
        summary = span | contenders(ran) | summary
        # The first cell's settings stand for the grid's, on the winner's targets and prices.
        plan = self.feasible[[run.id for run in ran].index(summary["best"])].planned
        base = self.cells[0].settings.changed("trading", targets=plan.settings.trading.targets)
        members = [
            CellRow(cell.varied, cell.run and cell.run.id, cell.error) for cell in self.cells
        ]
        with self._database.write() as transaction:
            columns = provenance(transaction, replace(plan, settings=base))
            run = runs.add_run(transaction, kind, base.name, key=key, summary=summary, **columns)
            runs.add_cells(transaction, run.id, members)
        return run

    def _stored_before(self, plan: Plan) -> RunRow | None:
        with self._database.read() as transaction:
            same = runs.find_run(transaction, "cell", result_key(plan))
        # The key leaves out where the data is kept and held out, which `init --from` and
        # `trader holdout` read from the run.
        settings = plan.settings.model_dump(mode="json")
        holdout = settings["trading"]["holdout"]
        if same and same.settings["data"] == settings["data"]:
            return same if same.settings["trading"].get("holdout") == holdout else None
        return None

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
        data, trading = settings.data, settings.trading
        # A series that models do not see as a return is screened as a price only if it is traded.
        all_returns = not data.transform and data.changes == "return"
        key = repr((data, all_returns or (trading.targets, trading.instruments)))
        if key not in self._listings:
            self._listings[key] = load_listings(settings, self._database, self._prices)
        return self._listings[key]

    def _dataset(self, listings: dict[str, Listing], settings: Settings) -> Dataset:
        """Cells that agree on all that alignment reads share one panel."""
        if settings.trading.targets in ([], ["all"]):
            # What one model only predicts from, no other may trade: all get the same targets.
            strictest = settings.model_copy(update={"model": {"predictors": self._predictors}})
            targets = resolve_targets(strictest, list(listings)).trading.targets
            settings = settings.changed("trading", targets=targets)
        settings = resolve_targets(settings, list(listings))
        trading = settings.trading.model_dump(exclude={"start", "cash"})
        key = repr((settings.data, trading, settings.costs.rate_symbol))
        if key not in self._datasets:
            self._datasets[key] = build_dataset(listings, settings)
        return replace(self._datasets[key], settings=settings)

    def _require_a_cell(self) -> None:
        if not self.feasible:
            raise InputError(
                f"None of these settings can be run. The first failed with: {self.cells[0].error}"
            )


@contextmanager
def _infeasible_on_error(cell: Cell) -> Iterator[None]:
    try:
        yield
    except (InputError, ModelError) as error:
        cell.error = str(error)
