"""Which column holds which field of which symbol."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from trader.config.file_format import FileFormat
from trader.data.files.cells import Cells, shown
from trader.data.files.header import Header, find_column, is_date
from trader.data.files.headings import Meaning, meaning, meanings, split_heading
from trader.data.files.numbers import has_numbers

_EVENTS = ("volume", "dividend", "gain", "split")
_FIELDS = ("open", "high", "low", "close", "adj_close", *_EVENTS)
MAP_ADVICE = (
    'Name the columns, as in data.format.columns.close="Settle", or, if the headings look garbled, '
    "set data.format.encoding."
)
RETURNS_ADVICE = (
    "returns, not prices. To trade the series, give its prices, or compound the returns as in "
    '100 * (1 + returns).cumprod(). To use it as a predictor, set its data.transform to "level".'
)


@dataclass(frozen=True)
class Layout:
    """Each symbol's columns by role. The symbol is "" where the headings name none."""

    symbols: dict[str, dict[str, int]]
    # The column that names each row's symbol, in a long table.
    symbol_column: int | None = None
    # How many cells a full row has.
    width: int = 0
    # Whether the roles come from the columns' order alone, so that the values must bear them out.
    by_position: bool = False


class Features(NamedTuple):
    """Columns that are series of their own, even under a heading such as volume or return."""

    named: Collection[str] = ()
    # Whether every column of numbers is one, in a table without a close.
    every: bool = False


NO_FEATURES = Features()


def find_layout(header: Header, body: Cells, file_format: FileFormat, features: Features) -> Layout:
    mapped = {
        str(role): find_column(header.rows, name, role, body)
        for role, name in file_format.columns.items()
        if role != "date"
    }
    row = _heading_row(header)
    if row is None:
        return _by_position(header, body, mapped)
    headings, width = list(header.rows[row]), header.widths[row]
    if _lacks_date_heading(header, body, row):
        headings, width = ["", *headings[:-1]], width + 1
    headings[header.date_column] = ""
    found = _meanings_by_column(headings, mapped)
    symbol_column = _best(found).get("symbol", _unheaded_names(header, headings, body))
    symbols = (
        (None if _has_close(mapped) else _under_two_rows(header, row))
        or _with_features(header, headings, body, found, features)
        or _one_symbol(headings, found)
        or _in_joined_headings(headings, body)
    )
    if any(fields.get("close") == symbol_column for fields in (symbols or {}).values()):
        symbol_column = None
    if not symbols:
        if symbol_column is not None and _is_series(headings, body, symbol_column, mapped):
            symbol_column = None
        symbols = _closes_only(header, headings, body, found, symbol_column)
    if len(symbols) > 1:
        _check_one_date_column(header, body)
        if symbol_column is not None and len(body.columns[symbol_column].unique()) > 1:
            raise _no_close(headings, body)
        symbol_column = None
    return Layout(symbols, symbol_column, width)


def _heading_row(header: Header) -> int | None:
    """Return the row that names the most fields or, if none names a close, the most columns."""

    def score(number: int) -> tuple[int, int, bool]:
        row = header.rows[number]
        others = [cell for n, cell in enumerate(row) if cell and n != header.date_column]
        roles = [found.role for found in meanings(others) if found and found.role in _FIELDS]
        date = meaning(row[header.date_column])
        names = len({cell for cell in others if cell.strip("-:=")})
        return len(roles) * _has_close(roles), names, date is not None and date.role == "date"

    best = max(range(len(header.rows)), key=score, default=None)
    return best if best is not None and score(best)[1] else None


def _lacks_date_heading(header: Header, body: Cells, row: int) -> bool:
    """Whether the headings start over the second column, as R writes them."""
    first = header.rows[row][0]
    found = meaning(first) or (split_heading(first) or (None, None))[1]
    is_short = header.date_column == 0 and header.widths[row] == body.widths[0] - 1
    return bool(is_short and found and found.role in _FIELDS)


def _unheaded_names(header: Header, headings: list[str], body: Cells) -> int | None:
    """Return a column of text without a heading beside the dates: a level of a pandas index."""
    n = 1 - header.date_column
    is_names = n >= 0 and not headings[n] and not _holds_dates_or_times(header, n)
    return n if is_names and not has_numbers(body.columns[n]) else None


def _meanings_by_column(headings: list[str], mapped: dict[str, int]) -> dict[int, Meaning]:
    found = {n: m for n, m in enumerate(meanings(headings)) if m and m.role not in mapped}
    return found | {column: Meaning(role, -1) for role, column in mapped.items()}


def _best(found: dict[int, Meaning]) -> dict[str, int]:
    """Return each role's column: the best ranked, and of those the first."""
    ranked = sorted(found, key=lambda column: (found[column].rank, column), reverse=True)
    return {found[column].role: column for column in ranked}


