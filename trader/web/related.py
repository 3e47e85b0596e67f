"""The runs that a run's page links to."""

from collections.abc import Iterator
from typing import Any

from storage import runs
from storage.database import Database, Transaction
from storage.runs import RunRow
from trader.config.stored import stored_settings
from trader.results.run import RunResult

# What may differ between an account and the backtest that it came from.
OWN_TO_AN_ACCOUNT: dict[str, Any] = {
    "name": True,
    "data": {"files", "symbols", "start", "end", "offline", "format"},
    "paper": True,
    "schedule": {"anchor"},
    "trading": {"start", "cash", "holdout"},
    "costs": True,
}


def related_runs(database: Database, results: list[RunResult]) -> Iterator[tuple[str, int]]:
    """The words of each link, and its run's id."""
    if len(results) > 1:
        yield from ((f"Run {result.run}", result.run) for result in results)
        return
    row = results[0].row
    with database.read() as transaction:
        for parent in runs.parents_of(transaction, row.id):
            yield f"Part of {runs.get_run(transaction, parent).kind} {parent}", parent
        if row.kind == "paper" and (backtest := backtest_of(transaction, row)):
            yield f"Its backtest: run {backtest.id}", backtest.id
    if best := row.summary.get("best"):
        yield f"The highest Sharpe ratio: run {best}", best
    if held_out := row.summary.get("holdout"):
        yield f"A hold-out test of run {held_out['of']}", held_out["of"]


def backtest_of(transaction: Transaction, account: RunRow) -> RunRow | None:
    """The latest backtest or cell of the account's strategy, preferably with its costs."""
    wanted, targets = _strategy(account), account.settings["trading"]["targets"]
    alike = [
        row
        for row in runs.list_runs(transaction, cells=True)
        if row.kind in ("backtest", "cell")
        and row.settings["trading"]["targets"] == targets
        and _strategy(row) == wanted
    ]
    costs = stored_settings(account.settings).costs
    return max(
        alike, key=lambda row: (stored_settings(row.settings).costs == costs, row.id), default=None
    )


def _strategy(row: RunRow) -> dict[str, Any]:
    return stored_settings(row.settings).model_dump(exclude=OWN_TO_AN_ACCOUNT)
