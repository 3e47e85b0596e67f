"""Results go to standard output, as text, JSON or CSV."""

import sys
from collections.abc import Iterable, Sequence

import pandas as pd
import pydantic_core
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Markup is off because symbols and names are users' text. A pipe is never squeezed to 80 columns.
console = Console(
    markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
)


def print_text(text: str = "", style: str | None = None) -> None:
    console.print(text, style=style, width=min(console.width, 100))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str | Text]], title: str = "", left: int = 1
) -> None:
    """Print rows of formatted cells; the first `left` columns are aligned left, the rest right."""
    if title:
        print_text(title, "bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(table)
    console.print()


def print_json(value: object) -> None:
    """Print standard JSON: NaN and infinity become null."""
    text = pydantic_core.to_json(
        value, indent=2, inf_nan_mode="null", fallback=lambda v: v.tolist()
    )
    print(text.decode())


def print_csv(table: pd.DataFrame) -> None:
    """Print CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    quoted = {
        name: table[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        for name in table.select_dtypes(include="str")
    }
    table.assign(**quoted).to_csv(sys.stdout, index=False, lineterminator="\n")