def _fields(found: dict[int, Meaning]) -> dict[str, int]:
    return {role: column for role, column in _best(found).items() if role in _FIELDS}


def _has_close(roles: Iterable[str]) -> bool:
    return not {"close", "adj_close"}.isdisjoint(roles)


def _has_rival_closes(found: dict[int, Meaning]) -> bool:
    best = _best(found)
    column = best.get("close", best.get("adj_close"))
    return column is not None and list(found.values()).count(found[column]) > 1


def _is_ticker(heading: str) -> bool:
    """Whether a heading may be a ticker, whatever it also means: LOW, OPEN, NAV and DIV are."""
    return heading != "LAST" and re.fullmatch("[A-Z]{1,4}", heading) is not None


def _is_symbol_label(heading: str) -> bool:
    found = meaning(heading)
    return found is not None and found.role == "symbol" and not _is_ticker(heading)


def _grouped(columns: dict[int, tuple[str, Meaning]]) -> dict[str, dict[str, int]] | None:
    """Gather labelled columns by symbol; None unless each symbol has exactly one close."""
    found: dict[str, dict[int, Meaning]] = {}
    for column, (symbol, what) in columns.items():
        found.setdefault(symbol, {})[column] = what
    if any(_has_rival_closes(group) or not _has_close(_best(group)) for group in found.values()):
        return None
    return {symbol: _fields(group) for symbol, group in found.items()}


def _under_two_rows(header: Header, field_row: int) -> dict[str, dict[str, int]] | None:
    """Read a row of fields with a row of symbols above or below it, as yfinance writes them."""

    def spread(row: list[str]) -> list[str]:
        # A merged cell has its text in its first column only.
        cells = ["" if n == header.date_column else cell for n, cell in enumerate(row)]
        for n in range(1, len(cells)):
            cells[n] = cells[n] or cells[n - 1]
        return cells

    def names_symbols(number: int) -> bool:
        return _is_symbol_label(header.rows[number][header.date_column])

    others = [n for n in range(len(header.rows)) if n != field_row]
    others.sort(key=lambda n: (not names_symbols(n), abs(n - field_row)))
    fields = meanings(spread(header.rows[field_row])) if others else []
    for number in others:
        symbols = spread(header.rows[number])
        # pandas writes the rows' own names, Price and Ticker, over its first index column.
        corner = symbols[0] if _is_symbol_label(symbols[0]) else ""
        columns = {
            n: (symbols[n], found)
            for n, found in enumerate(fields)
            if found and found.role in _FIELDS and n != header.date_column and symbols[n] != corner
            if symbols[n] and (header.rows[number][n] or header.rows[field_row][n])
        }
        grouped = _grouped(columns)
        # A row that gives every column one name is a symbol only if it is labelled as one.
        if grouped and (len(grouped) > 1 or names_symbols(number)):
            return grouped
    return None


def _with_features(
    header: Header, headings: list[str], body: Cells, found: dict[int, Meaning], features: Features
) -> dict[str, dict[str, int]] | None:
    """Read a table with features. Only a DataFrame may hold them beside one symbol's bars."""
    if not features.every and set(headings).isdisjoint(features.named):
        return None
    numeric = [
        n
        for n, heading in enumerate(headings)
        if heading and has_numbers(body.columns[n]) and not _holds_dates_or_times(header, n)
    ]
    named = [n for n in numeric if headings[n] in features.named]
    others = {n: what for n, what in found.items() if n not in named}
    is_long = any(what.role == "symbol" and n not in numeric for n, what in found.items())
    if is_long or len({headings[n] for n in numeric}) < len(numeric):
        return None
    if bars := _one_symbol(headings, others):
        return bars | {headings[n]: {"close": n} for n in named if body.headings}
    if not named and _in_joined_headings(headings, body):
        return None
    plain = [n for n in numeric if features.every or n not in others or _is_ticker(headings[n])]
    return {headings[n]: {"close": n} for n in plain}


def _one_symbol(headings: list[str], found: dict[int, Meaning]) -> dict[str, dict[str, int]] | None:
    fields = _fields(found)
    if not _has_close(fields) or _has_rival_closes(found):
        return None
    close = fields.get("close", fields.get("adj_close", 0))
    if _is_ticker(headings[close]) and found[close].rank >= 0 and "high" not in fields:
        known = [n for n in found if found[n].role in ("close", "adj_close", "volume", "other")]
        if any(_is_ticker(heading) for n, heading in enumerate(headings) if n not in known):
            return None
    return {"": fields}


