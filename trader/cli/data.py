"""`trader data`."""

from pathlib import Path
from typing import Annotated

import typer

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Overrides
from trader.core.errors import InputError

app = typer.Typer(help="Check prices, and review a vendor's revisions.", no_args_is_help=True)


@app.command()
def check(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CONFIG | FILE...]", help="A TOML config, or price files."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """List suspect prices and gaps.

    These are the prices that a backtest would refuse or repair, missing days, and opening prices
    that an order could not have been filled at.
    """
    from storage.database import Database
    from trader.cli.output import print_json, print_table, print_text
    from trader.config.reader import read_config
    from trader.data.checks import check_listings
    from trader.data.dataset import build_dataset
    from trader.data.screen import Finding, declaration_lines
    from trader.data.sources import screened_listings
    from trader.text.numbers import plural

    paths = sources or []
    is_config = any(path.suffix.lower() == ".toml" for path in paths)
    if is_config and len(paths) > 1:
        raise InputError("Give one config, or only price files.")
    settings = read_config(
        paths[0] if is_config else {"data": {"files": paths}}, overrides
    ).settings()
    with Database(db if settings.data.symbols else None) as database:
        listings = screened_listings(settings, database)
    findings = check_listings(listings, settings)
    spans = {symbol: listing.bars.index[[0, -1]].date for symbol, listing in listings.items()}
    if is_config and not any(action == "refused" for action, _ in findings):
        try:
            build_dataset(listings, settings)
        except InputError as error:
            firsts, lasts = zip(*spans.values(), strict=True)
            together = Finding("all", "settings", min(firsts), max(lasts), str(error))
            findings.append(("refused", together))
    if as_json:
        keys = ("symbol", "problem", "first", "last", "detail")
        print_json(
            [
                {key: getattr(each, key) for key in keys}
                | {"action": action, "declare": declaration_lines(each)}
                for action, each in findings
            ]
        )
        return
    rows = [
        [name, *map(str, spans[name]), f"{len(each.bars):,}"] for name, each in listings.items()
    ]
    print_table(["Symbol", "First bar", "Last bar", "Bars"], rows, left=3)
    if findings:
        rows = [
            [each.symbol, each.problem, action, str(each.first), str(each.last), each.detail]
            for action, each in findings
        ]
        print_table(["Symbol", "Problem", "In a backtest", "From", "To", "Detail"], rows, left=6)
    count = plural(len(findings), "finding") if findings else "No problems found"
    print_text(f"{count} in {plural(len(listings), 'symbol')}.")
    if choices := [lines for _, each in findings if (lines := declaration_lines(each))]:
        print_text("For each suspect bar, add the line that is true under [data] in the config:")
        for lines in choices:
            print("", *lines, sep="\n  ")


@app.command()
def revisions(as_json: AsJson = False, db: DatabasePath = DEFAULT_DB) -> None:
    """List stored prices that the vendor has since changed."""
    from storage import bars
    from storage.database import Database
    from trader.cli.output import print_json, print_table, print_text
    from trader.text.numbers import number

    with Database(db, create=False) as database, database.read() as transaction:
        found = bars.list_revisions(transaction)
    found["date"] = found["date"].dt.strftime("%Y-%m-%d")
    if as_json:
        print_json(found.to_dict("records"))
    elif found.empty:
        print_text("No revisions.")
    else:
        rows = [
            [
                row.symbol,
                row.source,
                row.date,
                row.field,
                row.status,
                number(row.old, ".8g"),
                number(row.new, ".8g"),
            ]
            for row in found.itertuples()
        ]
        print_table(
            ["Symbol", "Source", "Date", "Field", "Status", "First seen", "Now"], rows, left=5
        )


@app.command()
def adopt(
    symbols: Annotated[list[str] | None, typer.Argument(help="The symbols. Default: all.")] = None,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Use the vendor's changed prices from now on."""
    from storage import bars
    from storage.database import Database
    from trader.text.numbers import plural

    with Database(db, create=False) as database, database.write() as transaction:
        count = bars.adopt_revisions(transaction, symbols or [])
    if symbols and not count:
        raise InputError(
            f"No revision of {', '.join(symbols)} is pending. See `trader data revisions`."
        )
    print(
        f"Adopted {plural(count, 'revision')}. Stored runs and accounts' past days are unchanged."
    )
