"""`trader paper`."""

import logging
import signal
import sys
import threading
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, AccountConfig, AsJson, DatabasePath, Jobs, Overrides
from trader.core.errors import InputError
from trader.text.escaping import printable

if TYPE_CHECKING:
    from trader.accounts.health import Health
    from trader.config.reader import Config

app = typer.Typer(help="Trade a paper account, day by day.", no_args_is_help=True)

ConfigOrName = Annotated[
    str, Argument(metavar="CONFIG | NAME", help="The account's TOML config, or its name.")
]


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
    """Trade the days since the account's last step.

    The first step opens the account. Each step prints the orders for the next trading day.
    """
    from trader import paper
    from trader.cli.output import print_result
    from trader.config.reader import read_config

    print_result(paper.step(read_config(config, overrides), as_of=as_of, db=db, jobs=jobs), as_json)


@app.command()
def run(
    configs: Annotated[list[Path], Argument(metavar="CONFIG...", help="One config per account.")],
    overrides: Overrides = None,
    jobs: Jobs = None,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Keep accounts up to date, until stopped.

    It steps each account after every market close. Open an account with `trader paper step` first.
    """
    stop = threading.Event()
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, lambda *_: stop.set())
    for handler in logging.getLogger("trader").handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))

    from trader import paper

    paper.run(*configs, db=db, jobs=jobs, overrides=overrides or (), stop=stop)


@app.command()
def status(
    account: Annotated[
        str | None,
        Argument(metavar="[CONFIG | NAME]", help="Without one, every account and its health."),
    ] = None,
    as_csv: Annotated[
        bool, Option("--csv", help="Print only the next orders; exit 1 unless they are current.")
    ] = False,
    whole_shares: Annotated[
        bool, Option("--whole-shares", help="Round the orders to whole shares.")
    ] = False,
    check: Annotated[
        bool,
        Option(
            "--check",
            help="Exit 1 if an account is behind, waiting at a suspect price, or failing.",
        ),
    ] = False,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Show positions, profit, the next orders and health."""
    from trader import paper
    from trader.cli.output import print_result

    if account is None:
        if as_csv:
            raise InputError("--csv prints one account's orders. Give its config or its name.")
        overview = paper.status(db=db)
        print_result(overview, as_json)
        healths = overview.accounts
    else:
        config = _config_or_name(account, overrides)
        if as_csv:
            name = config if isinstance(config, str) else config.settings().name
            healths = [_print_orders(name, db, whole_shares)]
        else:
            statement = paper.status(config, db=db, whole_shares=whole_shares, jobs=jobs)
            print_result(statement, as_json)
            healths = [statement.health]
    if check and any(each.needs_attention for each in healths):
        raise typer.Exit(1)


def _config_or_name(account: str, overrides: list[str] | None) -> "Config | str":
    from trader import paper
    from trader.config.reader import read_config

    return account if paper.is_name(account) else read_config(account, overrides)


def _print_orders(name: str, db: Path, whole_shares: bool) -> "Health":
    """A script may send these as they are, so orders that are out of date are never printed."""
    from storage.database import Database
    from trader.accounts.health import health
    from trader.accounts.orders import orders_of
    from trader.cli.output import print_csv

    with Database(db, create=False) as database:
        now = health(database, name)
    orders = orders_of(now.account, now.prices, whole_shares=whole_shares)
    print_csv(orders.assign(quantity=orders["quantity"].abs())[: 0 if now.why_untradable else None])
    if now.why_untradable and now.status != "closed":
        print(printable(f"No orders are given. {now.why_untradable}"), file=sys.stderr)
        raise typer.Exit(1)
    return now


@app.command()
def accept(
    account: ConfigOrName, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Confirm that a suspect price is real.

    An account waits at a day whose prices look wrong. This lets its next step trade that day.
    """
    from trader import paper
    from trader.cli.output import print_text

    for doubt in paper.accept(_config_or_name(account, overrides), db=db):
        print_text(f"Accepted: {doubt}")
    print_text("The next step goes on with these prices.")


@app.command()
def rewind(
    config: AccountConfig,
    to: Annotated[
        datetime, Option(formats=["%Y-%m-%d"], metavar="DATE", help="The last day to keep.")
    ],
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Redo the days after a date, from corrected prices.

    Correct the prices first. The days that are undone stay on record.
    """
    from trader import paper
    from trader.cli.output import print_result
    from trader.config.reader import read_config

    print_result(paper.rewind(read_config(config, overrides), to, db=db, jobs=jobs), as_json)


@app.command()
def verify(
    config: AccountConfig,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Check the account against a backtest.

    It backtests the account's own days, and exits 1 if the results differ.
    """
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
    """Apply a changed config to the account.

    It takes effect on the next trading day. Any defaults that an upgrade changed are adopted too.
    """
    from trader import paper
    from trader.config.reader import read_config

    changes = paper.apply(read_config(config, overrides), db=db)
    lines = "\n  ".join(["From the next trading day:", *changes])
    print(printable(lines) if changes else "Nothing has changed.")


@app.command()
def pause(
    account: ConfigOrName, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Hold the positions, and send no new orders."""
    from trader import paper

    paper.pause(_config_or_name(account, overrides), db=db)
    print("Paused. Steps still value the positions; `trader paper resume` trades again.")


@app.command()
def resume(
    account: ConfigOrName, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """Trade a paused account again."""
    from trader import paper

    paper.resume(_config_or_name(account, overrides), db=db)
    print("Active from the next trading day.")


@app.command()
def close(
    account: ConfigOrName, overrides: Overrides = None, db: DatabasePath = DEFAULT_DB
) -> None:
    """End the account for good. Its record stays."""
    from trader import paper

    paper.close(_config_or_name(account, overrides), db=db)
    print("Closed, at its value on the last stored day. Open orders are cancelled.")
