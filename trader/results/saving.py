"""Trades a plan's forecasts, and saves the run with all that it was made from."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from storage import panels, runs, trials
from storage.database import Database, Transaction
from storage.runs import DailyRows, Kind, RunRow
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.config.settings import Settings
from trader.core.versions import library_versions
from trader.data.panel import Panel
from trader.engine.forecasts import Forecasts
from trader.engine.plan import Plan
from trader.engine.trading import ledger_history, trade


class TradedRun(NamedTuple):
    history: DailyRows
    summary: dict[str, Any]


def trading_task(plan: Plan, forecasts: Forecasts, notes: list[str]) -> Callable[[], TradedRun]:
    """The trading of these forecasts, as a call that needs no model and no database."""
    forecasts.require_some()
    inputs = (plan.settings, plan.panel, plan.start, forecasts, plan.retrainings(), notes)
    return partial(_traded, *inputs)


def _traded(
    settings: Settings,
    panel: Panel,
    start: int,
    forecasts: Forecasts,
    retrainings: pd.DataFrame,
    notes: list[str],
) -> TradedRun:
    ledger = trade(settings, panel, start, forecasts.traded)
    history = ledger_history(
        ledger, settings.trading.targets, forecasts.traded, forecasts.reasons, retrainings
    )
    by_fill = forecasts.signal_columns(slice(len(history.pnl)))
    history = history._replace(signals=history.signals.assign(**by_fill))
    extras = {"notes": notes + forecasts.notes, "fit_seconds": forecasts.fit_seconds}
    return TradedRun(history, summarize(Portfolio(settings, panel, history)) | extras)


def store_run(
    database: Database, kind: Kind, plan: Plan, traded: TradedRun, held_out_by: int | None = None
) -> RunRow:
    """Store the whole run and its trial in one transaction.

    `held_out_by` is the run whose hold-out this one tests. Each such test is a trial of its own.
    """
    settings, (history, summary) = plan.settings, traded
    key, span = result_key(plan), (summary["first_day"], summary["last_day"])
    with database.write() as transaction:
        if held_out_by:
            looks = 1 + trials.count_looks(transaction, *span)
            summary = summary | {"holdout": {"of": held_out_by, "looks": looks}}
        columns = provenance(transaction, plan)
        run = runs.add_run(transaction, kind, settings.name, key=key, summary=summary, **columns)
        runs.add_history(transaction, run.id, history)
        trial = f"look {run.id}" if held_out_by else trials.trial_key(transaction, run)
        trials.record_trial(transaction, trial, *span, look=bool(held_out_by))
    return run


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
