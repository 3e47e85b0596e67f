"""From cells to numbers, in any usual style."""

# ruff: noqa: RUF001 (other scripts and typographic marks are meant)

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trader.config.file_format import DecimalMark
from trader.data.files.cells import Cells, Floats, shown

# These patterns are RE2, and see lower-case text without spaces.
_PLACEHOLDER = (
    r"^([-–—.?*_]*|#?n[/.]?[adv]\.?(n/a)?|<na>|nan|nat|null|none|nil|missing|nodata|k\.a\.|н/д"
    r"|(bank|public|market)?(holiday|closed)|feiertag|férié|festivo|feriado)$"
)
_UNIT = (
    r"(us|[acrs]|hk|nz|nt)?\p{Sc}|usd|eur|gbp|gbx|jpy|chf|cad|aud|nzd|cny|hkd|sgd|inr|krw|brl"
    r"|mxn|pln|sek|nok|dkk|czk|huf|rub|try|zar|zł|kč|kr\.?|rs\.?|руб\.?|円|元|원|%"
)
_MULTIPLIERS = {
    "e3": "k|к|tsd",
    "e4": "万|萬",
    "e6": "m|м|mn|mio|mln",
    "e8": "亿|億",
    "e9": "b|bn|mrd|mld",
    "e12": "t",
}
_CELLS_WORTH_THREADS = 1_000_000  # On two cores, they save a sixth of reading 500 symbols.
_WITH_EXPONENT = r"^-?\d+\.\d+e[-+]?\d+$"
_COULD_BE_GROUPED = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


def parse_numbers(
    cells: Cells, columns: Sequence[int], decimal: DecimalMark | None = None
) -> dict[int, Floats]:
    """Return each of these columns as numbers, NaN where a cell is empty or a placeholder.

    One decimal mark holds for the whole table. Without `decimal` it is worked out from the cells.
    """
    mark = decimal or _decimal_mark(cells, columns)
    parse = partial(_parse_column, cells, mark=mark)
    if len(cells) * len(columns) < _CELLS_WORTH_THREADS:
        return {column: parse(column) for column in columns}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(columns, pool.map(parse, columns), strict=True))


def parse_ratios(cells: Cells, column: int, decimal: DecimalMark | None) -> Floats:
    """Return a column of split ratios, in which 3:2, 3/2, 3-for-2 and 1.5 are the same."""
    values = cells.columns[column]
    if not pa.types.is_string(values.type):
        return parse_numbers(cells, [column])[column]
    ratio = r"(?i)^\s*([\d.]+)\s*(?::|/|-?for-?)\s*([\d.]*[1-9][\d.]*)\s*$"
    is_ratio = pc.match_substring_regex(values, ratio)
    new = pc.replace_substring_regex(values, ratio, r"\1")
    old = pc.if_else(is_ratio, pc.replace_substring_regex(values, ratio, r"\2"), "1")
    terms = parse_numbers(replace(cells, columns=[new, old]), [0, 1], decimal)
    return terms[0] / terms[1]


def has_numbers(column: pa.ChunkedArray) -> bool:
    """Whether a column holds numbers or nothing at all, unlike one of names or flags."""
    if not pa.types.is_string(column.type):
        return not pa.types.is_temporal(column.type)
    top = column.drop_null()[:1].to_pylist()
    if not top or top[0][:1].isdigit():
        return True
    text = _without_placeholders(column).drop_null()
    return not len(text) or _count(text, rf"^[-+(−]?({_UNIT})?-?[.,]?\d") > 0


def _decimal_mark(cells: Cells, columns: Sequence[int]) -> DecimalMark:
    for points, commas in _evidence(cells, columns):
        if points or commas:
            return "." if points >= commas else ","
    for column in columns:
        values = cells.columns[column]
        if not pa.types.is_string(values.type):
            continue
        row = pc.index(pc.match_substring_regex(values, _COULD_BE_GROUPED), True).as_py()
        # Prices that pass from 998 to 1.002 are suspect in any file.
        if row >= 0 and (
            _count(values, ",") or cells.points_may_group or _count(values, r"^\D*\d{3}\D*$")
        ):
            raise cells.error(
                f"{shown(cells.text(row, column))} may have a decimal or a thousands mark, and "
                'nothing in the file tells which. Set data.format.decimal to "." or ",".',
                row,
            )
    return "."


