"""`trader identify`: rank the ARMA classes for one series."""

import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from trader.cli.options import AsJson, Overrides
from trader.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from models.arma.identification import Identification
    from trader.config.file_format import FileFormat
    from trader.data.files.cells import Cells


def identify(
    file: Annotated[Path, Argument(help="A column of numbers, a table of them, or a price file.")],
    column: Annotated[
        str | None, Option(help="The column, by heading or by number from 1, or the symbol.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Take logarithms first.")] = False,
    difference: Annotated[int, Option(min=0, max=2, help="Difference this many times.")] = 0,
    method: Annotated[
        Literal["confirmed", "iteration", "discriminant"],
        Option(help="Rank by the fits, walk down the discriminants' ranking, or take their first."),
    ] = "confirmed",
    seed: Annotated[int, Option(min=0, help="Seeds the discriminants' training.")] = 0,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Rank AR(1), AR(2), MA(1), MA(2), ARMA(1,1) and ARMA(2,2) for a series."""
    import numpy as np

    from models.arma.identification import identify_arma
    from trader.cli.output import print_json
    from trader.config.file_format import format_from_overrides

    series = _read_series(file, column, format_from_overrides(overrides or []))
    if log:
        if (series <= 0).any():
            raise InputError(f"{file} holds {series.min():g}, which has no logarithm. Drop --log.")
        series = np.log(series)
    for _ in range(difference):
        series = series.diff().iloc[1:]
    result = identify_arma(series, method, seed)
    if as_json:
        print_json(
            {
                "series": series.name,
                "length": len(series),
                "order": result.order,
                "method": method,
                "classes": [each._asdict() for each in result.ranking],
                "needs_differencing": result.needs_differencing,
                "unit_root": result.unit_root._asdict(),
                "white_noise": result.white_noise,
            }
        )
    else:
        _print_result(result, f"{series.name}, {len(series):,} values", difference)


def _class_name(p: int, q: int) -> str:
    return f"ARMA({p},{q})" if p and q else f"AR({p})" if p else f"MA({q})"


def _print_result(result: "Identification", subject: str, differences: int) -> None:
    from trader.cli.output import print_table, print_text

    rows = [
        (
            _class_name(each.p, each.q),
            f"{each.probability:.1%}",
            f"{each.discriminant:.1%}",
            f"{each.bic:.1f}",
            f"{each.ljung_box:.3f}",
            "pass" if each.passes else "fail",
        )
        for each in result.ranking
    ]
    header = ["Class", "Probability", "Discriminant", "BIC", "Ljung-Box p", "Residuals"]
    print_table(header, rows, f"{subject}: {_class_name(*result.order)}")
    if result.needs_differencing:
        remedy = f"Try --difference {differences + 1}." if differences < 2 else "Check the data."
        print_text(
            "The series needs differencing: a unit root cannot be rejected (Dickey-Fuller "
            f"{result.unit_root.statistic:.2f}, not below {result.unit_root.critical_value:.2f}), "
            f"and these classes assume none. {remedy}",
            "yellow",
        )
    if not result.chosen.converged:
        print_text("The chosen class's fit did not converge. Is the series random?", "yellow")
    if result.white_noise:
        print_text("White noise is more probable than any of these classes.", "yellow")
    if not result.chosen.passes:
        print_text(
            "The chosen class leaves autocorrelated residuals. A higher order, a season or a "
            "changing variance may be the cause.",
            "yellow",
        )


def _read_series(path: Path, column: str | None, file_format: "FileFormat") -> "pd.Series":
    from trader.data.files.cells import TOP_ROWS
    from trader.data.files.header import is_date
    from trader.data.files.sources import read_cells

    cells = read_cells(path, file_format)
    top = cells.rows(0, TOP_ROWS)
    numeric = [row for row in top if any(map(_is_number, row))]
    if not numeric:
        raise cells.error(f"found no numbers in the first {TOP_ROWS} rows. Give one value a line.")
    usual = numeric[len(numeric) // 2]
    if any(map(is_date, usual)):
        return _dated_series(path, column, file_format)
    # A title may hold a number too, but does not start in the same column as the data.
    first = next(place for place, cell in enumerate(usual) if _is_number(cell))
    start = next(place for place, row in enumerate(top) if _is_number(row[first]))
    above = (top[row] for row in reversed(range(start)) if cells.widths[row] >= cells.widths[start])
    headings = next(filter(any, above), [""] * len(usual))
    return _plain_series(cells.select(slice(start, None)), headings, column, file_format)


def _dated_series(path: Path, column: str | None, file_format: "FileFormat") -> "pd.Series":
    """A symbol's closes, or the column named, oldest first."""
    from trader.data.files import read_price_file

    try:
        bars = read_price_file(path, file_format)
    except InputError:
        if column is None:
            raise
        bars = {}  # The column may settle what the file left open.
    if column is not None and column not in bars:
        roles = file_format.columns | {"close": int(column) if column.isdecimal() else column}
        bars = read_price_file(path, file_format.model_copy(update={"columns": roles}))
    symbols = [column] if column in bars else list(bars)
    if len(symbols) > 1:
        raise InputError(f"{path} holds {', '.join(symbols[:20])}. Pick one with --column.")
    return bars[symbols[0]]["close"].rename(column or symbols[0])


def _plain_series(
    body: "Cells", headings: list[str], column: str | None, file_format: "FileFormat"
) -> "pd.Series":
    """The column named, or else the only column of numbers that does not just count the rows."""
    import numpy as np
    import pandas as pd

    from trader.data.files.cells import TOP_ROWS
    from trader.data.files.numbers import parse_numbers

    filled = [cells.to_pandas().astype(str).str.strip().str.len() > 0 for cells in body.columns]
    body = body.select(np.any(filled, axis=0))
    columns = list(zip(*body.rows(0, TOP_ROWS), strict=True))
    names = {
        place: headings[place] or f"column {place + 1}"
        for place, cells in enumerate(columns)
        if any(map(_is_number, cells))
    }
    if column is not None:
        places = [place for place, name in names.items() if column in (name, str(place + 1))]
    else:
        places = [place for place in names if not _counts(columns[place])]
    if len(places) != 1:
        raise body.error(
            f"its columns of numbers are {list(names.values())[:20]}. Pick one with --column, by "
            "heading or number; or, if commas are decimal marks, --set data.format.decimal=,"
        )
    (place,) = places
    if (body.widths > body.widths[0]).any():
        raise body.error(
            "the row has more cells than the first. Correct it or, if commas are decimal marks, "
            "--set data.format.decimal=,",
            int((body.widths > body.widths[0]).argmax()),
        )
    series = pd.Series(parse_numbers(body, places, file_format.decimal)[place], name=names[place])
    series = series.loc[series.first_valid_index() : series.last_valid_index()]
    if series.hasnans:
        raise body.error("the value is missing. Fill it in or remove it.", series.isna().idxmax())
    return series


def _is_number(text: str) -> bool:
    from trader.data.files.header import is_number

    return is_number(unicodedata.normalize("NFKC", text).lower())


def _counts(cells: tuple[str, ...]) -> bool:
    """Whether these are numbers that rise, or fall, by one a row."""
    import pandas as pd

    steps = pd.to_numeric(pd.Series(cells), errors="coerce").diff().dropna()
    return set(steps) in ({1}, {-1})
