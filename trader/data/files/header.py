"""Where a table's dates are, and which rows above them are headings."""

# ruff: noqa: RUF001 (typographic marks are meant)

import re
from dataclasses import dataclass

from trader.config.file_format import FileFormat
from trader.data.files.cells import TOP_ROWS, Cells, shown
from trader.data.files.headings import folded, meaning
from trader.data.files.months import month_numbers
from trader.data.files.stamps import split_number, split_stamp


@dataclass(frozen=True)
class Header:
    """The rows above the data, with how many cells each had, and the data's first rows."""

    rows: list[list[str]]
    widths: list[int]
    first_rows: list[list[str]]
    date_column: int

    def columns_under(self, required: set[str]) -> dict[str, int]:
        """Return the columns by heading, in snake case, of the row that has all these headings."""
        for row in self.rows:
            places = {cell.lower().replace(" ", "_"): n for n, cell in enumerate(row)}
            if required <= places.keys():
                return places
        return {}


def split_header(cells: Cells, file_format: FileFormat) -> tuple[Header, Cells]:
    """Return the header, and the cells from the first dated row on."""
    labels = len(cells.headings)
    # Most tables start at once, and a wide one is costly to turn into Python text.
    for depth in (8, TOP_ROWS):
        top = cells.headings + cells.rows(0, depth)
        found = _find_dates(top, file_format.columns.get("date"), cells)
        if found and found[1] < len(top) - 4:
            break
    if not found:
        raise cells.error(
            f"found no dates with prices in the first {TOP_ROWS} rows. Each row needs a date, "
            "such as 2024-01-31; data.format.columns.date can name its column."
        )
    column, start = found[0], labels or found[1]
    _check_titles(top[labels:start], column, cells)
    widths = [len(cells.columns)] * labels + cells.widths[: start - labels].tolist()
    header = Header(top[:start], widths, top[start:], column)
    return header, cells.select(slice(start - labels, None))


def find_column(rows: list[list[str]], name: str | int, role: str, cells: Cells) -> int:
    """Return the position of the column that `data.format.columns` gives for a role."""
    if isinstance(name, int):
        found = {name - 1} if 1 <= name <= len(cells.columns) else set()
    else:
        places = [(n, cell) for row in rows for n, cell in enumerate(row)]
        found = {n for n, cell in places if cell == name} or {
            n for n, cell in places if cell and folded(cell) == folded(name)
        }
    if len(found) != 1:
        raise cells.error(
            f"data.format.columns.{role} is {name!r}, which matches {len(found)} columns. "
            f"Give one heading, or a number from 1 to {len(cells.columns)}."
        )
    return found.pop()


def is_number(text: str) -> bool:
    pattern = r"\W{0,3}\d[\d.,'’\s]*(e[-+]?\d+)?\W{0,3}"
    return len(text) < 40 and re.fullmatch(pattern, text) is not None and not is_date(text)


def is_date(text: str) -> bool:
    stamp = split_stamp(text)
    return stamp is not None and (not stamp.words or month_numbers([stamp.words]) != [0])


def _check_titles(rows: list[list[str]], column: int, cells: Cells) -> None:
    """Refuse a first bar whose date is broken or missing, which would pass for a title."""
    for number, row in enumerate(rows):
        above = meaning(rows[number - 1][column]) if number else None
        is_blank = above is not None and above.role == "date" and not row[column].strip("#")
        if (is_blank or re.match(r"\d+\W+\w+\W+\w+$", row[column])) and _has_number(row, column):
            raise cells.error(f"{shown(row[column])} is not a date. Correct it.", number)


def _find_dates(
    top: list[list[str]], named: str | int | None, cells: Cells
) -> tuple[int, int] | None:
    """Return the date column and its first dated row."""
    if named is not None:
        if isinstance(named, str) and len(top) < min(len(cells), TOP_ROWS):
            return None
        candidates = [(find_column(top, named, "date", cells), True)]
    else:
        ranked = sorted(
            (found.rank, column)
            for row in top
            for column, cell in enumerate(row)
            if not cell[:1].isdigit() and (found := meaning(cell)) and found.role == "date"
        )
        # A bare number is a date only under a heading that says so, or if it counts time.
        candidates = [(column, True) for _, column in ranked]
        candidates += [(column, False) for column in range(len(cells.columns))]
        first_two = range(min(2, len(cells.columns)))
        candidates += [(n, True) for n in first_two if _counts_time([row[n] for row in top], n)]
    for column, numbers_too in dict.fromkeys(candidates):
        start = _first_dated_row(top, column, numbers_too)
        if start is not None:
            return column, start
    return None


def _first_dated_row(top: list[list[str]], column: int, numbers_too: bool) -> int | None:
    filled = [(n, row) for n, row in enumerate(top) if row[column]]

    def is_dated(row: list[str]) -> bool:
        return is_date(row[column]) or (numbers_too and split_number(row[column]) is not None)

    dated = [is_dated(row) for _, row in filled]
    for position, (n, row) in enumerate(filled):
        # A date in a title or among export details is followed by the headings.
        if dated[position] and (_has_number(row, column) or _only_dates_follow(dated, position)):
            return n
    return None


def _only_dates_follow(dated: list[bool], position: int) -> bool:
    return position + 1 < len(dated) and all(dated[position : position + 4])


def _has_number(row: list[str], date_column: int) -> bool:
    return any(is_number(cell) for n, cell in enumerate(row) if n != date_column)


def _counts_time(texts: list[str], column: int) -> bool:
    """Whether these are whole numbers that only rise or only fall, unlike prices."""
    numbers = [text for text in texts if split_number(text)]
    if len(numbers) < 2 or not all(text.isdecimal() for text in numbers):
        return False
    values = [int(text) for text in numbers]
    # A spreadsheet's day number could be a price, so it must come first and unheaded.
    if min(values) < 100_000 and (column or any(text[:1].isalpha() for text in texts)):
        return False
    return values in (sorted(values), sorted(values, reverse=True))
