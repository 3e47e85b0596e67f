"""Writing a run's report."""

import os
import secrets
from dataclasses import replace
from pathlib import Path

from storage.database import DEFAULT_DB, DatabaseSource
from trader.analysis.wording import SAME_CLOSE
from trader.core.errors import InputError
from trader.reporting.comparison import comparison_document
from trader.reporting.document import Document
from trader.reporting.html import render
from trader.reporting.provenance import provenance_section
from trader.reporting.single_run import backtest_document
from trader.reporting.sweep import sweep_document
from trader.results.backtest import Result
from trader.results.comparison import Comparison
from trader.results.run import RunResult
from trader.results.sweep import SweepResult
from trader.runlog.lookup import load


def report(
    run: RunResult | int | str,
    output: str | os.PathLike[str] | None = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
) -> Path:
    """Write one HTML file that works offline, by default `report-ID.html`, and return its path.

    `run` is a result, a stored run's id or a paper account's name. Only the database is read:
    nothing is fitted, and no forecaster of yours is run. A reader never sees half a file.
    """
    stored = run if isinstance(run, RunResult) else load(run, db=db)
    path = Path(f"report-{stored.run}.html" if output is None else output).expanduser()
    try:
        _check_output(path, stored.database.path)
        _replace(path.resolve(), render(build_document(stored)))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error
    return path


def build_document(run: RunResult) -> Document:
    with run.database:
        document = _document_of_kind(run)
        return replace(
            document,
            sections=[*document.sections, provenance_section(run)],
            warnings=document.warnings + [note for note in document.notes if SAME_CLOSE in note],
        )


def _document_of_kind(run: RunResult) -> Document:
    if isinstance(run, SweepResult):
        return sweep_document(run)
    if isinstance(run, Comparison):
        return comparison_document(run)
    assert isinstance(run, Result)
    if run.row.kind != "paper":
        return backtest_document(run)
    # Accounts bring in the scheduler and the calendars, which are slow to import.
    from trader.accounts.statement import Statement
    from trader.reporting.account import account_document

    assert isinstance(run, Statement)
    return account_document(run)


def _check_output(path: Path, database: Path | None) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name one, such as report.html.")
    if database:
        own_files = {f"{database.resolve()}{ending}" for ending in ("", "-wal", "-shm")}
        if str(path.resolve()) in own_files or (path.exists() and path.samefile(database)):
            raise InputError(f"{path} is the database. Name another file for the report.")


def _replace(path: Path, text: str) -> None:
    """An existing file keeps its permissions, and a new one gets the usual ones."""
    # `tempfile` would make a file that only its owner can read, which a web server is not.
    draft = path.with_name(f".report-{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(text.encode())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