def _evidence(cells: Cells, columns: Sequence[int]) -> Iterator[list[int]]:
    """Count the cells that prove each mark: in the first rows, in all rows, in all columns."""
    proofs = _proof(".", ","), _proof(",", ".")
    wanted = [cells.columns[n] for n in columns if pa.types.is_string(cells.columns[n].type)]
    # Python keeps its compiled patterns and Arrow does not, which counts over many small files.
    first = [text[:40] for column in wanted for text in column[:3].to_pylist() if text]
    yield [sum(re.match(proof, text) is not None for text in first) for proof in proofs]
    for group in (wanted, cells.columns):
        chunks = [chunk for c in group if pa.types.is_string(c.type) for chunk in c.chunks]
        yield [_count(pa.chunked_array(chunks, pa.string()), proof) for proof in proofs]


def _proof(mark: str, other: str) -> str:
    """Return the pattern of numbers that make sense only with `mark` as the decimal mark."""
    m, o = f"[{mark}]", f"[{other}]"
    space = "[ \u00a0\u2009\u202f'’]"
    forms = [
        rf"(\d|{space})*{m}(\d{{1,2}}|\d{{4,}})",
        rf"(0|\d{{4,}}|\d+({space}\d{{3}})+)?{m}\d+",
        rf"\d+({o}\d{{2,3}})*{o}\d{{3}}{m}\d+",
        rf"\d{{1,3}}({o}\d{{2,3}})+{o}\d{{3}}",
    ]
    if mark == ",":
        forms.append(r"\d+,\d+[eE][-+]?\d+")
    return rf"^[^\d.,]*({'|'.join(forms)})[^\d.,]*$"


def _parse_column(cells: Cells, column: int, mark: DecimalMark) -> Floats:
    values = cells.columns[column]
    if pa.types.is_temporal(values.type):
        raise _not_a_number(cells, 0, column, mark)
    try:
        if mark == "," and pa.types.is_string(values.type):
            values = _plain_text(cells, column, mark)
        values = values.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        values = _plain_text(cells, column, mark).cast(pa.float64())
    numbers: Floats = values.to_numpy()
    if np.isinf(numbers).any():
        raise _not_a_number(cells, int(np.isinf(numbers).argmax()), column, mark)
    return numbers


def _plain_text(cells: Cells, column: int, mark: DecimalMark) -> pa.ChunkedArray:
    """Rewrite a column as Python would write it, or refuse the first cell that is no number."""
    text = _without_placeholders(cells.columns[column])
    exact = pc.match_substring_regex(text, _WITH_EXPONENT)
    rewrites = [
        (rf"^([-+(−–]?)(?:{_UNIT})", r"\1"),
        (rf"(?:{_UNIT})$", ""),
        (rf"^\((.*?)(?:{_UNIT})?\)$", r"-\1"),
        (r"^(.*\d)-$", r"-\1"),
        ("[−–]", "-"),
        (r"^\+|['’]", ""),
        *((rf"(?:{words})\.?$", exponent) for exponent, words in _MULTIPLIERS.items()),
    ]
    plain = text
    # Each rewrite is a pass over the column, so it is worth one more to see that none is needed.
    for pattern, replacement in rewrites if _count(text, r"[^\d.,]") else ():
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    group = "," if mark == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})"
    valid = pc.match_substring_regex(
        plain, rf"^-?({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d{{1,4}})?$"
    )
    row = pc.index(pc.or_(valid, exact), False).as_py()
    if row >= 0:
        raise _not_a_number(cells, row, column, mark)
    plain = pc.replace_substring(pc.replace_substring(plain, group, ""), mark, ".")
    return pc.if_else(exact, text, plain)


def _without_placeholders(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return lower-case text without spaces, null where it stands for no value."""
    text = pc.utf8_lower(pc.utf8_normalize(column, "NFKC"))
    # A space between digits stays, and fails later, unless three digits follow it.
    text = pc.replace_substring_regex(text, r"(\d)\s+(\d{1,2}(\D|$)|\d{4})", r"\1_\2")
    text = pc.replace_substring_regex(text, r"[\s\p{Cf}]+", "")
    return pc.if_else(pc.match_substring_regex(text, _PLACEHOLDER), None, text)


def _count(text: pa.ChunkedArray, pattern: str) -> int:
    return int(pc.sum(pc.match_substring_regex(text, pattern), min_count=0).as_py())


def _not_a_number(cells: Cells, row: int, column: int, mark: DecimalMark) -> Exception:
    return cells.error(
        f"{shown(cells.text(row, column))} is not a finite number with {mark!r} as the decimal "
        "mark. Correct or empty the cell, or set data.format.decimal.",
        row,
    )
