"""Trades a plan's forecasts, and saves the run with all that it was made from."""

import hashlib
import json
from typing import Any

from storage import panels, runs
from storage.database import Database, Transaction
from storage.runs import DailyRows, Kind, RunRow
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.core.versions import library_versions
from trader.data.panel import Panel
from trader.engine.forecasts import Forecasts
from trader.engine.plan import Plan
from trader.engine.trading import ledger_history, trade


def store_backtest(
    database: Database, kind: Kind, plan: Plan, forecasts: Forecasts, notes: list[str]
) -> tuple[RunRow, DailyRows]:
    """Trade the forecasts, and store the whole run in one transaction."""
    settings, next_day = plan.settings, forecasts.values[:, 0]
    ledger = trade(settings, plan.panel, plan.start, next_day)
    history = ledger_history(
        ledger, settings.trading.targets, next_day, forecasts.reasons, plan.retrainings()
    )
    summary = summarize(Portfolio(settings, plan.panel, history))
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