def _in_joined_headings(headings: list[str], body: Cells) -> dict[str, dict[str, int]] | None:
    """Read headings that join a symbol and a field, such as AAPL.Close."""
    named = [n for n, heading in enumerate(headings) if heading]
    joined = {n: parts for n in named if (parts := split_heading(headings[n]))}
    joined = {n: parts for n, parts in joined.items() if parts[1].role in _FIELDS}
    plain = [n for n in named if n not in joined and not meaning(headings[n])]
    # Beside "Gold price", a plain "SPX" is one more symbol; beside whole bars it is an indicator.
    only_closes = all(found.role == "close" for _, found in joined.values())
    if not joined or (only_closes and any(has_numbers(body.columns[n]) for n in plain)):
        return None
    return _grouped(joined)


def _is_series(headings: list[str], body: Cells, column: int, mapped: dict[str, int]) -> bool:
    """Whether a column headed like the symbols' holds the prices of a ticker such as CODE."""
    may_be_ticker = _is_ticker(headings[column]) and "symbol" not in mapped
    return may_be_ticker and has_numbers(body.columns[column])


def _closes_only(
    header: Header,
    headings: list[str],
    body: Cells,
    found: dict[int, Meaning],
    symbol_column: int | None,
) -> dict[str, dict[str, int]]:
    """Read a table in which each column is one symbol's closes."""
    fields = _fields(found)
    series = [
        n
        for n, heading in enumerate(headings)
        if n not in (header.date_column, symbol_column)
        if n not in found or _is_ticker(heading) or found[n].role in ("open", "high", "low")
        # Before the dates, pandas writes its row numbers under no heading or under "index".
        if n > header.date_column or heading not in ("", "index")
        if heading or body.columns[n].null_count < len(body)
        if has_numbers(body.columns[n]) and not _holds_dates_or_times(header, n)
    ]
    plain = [n for n in series if n not in found or _is_ticker(headings[n])]
    if not plain or {"high", "low"} <= set(fields) or _has_rival_closes(found):
        raise _no_close(headings, body)
    if len(series) == 1:
        events = {role: n for role, n in fields.items() if role in _EVENTS and n not in series}
        return {headings[series[0]]: {"close": series[0], **events}}
    symbols: dict[str, dict[str, int]] = {}
    for n in series:
        if not headings[n] or headings[n] in symbols:
            raise body.error(
                f"column {n + 1} has {'a repeated' if headings[n] else 'no'} heading. Give each "
                "column of prices its own symbol, and quote numbers that contain the separator."
            )
        symbols[headings[n]] = {"close": n}
    return symbols


def _by_position(header: Header, body: Cells, mapped: dict[str, int]) -> Layout:
    """Read a table without headings: a close alone, or open, high, low, close and volume."""
    width = int(body.widths[0])
    symbol_column = mapped.pop("symbol", None)
    if _has_close(mapped):
        return Layout({"": mapped}, symbol_column, width)
    filled = [n for n in range(width) if body.columns[n].null_count < len(body)]
    others = [n for n in filled if not _holds_dates_or_times(header, n) and n != header.date_column]
    names = [n for n in others if not has_numbers(body.columns[n])]
    if symbol_column is None and names:
        symbol_column = names[0]
    numbers = [n for n in others if n > header.date_column and n not in (*names, symbol_column)]
    if len(numbers) == 1:
        return Layout({"": {"close": numbers[0]}}, symbol_column, width)
    # Of exactly six, the fifth may be a volume or an adjusted close.
    if len(numbers) < 4 or len(numbers) == 6 or mapped:
        raise body.error(
            f"it has {len(numbers)} columns of numbers and no headings. Add a row of headings, or "
            "number the columns in data.format.columns, as in data.format.columns.close=5."
        )
    fields = dict(zip(("open", "high", "low", "close", "volume"), numbers, strict=False))
    return Layout({"": fields}, symbol_column, width, by_position=True)


def _holds_dates_or_times(header: Header, column: int) -> bool:
    first = next((row[column] for row in header.first_rows if row[column]), "")
    return is_date(first) or re.fullmatch(r"\d\d?:\d\d(:\d\d)?", first) is not None


def _check_one_date_column(header: Header, body: Cells) -> None:
    dates = body.columns[header.date_column]
    for n, cell in enumerate(header.first_rows[0]):
        if is_date(cell) and not body.columns[n].equals(dates):
            raise body.error(
                f"columns {header.date_column + 1} and {n + 1} hold different dates. Give all "
                "symbols one column of dates, or each its own file."
            )


def _no_close(headings: list[str], body: Cells) -> Exception:
    if returns := [each for each in headings if re.search(r"(?i)return|^ret$", each)]:
        return body.error(f"the column {shown(returns[0])} holds {RETURNS_ADVICE}")
    listed = ", ".join(shown(heading) for heading in headings[:12] if heading)
    return body.error(f"cannot tell which column is the close among {listed}. {MAP_ADVICE}")
