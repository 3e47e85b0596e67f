"""The commands that read stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, RunName

if TYPE_CHECKING:
    from trader.results.run import RunResult


def runs(
    cells: Annotated[bool, Option("--cells", help="List the cells of sweeps too.")] = False,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """List stored runs and paper accounts."""
    from trader.cli.output import print_json, print_table, print_text
    from trader.runlog import lookup
    from trader.text.numbers import listed, number, signed_percent

    stored = lookup.runs(db=db, cells=cells)
    if as_json:
        print_json(stored.to_dict("records"))
    elif stored.empty:
        print_text(f"No runs in {db}. `trader backtest` makes one.")
    else:
        rows = [
            [
                str(row.run),
                row.kind,
                row.name,
                row.model + (" (same-close: untradable)" if row.fill == "same-close" else ""),
                listed(row.targets.split(), 2),
                row.first_day,
                row.last_day,
                signed_percent(row.total_return),
                number(row.sharpe),
            ]
            for row in stored.itertuples()
        ]
        header = ["Run", "Kind", "Name", "Model", "Targets", "From", "To", "Return", "Sharpe"]
        print_table(header, rows, left=7)


def show(run: RunName, as_json: AsJson = False, db: DatabasePath = DEFAULT_DB) -> None:
    """Print a stored run or account."""
    from trader.cli.output import print_result
    from trader.runlog.lookup import load

    print_result(load(run, db=db), as_json)


def export(
    run: RunName,
    table: Annotated[
        str,
        Argument(help="signals, trades, pnl, models, prices, cells, accuracy, orders or events."),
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
    run: RunName,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write. Default: report-RUN.html.")
    ] = None,
    open_report: Annotated[bool, Option("--open", help="Open it in a browser.")] = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Write a run's report: one HTML file that works offline."""
    from trader.runlog.lookup import load

    print(f"Wrote {write_report(load(run, db=db), output, open_report=open_report)}")


def write_report(result: "RunResult", output: Path | None, *, open_report: bool) -> Path:
    import webbrowser

    from trader.reporting.report import report as write

    path = write(result, output)
    if open_report:
        webbrowser.open(path.absolute().as_uri())
    return path
