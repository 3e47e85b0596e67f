"""A result in brief, laid out once and shown as text or as HTML."""

import io
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from trader.text.escaping import printable
from trader.text.numbers import listed, number

TEXT_WIDTH = 100


class Table(NamedTuple):
    """Formatted cells. The first `left` columns are text, the rest numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Text]]
    title: str = ""
    left: int = 1

    def print_to(self, console: Console) -> None:
        if self.title:
            print_wrapped(console, self.title, "bold")
        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(self.header)
        )
        for position, name in enumerate(self.header):
            justify: Any = "left" if position < self.left else "right"
            table.add_column(printable(name), justify=justify, overflow="fold")
        for row in self.rows:
            table.add_row(*(cell if isinstance(cell, Text) else printable(cell) for cell in row))
        for line in console.render_lines(table, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            text.rstrip()
            console.print(text)
        console.print()


def frame_table(frame: pd.DataFrame, title: str = "") -> Table:
    """Show any small DataFrame. Its leading columns of text are aligned left."""
    if frame.empty:
        return Table([""], [["none"]], title)
    numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
    rows = [list(map(_cell, row)) for row in frame.itertuples(index=False)]
    header = [str(name).replace("_", " ") for name in frame.columns]
    return Table(header, rows, title, [*numeric, True].index(True))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value, ",.2f" if abs(value) >= 100 else ".4g")
    return listed(value) if isinstance(value, list) else str(value)


class Page(NamedTuple):
    title: str
    verdict: str
    tables: list[Table]
    notes: list[str]

    def print_to(self, console: Console) -> None:
        print_wrapped(console, self.title)
        console.print()
        if self.verdict:
            print_wrapped(console, self.verdict, "bold")
            console.print()
        for table in self.tables:
            table.print_to(console)
        for note in self.notes:
            print_wrapped(console, f"- {note}", indent="  ")
        if self.notes:
            console.print()


class Readable(ABC):
    """Prints as its page, at a prompt and in a notebook."""

    @abstractmethod
    def page(self) -> Page: ...

    @abstractmethod
    def as_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        text = io.StringIO()
        self.page().print_to(plain_console(file=text, width=2 * TEXT_WIDTH, force_jupyter=False))
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        """For a notebook. It has no script, and takes its colours from the theme around it."""
        from trader.text.html import templates

        return templates().get_template("fragment.html").render(page=self.page())


def plain_console(**options: Any) -> Console:
    """Markup is off, because symbols and names are users' text."""
    return Console(markup=False, highlight=False, emoji=False, **options)


def print_wrapped(console: Console, text: str, style: str | None = None, indent: str = "") -> None:
    width = min(console.width, TEXT_WIDTH)
    lines = textwrap.fill(
        printable(text),
        width,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    console.print(lines, style=style, soft_wrap=True)
