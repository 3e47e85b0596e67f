"""Writing a run's report."""

import os
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from storage.database import DEFAULT_DB, DatabaseSource
from trader.analysis.wording import SAME_CLOSE
from trader.core.errors import InputError
from trader.reporting.comparison import comparison_document
from trader.reporting.document import Document
from trader.reporting.html import is_report, render
from trader.reporting.leads import leads_document
from trader.reporting.provenance import settings_section
from trader.reporting.side_by_side import side_by_side_document
from trader.reporting.single_run import backtest_document
from trader.reporting.sweep import sweep_document
from trader.results.backtest import Result
from trader.results.comparison import Comparison
from trader.results.leads import Leads
from trader.results.run import RunResult
from trader.results.sweep import SweepResult
from trader.runlog.lookup import load
from trader.runlog.side_by_side import SideBySide, compare_runs

Run = RunResult | int | str


def report(
    run: Run | SideBySide | Sequence[Run] | Leads,
    output: str | os.PathLike[str] | None = None,
    *,
    db: DatabaseSource = DEFAULT_DB,
) -> Path:
    """Write a report as one HTML file that works offline, and return the file's path.

    `run` is a result, or the id or name of a stored run or account. A list of runs is shown side
    by side. `output` is `report-ID.html` by default, and may replace only an earlier report.
    The report reads only the database, and never runs a forecaster of yours.

        trader.report(1, "first.html")
    """
    if isinstance(run, Leads):
        return _write(leads_document(run), output or "leads.html")
    if isinstance(run, list | tuple):
        run = compare_runs(*run, db=db) if len(run) != 1 else run[0]
    shown = run if isinstance(run, RunResult | SideBySide) else load(str(run), db=db)
    results = shown.results if isinstance(shown, SideBySide) else [shown]
    ids = "-".join(str(result.run) for result in results)
    with results[0].database:
        return _write(build_document(shown), output or f"report-{ids}.html")


def _write(document: Document, output: str | os.PathLike[str]) -> Path:
    path = Path(output).expanduser()
    try:
        _check_output(path)
        _replace(path.resolve(), render(document))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error
    return path


def build_document(run: RunResult | SideBySide) -> Document:
    """The content of a run's page, which a report file and the dashboard share."""
    if isinstance(run, SideBySide):
        return side_by_side_document(run)
    with run.database:
        document = _document_of_kind(run)
        return replace(
            document,
            sections=[*document.sections, settings_section(run)],
            notes=[f"Note: {run.note}", *document.notes] if run.note else document.notes,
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


def _check_output(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file. Name one, such as report.html.")
    # SQLite and an account's lock keep files that come and go, and may be empty.
    if path.resolve().name.endswith(("-wal", "-shm", "-journal", ".lock")):
        raise InputError(f"{path} would be taken for a part of a database. Name another file.")
    if path.exists() and path.stat().st_size and not is_report(path):
        raise InputError(
            f"{path} exists and is not a report, so it was left as it is."
            " Name another file, or delete that one first."
        )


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
