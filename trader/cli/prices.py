"""`trader prices`: show how price files are understood."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from trader.cli.options import AsJson, Overrides

_COLUMNS = ["date", "symbol", "open", "high", "low", "close", "adj_close", "volume"]


def prices(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Price files of any layout.")],
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print price files as they are understood, as CSV, oldest first."""
    import pandas as pd

    from trader.cli.output import print_csv, print_json
    from trader.config.file_format import format_from_overrides
    from trader.data.files import read_price_file

    file_format = format_from_overrides(overrides or [])
    frames = [
        bars.assign(symbol=symbol)
        for path in files
        for symbol, bars in read_price_file(path, file_format).items()
    ]
    table = pd.concat(frames).sort_index(kind="stable").reset_index()[_COLUMNS]
    table["date"] = table["date"].dt.strftime("%Y-%m-%d")
    if as_json:
        print_json(table.to_dict("records"))
    else:
        print_csv(table)
