"""A backtest: plan, fit, forecast, trade, store."""

import hashlib
import json
from typing import Any

from storage import panels, runs
from storage.database import Database, Transaction
from storage.runs import History, Kind, StoredRun
from trader.analysis.record import Record
from trader.analysis.summary import summarize
from trader.config import ConfigSource, read_config
from trader.data.dataset import build_dataset
from trader.data.panel import Panel
from trader.data.sources import Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import Forecasts, forecast
from trader.engine.plan import Plan, checked_plan
from trader.engine.trading import ledger_history, trade
from trader.results import DEFAULT_DB, DatabaseSource, Result
from trader.versions import library_versions


def backtest(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Result:
    """Run a walk-forward backtest, and store it.

    `config` is a TOML file, a dict of the same shape, or None for the sample. `prices` replaces
    its files and symbols: a DataFrame of closes or bars, or a dict of them by symbol. With
    `db=None` nothing is written to disk. `jobs` is the cores to use, by default all.
    """
    settings = read_config(config).settings()
    with Database(db) as database:
        dataset = build_dataset(load_listings(settings, database, prices), settings)
        plan = checked_plan(dataset.settings, dataset.panel, settings.trading.start)
        fitter = Fitter(database, [plan], Workers(jobs))
        fitter.finish()
        run, history = store_backtest(
            database, "backtest", plan, forecast(plan, database), dataset.notes
        )
        return Result(database, run, fitter.computed, fitter.cached, history)


def store_backtest(
    database: Database, kind: Kind, plan: Plan, forecasts: Forecasts, notes: list[str]
) -> tuple[StoredRun, History]:
    """Trade the forecasts, and store the whole run in one transaction."""
    settings, next_day = plan.settings, forecasts.values[:, 0]
    ledger = trade(settings, plan.panel, plan.start, next_day)
    history = ledger_history(
        ledger, settings.trading.targets, next_day, forecasts.reasons, plan.retrainings()
    )
    summary = summarize(Record(settings, plan.panel, history))
    with database.write() as transaction:
        run = runs.add_run(
            transaction,
            kind,
            settings.name,
            key=result_key(plan),
            market=market_name(plan),
            summary=summary | {"notes": notes, "fit_seconds": forecasts.fit_seconds},
            **provenance(transaction, plan),
        )
        runs.add_history(transaction, run.id, history)
    return run, history


def provenance(transaction: Transaction, plan: Plan) -> dict[str, Any]:
    """The columns of a run that say what it was made from. This stores its prices, if need be."""
    return {
        "panel_id": _panel_id(transaction, plan.panel),
        "settings": plan.settings.model_dump(mode="json"),
        "versions": library_versions(),
    }


def result_key(plan: Plan) -> str:
    """A hash of all that a backtest's figures depend on."""
    settings = plan.settings.model_dump(mode="json", exclude={"name", "data", "paper"})
    settings["trading"]["start"] = plan.start
    versions = [library_versions()["vartrader"], plan.lineup.versions]
    text = json.dumps([settings, plan.panel.digest, versions], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def market_name(plan: Plan) -> str:
    return json.dumps(sorted(plan.settings.traded))


def _panel_id(transaction: Transaction, panel: Panel) -> int:
    found = panels.find_panel(transaction, panel.digest)
    return found or panels.add_panel(transaction, panel.stored(), panel.digest)
