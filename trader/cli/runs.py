"""The commands that read stored runs."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Jobs, RunName

if TYPE_CHECKING:
    import pandas as pd

    from trader.results.leads import Leads
    from trader.results.run import RunResult
    from trader.runlog.side_by_side import SideBySide


def runs(
    where: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILTER]...",
            help="A word to search for, or key=value, as in kind=sweep or model.lags=2.",
        ),
    ] = None,
    sort: Annotated[
        str | None, Option(metavar="COLUMN", help="Such as sharpe; -sharpe puts the highest first.")
    ] = None,
    cells: Annotated[bool, Option("--cells", help="List the backtests within sweeps too.")] = False,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """List stored runs and paper accounts.

    Each is shown with the settings in which it differs from the others.
    """
    from trader.cli.output import print_json, print_text
    from trader.runlog import listing

    table = listing.runs(db=db, cells=cells, where=where or (), sort=sort)
    if as_json:
        print_json(table.to_dict("records"))
    elif table.empty:
        print_text("No run matches." if where else f"No runs in {db}. `trader backtest` makes one.")
    else:
        _print_runs(table)


def _print_runs(table: "pd.DataFrame") -> None:
    from trader.cli.output import print_table
    from trader.text.numbers import listed, number, signed_percent

    untradable = (table["fill"] == "same-close").map({True: " (same-close: untradable)", False: ""})
    columns = {
        "Run": table["run"].astype(str),
        "Kind": table["kind"],
        "Name": table["name"],
        "Model": table["model"] + untradable,
        "Targets": table["targets"].map(lambda names: listed(names.split(), 2)),
        "Differs in": table["differs"],
        "Dates": table["first_day"] + " to " + table["last_day"],
        "Note": table["note"]
        .fillna("")
        .map(lambda note: textwrap.shorten(note, 40, placeholder="...")),
        "Finding": table["finding"].fillna(""),
        "Return": table["total_return"].map(signed_percent),
        "Sharpe": table["sharpe"].map(number),
    }
    used = {heading: cells for heading, cells in columns.items() if any(cells)}
    print_table(list(used), zip(*used.values(), strict=True), left=len(used) - 2)


def name(
    run: RunName,
    name: Annotated[str, Argument(help='The new name. "" removes it.')],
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
    text: Annotated[str, Argument(help='It replaces any earlier note. "" removes it.')],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Keep a note with a run."""
    from trader.runlog.lookup import annotate

    annotate(run, note=text, db=db)
    print("Noted." if text else "The note is removed.")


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
        Argument(help="Such as signals, trades, pnl, models, prices, cells or orders."),
    ],
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Print one of a run's tables as CSV."""
    import logging

    from trader.analysis.wording import SAME_CLOSE
    from trader.cli.output import print_csv
    from trader.runlog.lookup import load

    result = load(run, db=db)
    print_csv(result.table(table))
    if result.settings.trading.fill == "same-close":
        logging.getLogger("trader").warning(SAME_CLOSE)


def report(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="A run or account, or several to compare.")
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


def write_report(
    result: "RunResult | SideBySide | Leads", output: Path | None, *, open_report: bool
) -> Path:
    import webbrowser

    from trader.reporting.report import report as write

    path = write(result, output)
    if open_report:
        webbrowser.open(path.absolute().as_uri())
    return path
