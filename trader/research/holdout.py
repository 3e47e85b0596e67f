"""One recorded test on the days that a run held out."""

import numpy as np

from storage import runs
from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.runs import RunRow
from trader.analysis.verdict import GRIDS
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import build_dataset
from trader.data.panel import Panel
from trader.data.sources import Prices, load_listings
from trader.research.backtest import run_backtest
from trader.results.backtest import Result
from trader.results.judging import judged
from trader.results.run import RunResult

# A vendor may have revised a few days since, and rescaled the rest.
LEAST_MATCH, SAME_RETURN = 0.9, 1e-4


def holdout(
    run: int | str | RunResult,
    prices: Prices | None = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Result:
    """Backtest a run's settings on the days from its `trading.holdout` on, and record the test.

    `run` is a result, an id or a name. For a sweep or a comparison, the backtest that its verdict
    was about is tested. Reserved days are never stored, so a run that took `prices` needs them
    again. Returns the test as a new run, which counts as a trial even after it is deleted.

        config = {"model": {"kind": "var"}, "trading": {"holdout": "2015-01-01"}}
        sweep = trader.sweep(config, vary={"model.lags": [1, 2]})
        trader.holdout(sweep.run).summary["finding"]
    """
    opened = run.database if isinstance(run, RunResult) else Database(db, create=False)
    with opened as database:
        tried = Result(
            database, _tried_run(database, run.run if isinstance(run, RunResult) else run)
        )
        settings = _on_reserved_days(tried)
        if prices is None and not tried.config_names_prices:
            raise InputError(
                f"Run {tried.run} took its prices from Python, and the reserved days were not"
                f" stored. Pass them again: trader.holdout({tried.run}, prices)."
            )
        dataset = build_dataset(load_listings(settings, database, prices), settings)
        _check_continues(tried, dataset.panel)
        return run_backtest(database, dataset, jobs, held_out_by=tried.run)


def _tried_run(database: Database, name: int | str) -> RunRow:
    with database.read() as transaction:
        row = runs.get_run(transaction, name)
        if row.kind in GRIDS:
            row = runs.get_run(transaction, judged(transaction, [row])[0].summary["judged"])
    if row.kind == "paper":
        raise InputError(f"{name} is a paper account, which holds no days out. Name a backtest.")
    return row


def _on_reserved_days(tried: Result) -> Settings:
    settings, first = tried.settings, tried.settings.trading.holdout
    if look := tried.summary.get("holdout"):
        raise InputError(f"Run {tried.run} is itself the hold-out test of run {look['of']}.")
    if first is None:
        raise InputError(
            f"Run {tried.run} held no days out. Set trading.holdout to the first day to reserve,"
            " before you try any settings on it."
        )
    if settings.data.end and settings.data.end < first:
        settings = settings.changed("data", end=None)
    return settings.changed("trading", start=first, holdout=None)


def _check_continues(tried: Result, panel: Panel) -> None:
    """Refuse other prices than the run's, or too few reserved days, before a trial is counted."""
    before, first = tried.panel, tried.settings.trading.holdout
    _, ours, theirs = np.intersect1d(before.dates[1:], panel.dates, return_indices=True)
    same = before.symbols == panel.symbols and len(ours) > 0
    if same:
        gaps = np.abs(before.change[1:][ours] - panel.change[theirs])
        same = bool(((gaps < SAME_RETURN).mean(axis=0) >= LEAST_MATCH).all())
    if not same:
        raise InputError(
            f"The prices before {first} are not those that run {tried.run} used. Restore them, or"
            " run the backtest again on the new ones."
        )
    if len(panel) - panel.row(first) < 2:
        raise InputError(
            f"The data ends on {panel.dates[-1].date()}, so trading.holdout ({first}) leaves no"
            " return to test on yet. Add later prices."
        )
