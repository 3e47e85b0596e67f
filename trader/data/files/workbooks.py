"""From a spreadsheet to the cells of the sheet that holds the prices."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trader.core.errors import InputError
from trader.data.files.cells import Cells, as_text, check_shape, damaged

# A sheet is loaded as a full rectangle, so one far cell could take gigabytes.
MAX_EMPTY_CELLS = 5_000_000
# Covers and notes are told from data by their size; two sheets of data are a question.
SHORTEST_TABLE = 30

_FILLED_CELL = re.compile(
    rb"<(?:\w+:)?c\s[^>]*?\br=[\"']([A-Z]{1,3})(\d{1,9})[\"'][^>]*>\s*<(?:\w+:)?(?:v|is|f)\b"
)


class _Sheet(NamedTuple):
    height: int  # of the filled part
    rows: Callable[[], list[list[Any]]]


def workbook_cells(data: bytes, source: str, name: str | None) -> Cells:
    """Read an xlsx, xlsb, ods or xls file. `name` is the sheet's, if the user gave it."""
    load = _zipped_sheets if data.startswith(b"PK") else _old_sheets
    names, sheets = load(data, source, name)
    tallest = max((sheet.height for sheet in sheets), default=0)
    sheets = [each for each in sheets if each.height >= max(1, min(tallest, SHORTEST_TABLE))]
    if len(sheets) != 1:
        raise InputError(
            f"{source}: cannot tell which sheet holds the prices. "
            f"Set data.format.sheet to a filled one of {names}."
        )
    rows = sheets[0].rows()
    columns = [as_text(column) for column in zip(*rows, strict=True)]
    return Cells(source, columns, np.arange(1, len(rows) + 1), np.full(len(rows), len(columns)))


def _zipped_sheets(data: bytes, source: str, name: str | None) -> tuple[list[str], list[_Sheet]]:
    from python_calamine import CalamineError, CalamineWorkbook

    archive = zipfile.ZipFile(io.BytesIO(data))
    for part in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]*\.xml", part):
            _check_extent(_xlsx_cells(archive.read(part)), source)
        elif part == "content.xml":
            for sheet_xml in archive.read(part).split(b"</table:table>"):
                _check_extent(_ods_cells(sheet_xml), source)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(n, load_merged_cells=False)
            for n in book.sheet_names
            if name in (None, n)
        ]
    except (CalamineError, OSError) as error:
        raise damaged(source, error) from None
    for sheet in sheets:
        check_shape(source, sheet.total_height + 1, sheet.total_width + 1)
    return book.sheet_names, [
        _Sheet(sheet.height, partial(sheet.to_python, skip_empty_area=False)) for sheet in sheets
    ]


def _xlsx_cells(xml: bytes) -> Iterator[tuple[int, int]]:
    """The row and column, from 1, of each filled cell."""
    for match in _FILLED_CELL.finditer(xml):
        yield int(match[2]), sum(26**n * (code - 64) for n, code in enumerate(match[1][::-1]))


def _ods_cells(xml: bytes) -> Iterator[tuple[int, int]]:
    """The same for an ods sheet, which counts the repeats of its rows and cells."""
    row = column = 0
    for tag in re.finditer(rb"<table:(?:covered-)?table-(row|cell)(?![\w-])[^>]*", xml):
        repeats = re.search(rb"-repeated=[\"'](\d{1,9})", tag[0])
        count = int(repeats[1]) if repeats else 1
        row, column = (row + count, 0) if tag[1] == b"row" else (row, column + count)
        if b"office:value-type" in tag[0]:
            yield row, column


def _check_extent(filled: Iterator[tuple[int, int]], source: str) -> None:
    """Measure a sheet by its filled cells, before any memory is set aside for it."""
    cells = np.fromiter(filled, (np.int64, 2))
    if len(cells):
        corners = {_cell_name(*cells[n]) for n in cells.argmax(axis=0)}
        area = int(cells.max(axis=0).prod())
        _check_emptiness(source, area, len(cells), " or ".join(sorted(corners)))


def _cell_name(row: int, column: int) -> str:
    letters = ""
    while column > 0:
        column, letter = divmod(column - 1, 26)
        letters = chr(65 + letter) + letters
    return f"{letters}{row}"


def _check_emptiness(source: str, area: int, filled: int, corner: str) -> None:
    if area - filled > max(MAX_EMPTY_CELLS, 10 * filled):
        raise InputError(
            f"{source} has a stray cell at {corner}, which puts a sheet past the limit of "
            f"{MAX_EMPTY_CELLS:,} empty cells. Delete that cell, or save the table as CSV."
        )


def _old_sheets(data: bytes, source: str, name: str | None) -> tuple[list[str], list[_Sheet]]:
    """xlrd reads the oldest xls files too, which calamine does not."""
    import xlrd

    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_000_000:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return None if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    def rows(sheet: Any) -> list[list[Any]]:
        filled = sum(map(sheet.row_len, range(sheet.nrows)))
        corner = _cell_name(sheet.nrows, sheet.row_len(sheet.nrows - 1))
        _check_emptiness(source, sheet.nrows * sheet.ncols, filled, corner)
        return [[*map(value, row), *[None] * (sheet.ncols - len(row))] for row in sheet.get_rows()]

    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)
    # xlrd trusts the file's own offsets and lengths, so a damaged one breaks it in any way.
    except Exception as error:
        raise damaged(source, error) from None
    sheets = [sheet for sheet in book.sheets() if name in (None, sheet.name)]
    return book.sheet_names(), [_Sheet(sheet.nrows, partial(rows, sheet)) for sheet in sheets]
