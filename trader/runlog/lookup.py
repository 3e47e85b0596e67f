"""Finding a stored run, and naming it so that it can be found again."""

from storage import runs
from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.core.errors import InputError
from trader.results.backtest import Result
from trader.results.comparison import Comparison
from trader.results.run import RunResult
from trader.results.sweep import SweepResult

MAX_NAME = 100
MAX_NOTE = 10_000


def load(run: int | str, *, db: DatabaseSource = DEFAULT_DB) -> RunResult:
    """The stored `run` with this id or name, or a paper account by its name.

    Returns the same kind of result as the call that made it. Only the database is read, so
    the run's price files are not needed.

        trader.load(1).returns
    """
    with Database(db, create=False) as database:
        return open_run(database, run)


def open_run(database: Database, run: int | str) -> RunResult:
    """`load`, from a database that is already open."""
    with database.read() as transaction:
        row = runs.get_run(transaction, run)
    if row.kind == "paper":  # Accounts bring in the calendars, which are slow to import.
        from trader.accounts.statement import Statement

        return Statement(database, row)
    return {"sweep": SweepResult, "comparison": Comparison}.get(row.kind, Result)(database, row)


def annotate(
    run: RunResult | int | str,
    *,
    name: str | None = None,
    note: str | None = None,
    db: DatabaseSource = DEFAULT_DB,
) -> None:
    """Give a stored `run` a `name`, which then works wherever its id does, or a `note`, or both.

    Empty text removes either.

        trader.annotate(1, name="baseline", note="Before costs")
    """
    name = name and name.strip()
    if name and (
        name.isdecimal() or len(name) > MAX_NAME or name[0] == "-" or not name.isprintable()
    ):
        raise InputError(
            f"A run's name is up to {MAX_NAME} printable characters. It cannot be a number, which"
            " would be taken for an id, or start with a minus, as options do."
        )
    if note and len(note) > MAX_NOTE:
        raise InputError(f"A note has at most {MAX_NOTE:,} characters, and this has {len(note):,}.")
    database = run.database if isinstance(run, RunResult) else Database(db, create=False)
    with database, database.write() as transaction:
        row = runs.get_run(transaction, run.run if isinstance(run, RunResult) else run)
        if name and row.kind == "paper":
            raise InputError(f"Run {row.id} is an account, and keeps its name, {row.name}.")
        if name is not None:
            runs.set_label(transaction, row.id, name or None)
        if note is not None:
            runs.update_run(transaction, row.id, note=note or None)
        if isinstance(run, RunResult):
            row = runs.get_run(transaction, row.id)
            run.row = run.row._replace(label=row.label, note=row.note)


def single_run(result: RunResult) -> Result:
    """The result, unless it is a sweep or a comparison."""
    if not isinstance(result, Result):
        raise InputError(
            f"Run {result.run} is a {result.row.kind}, which holds several backtests. Name one of"
            f" them: the best is run {result.summary['best']}, and `trader export {result.run}"
            " cells` lists the others."
        )
    return result
