"""`trader paper`."""

import logging
import signal
import threading
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, AccountConfig, AsJson, DatabasePath, Jobs, Overrides

app = typer.Typer(help="Trade a paper account, day by day.", no_args_is_help=True)


@app.command()
def step(
    config: AccountConfig,
    as_of: Annotated[
        datetime | None,
        Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="Stop at this day, and see no later data."
        ),
    ] = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Process every finished trading day not yet stored."""
    from trader import paper
    from trader.cli.output import print_result
    from trader.config.reader import read_config

    print_result(paper.step(read_config(config, overrides), as_of=as_of, db=db, jobs=jobs), as_json)


@app.command()
def run(
    configs: Annotated[list[Path], Argument(metavar="CONFIG...", help="One config an account.")],
    overrides: Overrides = None,
    jobs: Jobs = None,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Step accounts after every close, until stopped."""
    stop = threading.Event()
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, lambda *_: stop.set())
    for handler in logging.getLogger("trader").handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))

    from trader import paper

    paper.run(*configs, db=db, jobs=jobs, overrides=overrides or (), stop=stop)


@app.command()
def status(
    config: AccountConfig,
    as_csv: Annotated[bool, Option("--csv", help="Print only the next orders, as CSV.")] = False,
    whole_shares: Annotated[bool, Option("--whole-shares", help="Round the orders.")] = False,
    check: Annotated[bool, Option("--check", help="Exit 1 if the account is stale.")] = False,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Show positions, P&L, the next orders and health."""
    from trader import paper
    from trader.cli.output import print_csv, print_result
    from trader.config.reader import read_config

    statement = paper.status(
        read_config(config, overrides), db=db, whole_shares=whole_shares, jobs=jobs
    )
    if as_csv:
        print_csv(statement.orders)
        if statement.stale:
            logging.getLogger("trader").warning(statement.stale)
    else:
        print_result(statement, as_json)
    if check and statement.stale:
        raise typer.Exit(1)


@app.command()
def verify(
    config: AccountConfig,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Replay the account as a backtest; exit 1 on a difference."""
    from trader import paper
    from trader.cli.output import print_result
    from trader.config.reader import read_config

    verification = paper.verify(read_config(config, overrides), db=db, jobs=jobs)
    print_result(verification, as_json)
    if not verification.ok:
        raise typer.Exit(1)


@app.command()
def apply(
    config: AccountConfig, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Use a changed config from the next trading day on."""
    from trader import paper
    from trader.config.reader import read_config

    changes = paper.apply(read_config(config, overrides), db=db)
    print(
        "\n  ".join(["From the next trading day:", *changes]) if changes else "Nothing has changed."
    )


@app.command()
def pause(
    config: AccountConfig, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Hold the positions, and send no new orders."""
    from trader import paper
    from trader.config.reader import read_config

    paper.pause(read_config(config, overrides), db=db)
    print("Paused. Steps still mark the positions; `trader paper resume` trades again.")


@app.command()
def resume(
    config: AccountConfig, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Trade a paused account again."""
    from trader import paper
    from trader.config.reader import read_config

    paper.resume(read_config(config, overrides), db=db)
    print("Active from the next trading day.")


@app.command()
def close(
    config: AccountConfig, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """End the account for good. Its record stays."""
    from trader import paper
    from trader.config.reader import read_config

    paper.close(read_config(config, overrides), db=db)
    print("Closed at its last mark. Open orders are cancelled.")
