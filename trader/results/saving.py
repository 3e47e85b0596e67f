"""Trades a plan's forecasts, and saves the run with all that it was made from."""

import hashlib
import json
from typing import Any

from storage import panels, runs, trials
from storage.database import Database, Transaction
from storage.runs import DailyRows, Kind, RunRow
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.core.versions import library_versions
from trader.data.panel import Panel
from trader.engine.forecasts import Forecasts
from trader.engine.plan import Plan
from trader.engine.trading import ledger_history, trade
from trader.results.judging import save_missing_evidence


def store_backtest(
    database: Database,
    kind: Kind,
    plan: Plan,
    forecasts: Forecasts,
    notes: list[str],
    held_out_by: int | None = None,
) -> tuple[RunRow, DailyRows]:
    """Trade the forecasts, and store the whole run and its trial in one transaction.

    `held_out_by` is the run whose hold-out this one looks at. Every look is a trial of its own.
    """
    forecasts.require_some()
    save_missing_evidence(database)
    settings, traded = plan.settings, forecasts.traded
    ledger = trade(settings, plan.panel, plan.start, traded)
    history = ledger_history(
        ledger, settings.trading.targets, traded, forecasts.reasons, plan.retrainings()
    )
    by_fill = forecasts.signal_columns(slice(len(history.pnl)))
    history = history._replace(signals=history.signals.assign(**by_fill))
    summary = summarize(Portfolio(settings, plan.panel, history))
    summary |= {"notes": notes + forecasts.notes, "fit_seconds": forecasts.fit_seconds}
    key, span = result_key(plan), (summary["first_day"], summary["last_day"])
    with database.write() as transaction:
        if held_out_by:
            looks = 1 + trials.count_looks(transaction, *span)
            summary["holdout"] = {"of": held_out_by, "looks": looks}
        columns = provenance(transaction, plan)
        run = runs.add_run(transaction, kind, settings.name, key=key, summary=summary, **columns)
        runs.add_history(transaction, run.id, history)
        trial = f"look {run.id}" if held_out_by else key
        trials.record_trial(transaction, trial, *span, look=bool(held_out_by))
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
    del settings["trading"]["holdout"]  # The panel's digest says where the data ends.
    versions = [library_versions()["vartrader"], plan.lineup.versions]
    text = json.dumps([settings, plan.panel.digest, versions], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _panel_id(transaction: Transaction, panel: Panel) -> int:
    found = panels.find_panel(transaction, panel.digest)
    return found or panels.add_panel(transaction, panel.stored(), panel.digest)
