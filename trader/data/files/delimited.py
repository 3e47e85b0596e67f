"""From delimited text to cells, whatever its separator and however ragged its rows."""

import csv
import io
import re
import string
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trader.config.file_format import FileFormat
from trader.core.errors import InputError
from trader.data.files.cells import TOP_ROWS, Cells, Integers, check_shape, too_large

MAX_RAGGED_ROWS = 200_000
MAX_LINE_BYTES = 1_000_000
BLOCK_BYTES = 1 << 23

# With few letters to go by, a guess among all encodings is often wrong.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1250", "cp1251"]
_ENCODINGS += ["cp1254", "cp932", "cp949", "gb18030"]
# In order of preference: a comma is also a decimal mark, and a space is inside dates.
_SEPARATORS = "\t;|, "
# The commonest placeholders, which keep a column on the quick path. "NA" is also a ticker.
_NULLS = ["", ".", "null", "N/A", "#N/A"]


def delimited_cells(data: bytes, source: str, file_format: FileFormat) -> Cells:
    if file_format.encoding or not data.isascii():
        data = _as_utf8(data, source, file_format.encoding)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data or data.isspace():
        raise InputError(f"{source} is empty. Export it again.")
    try:
        sample = _sample_lines(data, source)
        separator = _separator(sample, file_format)
        if separator == " ":
            data = re.sub(rb"(?m)^ +| +$", b"", re.sub(rb"  +", b" ", data))
            sample = _sample_lines(data, source)
        elif any(f'{separator} "' in line for line in sample):
            data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
        width = Counter(len(_split(line, separator)) for line in sample).most_common(1)[0][0]
        columns, widths = _parse(data, source, separator, width)
    except (csv.Error, pa.ArrowInvalid):
        raise InputError(
            f"{source} is not a table: it has an overlong line or an unclosed quote. "
            "Export it again as CSV."
        ) from None
    points_may_group = separator == ";" or any(re.search(r'\.\d{3}"', line) for line in sample)
    lines = np.arange(1, len(widths) + 1)
    if b'"' in data:
        lines += _breaks_inside_cells(data, source, columns)
    return Cells(source, columns, lines, widths, "line", points_may_group=points_may_group)


def _as_utf8(data: bytes, source: str, encoding: str | None) -> bytes:
    import chardet

    # Lines of digits say nothing about the encoding, and drown the few that do.
    sample = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 20))
    encoding = encoding or chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
    except UnicodeError:
        raise InputError(
            f"{source} is not text in {encoding or 'UTF-8'}. "
            "Set data.format.encoding, or save it as UTF-8."
        ) from None


def _sample_lines(data: bytes, source: str) -> list[str]:
    """Return some early lines of data: those with more digits than letters, unlike titles."""
    top = list(islice(io.BytesIO(data), TOP_ROWS + 20))
    if max(map(len, top), default=0) > MAX_LINE_BYTES:
        raise too_large(source, MAX_LINE_BYTES, "bytes per line")
    # Deleting the digits must shorten a line more than deleting the letters.
    digits, letters = string.digits.encode(), string.ascii_lowercase.encode()
    numeric = (
        line
        for line in reversed(top)
        if len(line.translate(None, digits)) < len(line.translate(None, letters))
    )
    return [line.decode() for line in list(islice(numeric, 9)) or top or [b""]]


def _separator(sample: list[str], file_format: FileFormat) -> str:
    for separator in _SEPARATORS:
        # Under a decimal comma, unquoted commas are inside numbers.
        if separator == file_format.decimal and '"' not in sample[0]:
            continue
        parted = [line for line in sample if separator in re.sub('"[^"]*"', "", line).strip(" \n")]
        if 2 * len(parted) >= len(sample):
            return separator
    return ";"


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) or [""]


def _parse(
    data: bytes, source: str, separator: str, width: int
) -> tuple[list[pa.ChunkedArray], Integers]:
    """Return the columns and each row's width. Arrow reads the rows that have the usual one."""
    check_shape(source, _count_lines(data), width)
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip" if len(ragged) <= MAX_RAGGED_ROWS else "error"

    if len(data) > BLOCK_BYTES:
        # Threads are quicker, but only a single one knows the number of an uneven row.
        with suppress(pa.ArrowInvalid):
            columns = _read_columns(data, separator, width, None)
            return columns, np.full(len(columns[0]), width)
    try:
        columns = _read_columns(data, separator, width, set_aside)
    except pa.ArrowInvalid:
        if len(ragged) > MAX_RAGGED_ROWS:
            raise too_large(source, MAX_RAGGED_ROWS, "lines of uneven length") from None
        raise
    widths = np.full(len(columns[0]) + len(ragged), width)
    if not ragged:
        return columns, widths
    rows = [_split(text, separator) for text in ragged.values()]
    widths[list(ragged)] = [len(row) for row in rows]
    check_shape(source, len(widths), widths.max())
    return _interleaved(columns, rows, list(ragged)), widths


def _read_columns(
    data: bytes, separator: str, width: int, on_uneven_row: Callable[[Any], str] | None
) -> list[pa.ChunkedArray]:
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=not on_uneven_row, block_size=BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven_row,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=_NULLS,
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return list(table.columns)


def _count_lines(data: bytes) -> int:
    # Several times faster than bytes.count.
    blocks = np.array_split(np.frombuffer(data, np.uint8), len(data) // (1 << 17) + 1)
    return sum(int(np.count_nonzero(b == ord("\n"))) for b in blocks) + (not data.endswith(b"\n"))


def _interleaved(
    columns: list[pa.ChunkedArray], rows: list[list[str]], positions: list[int]
) -> list[pa.ChunkedArray]:
    """Put the ragged rows back in their places, padding with empty cells."""
    even = len(columns[0])
    is_ragged = np.zeros(even + len(rows), dtype=bool)
    is_ragged[positions] = True
    order = np.where(is_ragged, even + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    merged = []
    for n in range(max(len(columns), *map(len, rows))):
        chunks = columns[n].chunks if n < len(columns) else [pa.nulls(even, pa.string())]
        extra = pa.array([row[n] or None if n < len(row) else None for row in rows], pa.string())
        merged.append(pa.chunked_array([*chunks, extra]).take(order))
    return merged


def _breaks_inside_cells(data: bytes, source: str, columns: list[pa.ChunkedArray]) -> Integers:
    """Count the quoted line breaks above each row, refusing a quote that swallowed rows."""
    breaks = np.zeros(len(columns[0]), dtype=np.int64)
    if _count_lines(data) == len(breaks):
        return breaks
    swallowed = np.zeros(len(breaks), dtype=bool)
    for column in columns:
        text = column.fill_null("")
        breaks += pc.count_substring(text, "\n").to_numpy()
        swallowed |= pc.match_substring_regex(text, r"\n.*\d.*[\t;|, ].*\d").to_numpy()
    above: Integers = breaks.cumsum() - breaks
    if swallowed.any():
        row = swallowed.argmax()
        raise InputError(
            f"{source}, line {row + above[row] + 1}: a quote opens here and runs into the next "
            "lines. Close or remove it."
        )
    return above
