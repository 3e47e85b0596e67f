"""`trader broker`."""

from typing import Annotated

import typer

from trader.cli.options import DEFAULT_DB, AccountConfig, AsJson, DatabasePath, Overrides

app = typer.Typer(help="Mirror a paper account to Alpaca's paper API.", no_args_is_help=True)


@app.command()
def link(
    config: AccountConfig,
    adopt: Annotated[
        bool,
        typer.Option("--adopt", help="Take over what the broker holds in the account's symbols."),
    ] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Link the account to a paper account at Alpaca.

    It lists the orders that a sync would send, and sends none. Set the environment variables
    APCA_API_KEY_ID and APCA_API_SECRET_KEY to that account's keys first.
    """
    from trader.cli.output import print_result
    from trader.config.reader import read_config
    from trader.mirror import commands

    print_result(commands.link(read_config(config, overrides), adopt=adopt, db=db), as_json)


@app.command()
def sync(
    config: AccountConfig,
    overrides: Overrides = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Send the orders that match the broker to the account.

    It first records what became of earlier orders. Running it twice sends nothing twice.
    """
    from trader.cli.output import print_result
    from trader.config.reader import read_config
    from trader.mirror import commands

    print_result(commands.sync(read_config(config, overrides), db=db), as_json)


@app.command()
def status(
    config: AccountConfig,
    overrides: Overrides = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Compare positions and fills with the broker's."""
    from trader.cli.output import print_result
    from trader.config.reader import read_config
    from trader.mirror import commands

    print_result(commands.status(read_config(config, overrides), db=db), as_json)


@app.command()
def unlink(
    config: AccountConfig,
    overrides: Overrides = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Cancel the account's open orders, and stop mirroring it."""
    from trader.cli.output import print_json, print_text
    from trader.config.reader import read_config
    from trader.mirror import commands

    message = commands.unlink(read_config(config, overrides), db=db)
    if as_json:
        print_json({"message": message})
    else:
        print_text(message)
