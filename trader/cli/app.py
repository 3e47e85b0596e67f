"""The command line: its commands, and how errors end it."""

import gc
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from trader.cli import broker, data, db, paper
from trader.cli.fit import fit
from trader.cli.holdout import holdout
from trader.cli.identify import identify
from trader.cli.init import init
from trader.cli.leads import leads
from trader.cli.prices import prices
from trader.cli.replicate import replicate
from trader.cli.research import backtest, compare, sweep
from trader.cli.runs import export, name, note, report, rerun, runs, show
from trader.cli.serve import serve
from trader.core.errors import EXPECTED_ERRORS
from trader.text.escaping import printable

BAD_INPUT = 2
INTERRUPTED = 130

# Plain help, because importing rich's formatter would double its time.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init,
    backtest,
    sweep,
    compare,
    holdout,
    fit,
    leads,
    report,
    serve,
    runs,
    show,
    rerun,
    name,
    note,
    export,
    prices,
    identify,
    replicate,
):
    app.command()(command)
app.add_typer(paper.app, name="paper")
app.add_typer(broker.app, name="broker")
app.add_typer(data.app, name="data")
app.add_typer(db.app, name="db")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vartrader {version('vartrader')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Walk-forward backtests and paper trading. Try `trader backtest`: it runs on a sample."""


def run() -> NoReturn:
    log = logging.getLogger("trader")
    log.setLevel(logging.INFO)
    log.addHandler(_StandardError())
    code = exit_code(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has gone, as `head` does. Exiting would flush again.
        os._exit(code)
    if code == INTERRUPTED:  # All is committed, so do not wait for threads that are in a long fit.
        os._exit(code)
    gc.freeze()  # Skipping the interpreter's last search for garbage saves 0.2 s.
    sys.exit(code)


def exit_code(arguments: list[str]) -> int:
    """Run one command."""
    try:
        app(arguments, prog_name="trader")
    except EXPECTED_ERRORS as error:
        print(printable(f"Error: {error}"), file=sys.stderr)
        return BAD_INPUT
    except SystemExit as end:
        if end.code == INTERRUPTED:
            print("Interrupted. Finished work is stored, so a rerun resumes.", file=sys.stderr)
        return int(end.code or 0)
    return 0


class _StandardError(logging.Handler):
    """Looks the stream up each time, so that messages appear above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(self.format(record)), file=sys.stderr, flush=True)
