"""Gives stored runs their verdict, against the trials that the database holds today."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache

from storage import accounts, panels, runs, trials
from storage.database import Database, Transaction
from storage.runs import RunRow
from trader.analysis import verdict
from trader.analysis.overfitting import deflated_sharpe
from trader.analysis.performance import Z_95
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.analysis.verdict import Summary
from trader.config.settings import Settings
from trader.config.stored import stored_settings
from trader.data.panel import Panel
from trader.text.progress import track

GRIDS = ("sweep", "comparison")
CONTENDERS = ("best", "strongest")
OLD_RUNS_REMEMBERED = 10_000


def judged(transaction: Transaction, rows: Sequence[RunRow]) -> list[RunRow]:
    """The same runs, with `finding`, `trials` and what follows from them in each summary.

    It writes nothing. Only an account, or a run from before there was evidence to store, has its
    daily rows read.
    """
    reader = _Completer(transaction)
    rows = [reader.completed(row) for row in rows]
    wanted = (row.summary[key] for row in rows if row.kind in GRIDS for key in CONTENDERS)
    cells = trials.read_runs(transaction, wanted)
    spans = [(row.summary["first_day"], row.summary["last_day"]) for row in rows]
    found = []
    for row, count in zip(rows, trials.count_trials(transaction, spans), strict=True):
        count = max(count, 1)
        if row.kind in GRIDS:
            best, strongest = (reader.completed(cells[row.summary[key]]) for key in CONTENDERS)
            added = verdict.judge_grid(best, strongest, count) | _deflated(row, best, count)
        else:
            added = verdict.judge(row.summary, count)
        found.append(row._replace(summary=row.summary | added))
    return found


def dated_terms(transaction: Transaction, row: RunRow) -> list[tuple[date | None, Settings]]:
    """A run's `Portfolio.terms`."""
    stored = accounts.read_terms(transaction, row.id) if row.kind == "paper" else []
    return [(terms.after, stored_settings(terms.settings)) for terms in stored]


def save_missing_evidence(database: Database) -> None:
    """Store what `judged` would otherwise work out again for each run of an earlier version."""
    with database.read() as transaction:
        old = trials.runs_without(transaction, "evidence")
        reader = _Completer(transaction)
        completed = [reader.completed(row) for row in track(old, len(old), "Judging earlier runs")]
    if completed:
        with database.write() as transaction:
            for row in completed:
                runs.update_run(transaction, row.id, summary=row.summary)


class _Completer:
    """Adds to summaries what the verdict needs and they lack. It reads each panel once."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._panel = lru_cache(maxsize=2)(self._read_panel)

    def completed(self, row: RunRow) -> RunRow:
        summary = row.summary
        if row.kind == "paper":
            summary = {"notes": []} | summary | summarize(self._portfolio(row))
        elif row.kind in GRIDS and "strongest" not in summary:
            cells = trials.read_cell_runs(self._transaction, row.id)
            summary = verdict.contenders([self.completed(cell) for cell in cells]) | summary
        elif row.kind not in GRIDS and "evidence" not in summary:
            summary = _with_evidence(summary, self._recomputed(row))
        return row._replace(summary=summary)

    def _recomputed(self, row: RunRow) -> Summary:
        remembered = _memory(row.key, row.created_at)
        if not remembered:
            remembered.update(summarize(self._portfolio(row)))
        return remembered

    def _portfolio(self, row: RunRow) -> Portfolio:
        terms = dated_terms(self._transaction, row)
        settings = terms[-1][1] if terms else stored_settings(row.settings)
        history = runs.read_history(self._transaction, row.id)
        # An account is judged at every reading, and most of its prices predate it.
        since = date.fromisoformat(row.summary["first_day"]) if terms else date.min
        return Portfolio(settings, self._panel(row.panel_id, since), history, terms)

    def _read_panel(self, panel_id: int, since: date) -> Panel:
        return Panel.restored(panels.read_panel(self._transaction, panel_id, since))


@lru_cache(maxsize=OLD_RUNS_REMEMBERED)
def _memory(key: str | None, created_at: str) -> Summary:
    """A place for one old run's recomputed summary, so that a dashboard works it out once."""
    return {}


def _with_evidence(stored: Summary, recomputed: Summary) -> Summary:
    """Every stored figure stays as it was. Two counted symbol-days, so `recounted` has the days."""
    recounted = {
        "days_flat": recomputed["metrics"]["days_flat"],
        "zero_forecasts": recomputed["zero_forecasts"],
    }
    return (
        recomputed
        | stored
        | {
            "metrics": recomputed["metrics"] | stored["metrics"],
            "at_2bp": stored["at_2bp"] or recomputed["at_2bp"],
            "recounted": recounted,
        }
    )


def _deflated(sweep: RunRow, best: RunRow, count: int) -> Summary:
    if "sharpe_variance" not in sweep.summary:
        return {}
    metrics, probability = best.summary["metrics"], None
    if metrics["sharpe_low"] is not None:
        error = (metrics["sharpe"] - metrics["sharpe_low"]) / Z_95
        variance = sweep.summary["sharpe_variance"] or error**2
        probability = deflated_sharpe(metrics["sharpe"], error, count, variance)
    return {"deflated_sharpe": probability}
