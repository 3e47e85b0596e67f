"""The commands that read stored runs."""

import logging
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Jobs, RunName

if TYPE_CHECKING:
    from trader.results.leads import Leads
    from trader.results.run import RunResult
    from trader.runlog.side_by_side import SideBySide

log = logging.getLogger("trader")


def runs(
    where: Annotated[
        list[str] | None,
        Argument(
            metavar="FILTER",
            help="A word to search for, or key=value, as in kind=sweep or model.lags=2.",
        ),
    ] = None,
    sort: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="A column of --json, such as sharpe. -sharpe puts the highest first.",
        ),
    ] = None,
    cells: Annotated[
        bool, Option("--cells", help="Also list the backtests within sweeps and comparisons.")
    ] = False,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """List stored runs and paper accounts.

    Each has its name, model and targets, and the settings in which it differs from the others.
    """
    from trader.cli.output import print_json, print_text
    from trader.runlog.listing import open_if_exists, run_entries

    with open_if_exists(db) as database:
        entries = run_entries(database, cells, where or (), sort)
    if as_json:
        print_json(entries)
    elif entries:
        _print_runs(entries)
    else:
        print_text("No run matches." if where else f"No runs in {db}. `trader backtest` makes one.")


def _print_runs(entries: list[dict[str, Any]]) -> None:
    from trader.cli.output import print_table, print_text
    from trader.text.numbers import number, signed_percent

    rows = [
        [
            *(str(run["run"]), run["kind"], _description(run)),
            *(f"{run['first_day']} to {run['last_day']}", run["finding"]),
            *(signed_percent(run["total_return"]), number(run["sharpe"])),
        ]
        for run in entries
    ]
    header = ["Run", "Kind", "Description", "Dates", "Finding", "Return", "Sharpe"]
    print_table(header, rows, left=5)
    if any(run["kind"] == "cell" for run in entries):
        print_text("A cell is one of the backtests within a sweep or comparison.")


def _description(run: dict[str, Any]) -> str:
    from trader.text.numbers import listed

    parts = [
        f"{run['name']}: {run['model'] or 'several models'} on {listed(run['targets'].split(), 2)}",
        run["differs"],
        "untradable same-close fills" if run["fill"] == "same-close" else "",
        textwrap.shorten(f"note: {run['note']}", 46, placeholder="...") if run["note"] else "",
    ]
    return "; ".join(filter(None, parts))


def name(
    run: RunName,
    name: Annotated[str, Argument(metavar="NAME", help='The new name. "" removes it.')],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Name a run. The name then works wherever its id does."""
    from trader.cli.output import print_text
    from trader.runlog.lookup import annotate

    annotate(run, name=name, db=db)
    print_text(
        f"Run {run} is now named {name.strip()}." if name.strip() else "The name is removed."
    )


def note(
    run: RunName,
    text: Annotated[
        str, Argument(metavar="TEXT", help='It replaces any earlier note. "" removes it.')
    ],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Keep a note with a run."""
    from trader.runlog.lookup import annotate

    annotate(run, note=text, db=db)
    print(f"The note on run {run} is saved." if text else "The note is removed.")


def show(run: RunName, as_json: AsJson = False, db: DatabasePath = DEFAULT_DB) -> None:
    """Print a stored run or account."""
    from trader.cli.output import print_result, print_text
    from trader.runlog.lookup import load

    result = load(run, db=db)
    print_result(result, as_json)
    if result.note and not as_json:
        print_text(f"Note: {result.note}")


def rerun(
    run: RunName, jobs: Jobs = None, as_json: AsJson = False, db: DatabasePath = DEFAULT_DB
) -> None:
    """Check that a stored run can be reproduced.

    It runs again from its stored prices and settings, and exits 1 if the results differ.
    """
    from trader.cli.output import print_result
    from trader.runlog.rerun import rerun

    again = rerun(run, db=db, jobs=jobs)
    print_result(again, as_json)
    if not again.ok:
        raise Exit(1)


def export(
    run: RunName,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="signals, trades, pnl (daily equity and cash), models or prices. A sweep also has"
            " cells (one row per backtest), a comparison accuracy, and an account orders.",
        ),
    ],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Print one of a run's tables as CSV."""
    from trader.analysis.wording import SAME_CLOSE
    from trader.cli.output import print_csv
    from trader.runlog.lookup import load

    result = load(run, db=db)
    print_csv(result.table(table))
    if result.settings.trading.fill == "same-close":
        log.warning(SAME_CLOSE)


def report(
    runs: Annotated[
        list[str], Argument(metavar="RUN", help="A run or account, or several to compare.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write. Default: report-RUN.html.")
    ] = None,
    open_report: Annotated[bool, Option("--open", help="Open it in a browser.")] = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Write a run's report: one HTML file that works offline."""
    from trader.runlog.lookup import load
    from trader.runlog.side_by_side import compare_runs

    result = load(runs[0], db=db) if len(runs) == 1 else compare_runs(*runs, db=db)
    print(f"Wrote {write_report(result, output, open_report=open_report)}")


def print_run(
    result: "RunResult | SideBySide", names: list[str], as_json: bool, db: Path, open_report: bool
) -> None:
    """Print a new result, and then open its report or say how to. `names` find it again."""
    from trader.cli.output import print_result, print_text

    print_result(result, as_json)
    if open_report:
        log.info("Wrote %s", write_report(result, None, open_report=True))
    elif not as_json:
        where = [] if db == DEFAULT_DB else ["--db", str(db)]
        print_text(f"Charts: trader report {shlex.join([*names, *where])} --open")


def write_report(
    result: "RunResult | SideBySide | Leads", output: Path | None, *, open_report: bool
) -> Path:
    import webbrowser

    from trader.reporting.report import report as write

    path = write(result, output)
    if open_report:
        webbrowser.open(path.absolute().as_uri())
    return path
