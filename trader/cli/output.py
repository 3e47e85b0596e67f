"""Results go to standard output, as text, JSON or CSV."""

import sys
from collections.abc import Iterable, Sequence

import pandas as pd
import pydantic_core
from rich.text import Text

from trader.text.escaping import printable
from trader.text.spreadsheet import csv_text
from trader.text.terminal import TEXT_WIDTH, Readable, Table, plain_console, print_wrapped

# A pipe is never squeezed to 80 columns.
console = plain_console(width=None if sys.stdout.isatty() else 2 * TEXT_WIDTH)


def print_result(result: Readable, as_json: bool) -> None:
    if as_json:
        print_json(result.as_dict())
    else:
        result.page().print_to(console)


def print_text(text: str = "", style: str | None = None) -> None:
    print_wrapped(console, text, style)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], title: str = "", left: int = 1
) -> None:
    """Print rows of formatted cells; the first `left` columns are aligned left, the rest right."""
    Table(header, list(rows), title, left).print_to(console)


def print_json(value: object) -> None:
    """Print standard JSON: NaN and infinity become null."""
    text = pydantic_core.to_json(
        value, indent=2, inf_nan_mode="null", fallback=lambda array: array.tolist()
    )
    print(text.decode())


def print_csv(table: pd.DataFrame) -> None:
    """A file or a pipe gets the text as it is, and a terminal none of its control characters."""
    text = csv_text(table)
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
