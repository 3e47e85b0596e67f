"""Results go to standard output, as text, JSON or CSV."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pydantic_core

from trader.text.escaping import printable
from trader.text.spreadsheet import csv_text
from trader.text.terminal import TABLE_WIDTH, Readable, Table, wrapped

if TYPE_CHECKING:
    import pandas as pd


def print_result(result: Readable, as_json: bool) -> None:
    if as_json:
        print_json(result.as_dict())
    else:
        _print_lines(result.page().lines(_width(), _painted))


def print_text(text: str = "", style: str | None = None) -> None:
    paragraph = wrapped(text, _width())
    print(_painted(paragraph, style) if style else paragraph)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "", left: int = 1
) -> None:
    """Print rows of formatted cells; the first `left` columns are aligned left, the rest right."""
    _print_lines(Table(header, list(rows), title, left).lines(_width(), _painted))


def print_json(value: object) -> None:
    """Print standard JSON: NaN and infinity become null."""
    text = pydantic_core.to_json(
        value, indent=2, inf_nan_mode="null", fallback=lambda array: array.tolist()
    )
    print(text.decode())


def print_csv(table: "pd.DataFrame") -> None:
    """A file or a pipe gets the text as it is, and a terminal none of its control characters."""
    text = csv_text(table)
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)


def _print_lines(lines: Iterable[str]) -> None:
    text = "\n".join(lines)
    # Windows gives a pipe its legacy code page, which lacks the rule under a table's header.
    is_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    print(text if is_unicode else text.replace("─", "-"))


def _width() -> int:
    """A pipe is never squeezed to 80 columns."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else TABLE_WIDTH


def _painted(text: str, style: str) -> str:
    if not sys.stdout.isatty():
        return text
    from rich.console import Console

    console = Console()
    with console.capture() as capture:
        console.out(text, style=style, highlight=False, end="")
    return capture.get()
