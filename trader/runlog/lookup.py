"""Finding stored runs."""

from pathlib import Path

import pandas as pd

from storage import runs as stored_runs
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.results.backtest import Result
from trader.results.run import RunResult


def load(run: int | str, *, db: DatabaseSource = DEFAULT_DB) -> RunResult:
    """A stored run by its id, or a paper account by its name. Its source files are not needed."""
    with Database(db, create=False) as database:
        with database.read() as transaction:
            stored = stored_runs.get_run(transaction, run)
        if stored.kind == "sweep":
            from trader.results.sweep import SweepResult

            return SweepResult(database, stored)
        if stored.kind == "comparison":
            from trader.results.comparison import Comparison

            return Comparison(database, stored)
        if stored.kind == "paper":
            from trader.accounts.statement import Statement

            return Statement(database, stored)
        return Result(database, stored)


def runs(*, db: DatabaseSource = DEFAULT_DB, cells: bool = False) -> pd.DataFrame:
    """One row a stored run or account, oldest first. `cells` adds those of sweeps."""
    stored = []
    if db is not None and Path(db).exists():
        with Database(db) as database, database.read() as transaction:
            stored = stored_runs.list_runs(transaction, cells=cells)
    columns = "run kind name model targets fill first_day last_day total_return sharpe created_at"
    rows = [
        (
            run.id,
            run.kind,
            run.name,
            Path(run.settings["model"]["kind"]).name if run.kind != "comparison" else "",
            " ".join(run.settings["trading"]["targets"]),
            run.settings["trading"]["fill"],
            run.summary["first_day"],
            run.summary["last_day"],
            run.summary.get("metrics", {}).get("total_return"),
            run.summary.get("metrics", {}).get("sharpe"),
            run.created_at,
        )
        for run in stored
    ]
    return pd.DataFrame(rows, columns=columns.split()).astype(
        {"total_return": float, "sharpe": float}
    )
