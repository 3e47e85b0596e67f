"""Signs that a table would be misread."""

import re
from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from trader.data.files.cells import Cells, Floats, Integers, shown
from trader.data.files.dates import Dates
from trader.data.files.header import Header, is_number
from trader.data.files.headings import folded
from trader.data.files.layout import MAP_ADVICE, Layout

MAX_UNDATED_ROWS = 10_000


def check_undated_rows(header: Header, body: Cells, is_dated: np.ndarray) -> None:
    """Let notes, repeated headings and footers pass, and refuse a bar whose date is broken."""
    filled = np.zeros(len(body), dtype=bool)
    for column in body.columns:
        filled |= pc.is_valid(column).to_numpy()
    rows = np.flatnonzero(filled & ~is_dated).tolist()
    last_dated = np.flatnonzero(is_dated).max(initial=0)
    texts = body.select(filled & ~is_dated).rows(0, MAX_UNDATED_ROWS + 1)
    has_repeated_headings = any(any(cells) and cells in header.rows for cells in texts)
    for count, (row, cells) in enumerate(zip(rows, texts, strict=False)):
        label = cells[header.date_column]
        others = [cell for n, cell in enumerate(cells) if n != header.date_column and cell]
        has_digits = any(re.search(r"\d", cell) for cell in others)
        # A label is a broken date, not a note, if it starts with a digit or has a year and values.
        broken = bool(re.match(r"\W*\d", label)) and (
            has_digits or not re.search(r"[^\W\d]", label)
        )
        if row < last_dated:
            # Headings may repeat, but under a new title they start another table.
            broken = broken or (
                any(cells) and cells not in header.rows and (bool(others) or has_repeated_headings)
            )
        else:
            dateless = not label or bool(re.search(r"\d", label))
            broken = broken or (dateless and sum(map(is_number, others)) > len(others) / 2)
        if broken or count == MAX_UNDATED_ROWS:
            raise body.error(f"{shown(label)} is not a date. Correct or remove the row.", row)


def check_widths(body: Cells, layout: Layout) -> None:
    """Refuse a row whose cells may have slipped into other columns, or been cut off."""
    for column in range(layout.width, len(body.columns)):
        row = pc.index(pc.match_substring_regex(body.columns[column], r"\S"), True).as_py()
        if row >= 0:
            raise body.error(
                f"it has {body.widths[row]} cells, not {layout.width}. Quote numbers that contain "
                "the separator, or remove the extra cells.",
                row,
            )
    used = [column for fields in layout.symbols.values() for column in fields.values()]
    short = body.widths <= max(used)
    if not short.any():
        return
    # Spreadsheets leave out the empty cells that end a wide row, so only its last line is suspect.
    if len(layout.symbols) > 1:
        short[:-1] = False
        short[-1] &= len(body) > 1 and body.widths[-1] < body.widths[-2]
    has_values = np.zeros(len(body), dtype=bool)
    for column in used:
        digits = pc.match_substring_regex(body.columns[column], r"\d")
        has_values |= digits.fill_null(False).to_numpy()
    if (short & has_values).any():
        row = int((short & has_values).argmax())
        raise body.error(
            f"it has {body.widths[row]} cells, not {layout.width}, as if cut short. "
            "Complete or remove it.",
            row,
        )


def check_spellings(body: Cells, dates: Dates, rows_by_symbol: dict[str, Integers]) -> None:
    """Refuse one symbol spelled two ways. Two real ones, like BCPC and BCpC, share dates."""
    first_spellings: dict[str, str] = {}
    for symbol, rows in rows_by_symbol.items():
        twin = first_spellings.setdefault(folded(symbol), symbol)
        if twin != symbol and not np.isin(dates.days[rows], dates.days[rows_by_symbol[twin]]).any():
            raise body.error(
                f"{shown(symbol)} is also written {shown(twin)}. Use one spelling.", rows[0]
            )


def check_roles(body: Cells, layout: Layout, numbers: dict[int, Floats]) -> None:
    """Refuse roles that were assumed, if the values speak against them."""
    if layout.by_position:
        fields = layout.symbols[""]
        first, high, low, last = (numbers[fields[r]] for r in ("open", "high", "low", "close"))
        if _share_outside(high, low, first, last) > 0.05:
            raise body.error(
                "it has no headings, and its columns are not open, high, low and close. Add a row "
                "of headings, or number the columns, as in data.format.columns.close=5."
            )
    elif 4 <= len(layout.symbols) == len(numbers) <= 8 and _look_like_bars(list(numbers.values())):
        listed = ", ".join(map(shown, layout.symbols))
        raise body.error(f"{listed} look like one symbol's bars, not like symbols. {MAP_ADVICE}")


def _share_outside(high: Floats, low: Floats, first: Floats, last: Floats) -> float:
    return float(np.mean((np.maximum(first, last) > high) | (np.minimum(first, last) < low)))


def _look_like_bars(columns: list[Floats]) -> bool:
    """Whether four columns are a high, a low, and between them an open that follows a close."""
    table = np.array([column[:250] for column in columns])
    table = table[~np.isnan(table).all(axis=1)]
    table = table[:, ~np.isnan(table).any(axis=0)]
    if table.shape[1] < 15:
        return False
    for one, other in combinations(table, 2):
        overnight = min(np.abs(one[1:] - other[:-1]).mean(), np.abs(other[1:] - one[:-1]).mean())
        swaps = np.mean(np.diff(one > other))
        if swaps < 0.2 or overnight >= np.abs(one - other).mean():
            continue
        has_high = ((table >= np.maximum(one, other)).mean(axis=1) > 0.95).any()
        if has_high and ((table <= np.minimum(one, other)).mean(axis=1) > 0.95).any():
            return True
    return False
