"""Gives stored runs their verdict, against the trials that the database holds today."""

from storage import runs, trials
from storage.database import Database, Transaction
from storage.runs import RunRow
from trader.analysis import verdict
from trader.analysis.significance import Z_95, deflated_sharpe
from trader.analysis.verdict import GRIDS, Summary
from trader.text.progress import track

CONTENDERS = ("best", "strongest")


def judged(transaction: Transaction, rows: list[RunRow]) -> list[RunRow]:
    """The same runs, with `finding`, `trials` and what follows from them in each summary.

    It writes nothing. Only an account, or a run from before there was evidence to store, has its
    daily rows read.
    """
    rows = _completed(transaction, rows)
    wanted = (row.summary[key] for row in rows if row.kind in GRIDS for key in CONTENDERS)
    cells = {cell.id: cell for cell in _completed(transaction, runs.read_runs(transaction, wanted))}
    spans = [(row.summary["first_day"], row.summary["last_day"]) for row in rows]
    found = []
    for row, count in zip(rows, trials.count_trials(transaction, spans), strict=True):
        count = max(count, 1)
        if row.kind in GRIDS:
            best, strongest = (cells[row.summary[key]] for key in CONTENDERS)
            added = verdict.judge_grid(best, strongest, count) | _deflated(row, best, count)
        else:
            added = verdict.judge(row.summary, count)
        found.append(row._replace(summary=row.summary | added))
    return found


def save_missing_evidence(database: Database) -> None:
    """Store what `judged` would otherwise work out again for each run of an earlier version."""
    with database.read() as transaction:
        old = runs.runs_without(transaction, "evidence")
        old = _completed(transaction, old, progress="Judging earlier runs")
    if old:
        with database.write() as transaction:
            for row in old:
                runs.update_run(transaction, row.id, summary=row.summary)


def _completed(transaction: Transaction, rows: list[RunRow], progress: str = "") -> list[RunRow]:
    if all(map(verdict.is_complete, rows)):
        return rows
    from trader.results.evidence import Completer  # It needs pandas, which a list of runs does not.

    completed = map(Completer(transaction).completed, rows)
    return list(track(completed, len(rows), progress) if progress else completed)


def _deflated(sweep: RunRow, best: RunRow, count: int) -> Summary:
    """The deflated Sharpe ratio, which falls as the count of trials grows."""
    if "sharpe_variance" not in sweep.summary:
        return {}
    metrics, probability = best.summary["metrics"], None
    if metrics["sharpe_low"] is not None:
        error = (metrics["sharpe"] - metrics["sharpe_low"]) / Z_95
        variance = sweep.summary["sharpe_variance"] or error**2
        probability = deflated_sharpe(metrics["sharpe"], error, count, variance)
    return {"deflated_sharpe": probability}
