"""A result in brief, laid out once and shown as text or as HTML."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rich.cells import cell_len

from trader.text.escaping import printable
from trader.text.numbers import listed, number

if TYPE_CHECKING:
    import pandas as pd

# Sentences wrap at the first. Tables wrap at the second, unless a terminal is narrower.
TEXT_WIDTH, TABLE_WIDTH = 100, 200
# The spaces between columns, and between those of a table that would otherwise be too wide.
GAP, NARROW_GAP = 3, 2
# Only a longer word, such as a path, is ever broken across lines.
LONGEST_WORD = 24

# Gives text a style, which is written as for rich: "bold #000000 on #eeeeee".
Paint = Callable[[str, str], str]


def unpainted(text: str, style: str) -> str:
    return text


class Styled(str):
    """A table's cell that has a style of its own."""

    style: str

    def __new__(cls, text: str, style: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.style = style
        return cell


class Table(NamedTuple):
    """Formatted cells. The first `left` columns are text, and the rest numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    left: int = 1

    def lines(self, width: int, paint: Paint = unpainted) -> Iterator[str]:
        """Text wraps between words, and numbers stay whole.

        Columns that still do not fit continue below, beside a copy of the first.
        """
        if self.title:
            yield paint(wrapped(self.title, width), "bold")
        least = [self._least_width(column) for column in range(len(self.header))]
        parts = [[0]]
        for column in range(1, len(least)):
            needed = sum(least[each] + NARROW_GAP for each in parts[-1]) + least[column]
            if needed > width and len(parts[-1]) > 1:
                parts.append([0])
            parts[-1].append(column)
        for part in parts:
            yield from self._part_lines({column: least[column] for column in part}, width, paint)
            yield ""

    def _cells(self, column: int) -> list[str]:
        return [printable(row[column]) for row in (self.header, *self.rows)]

    def _least_width(self, column: int) -> int:
        heading, *cells = self._cells(column)
        unbroken = " ".join(cells).split() if column < self.left else cells
        return min(max(map(cell_len, [*heading.split(), *unbroken]), default=0), LONGEST_WORD)

    def _part_lines(self, least: dict[int, int], width: int, paint: Paint) -> Iterator[str]:
        """`least` has the columns to show, each with the narrowest that it may become."""
        gaps = len(least) - 1
        gap = GAP if sum(least.values()) + GAP * gaps <= width else NARROW_GAP
        widths = {column: min(max(map(cell_len, self._cells(column))), width) for column in least}
        for _ in range(sum(widths.values()) + gap * gaps - width):
            if roomy := [column for column in least if widths[column] > least[column]]:
                widths[max(roomy, key=widths.__getitem__)] -= 1
        if any(self.header):
            heading = [Styled(name, "bold") for name in self.header]
            yield from self._row_lines(heading, widths, gap, paint)
            yield "─" * (sum(widths.values()) + gap * gaps)
        for row in self.rows:
            yield from self._row_lines(row, widths, gap, paint)

    def _row_lines(
        self, row: Sequence[str], widths: dict[int, int], gap: int, paint: Paint
    ) -> Iterator[str]:
        pieces = [_broken(printable(row[column]), width) for column, width in widths.items()]
        for line in zip_longest(*pieces, fillvalue=""):
            cells = []
            for text, (column, width) in zip(line, widths.items(), strict=True):
                padding, cell = " " * (width - cell_len(text)), row[column]
                shown = paint(text, cell.style) if isinstance(cell, Styled) else text
                cells.append(shown + padding if column < self.left else padding + shown)
            yield (" " * gap).join(cells).rstrip()


def _broken(text: str, width: int) -> list[str]:
    if cell_len(text) <= width and text.isprintable():
        return [text]
    return textwrap.wrap(text, width, break_on_hyphens=False)


def wrapped(text: str, width: int, indent: str = "") -> str:
    """A paragraph, with `indent` before each line but the first."""
    return textwrap.fill(
        printable(text),
        min(width, TEXT_WIDTH),
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def frame_table(frame: "pd.DataFrame", title: str = "") -> Table:
    """Show any small DataFrame. Its leading columns of text are aligned left."""
    if frame.empty:
        return Table([""], [["none"]], title)
    numeric = [dtype.kind in "biuf" for dtype in frame.dtypes]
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

    def lines(self, width: int, paint: Paint = unpainted) -> Iterator[str]:
        """Each part is followed by an empty line."""
        yield from (wrapped(self.title, width), "")
        for paragraph in self.verdict.splitlines():
            yield from (paint(wrapped(paragraph, width), "bold"), "")
        for table in self.tables:
            yield from table.lines(width, paint)
        if self.notes:
            yield from (wrapped(f"- {note}", width, indent="  ") for note in self.notes)
            yield ""


class Readable(ABC):
    """Prints as its page, at a prompt and in a notebook."""

    @abstractmethod
    def page(self) -> Page: ...

    @abstractmethod
    def as_dict(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return "\n".join(self.page().lines(TABLE_WIDTH)).rstrip()

    def _repr_html_(self) -> str:
        """For a notebook. It has no script, and takes its colours from the theme around it."""
        from trader.text.html import templates

        return templates().get_template("fragment.html").render(page=self.page())
