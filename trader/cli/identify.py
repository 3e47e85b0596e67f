"""`trader identify`: rank the ARMA classes for one series."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from trader.cli.options import AsJson, Overrides
from trader.core.errors import InputError

if TYPE_CHECKING:
    from models.arma.identification import Identification


def identify(
    file: Annotated[Path, Argument(help="A column of numbers, a table of them, or a price file.")],
    column: Annotated[
        str | None, Option(help="The column, by heading or by number from 1, or the symbol.")
    ] = None,
    log: Annotated[bool, Option("--log", help="Take logarithms first.")] = False,
    difference: Annotated[int, Option(min=0, max=2, help="Difference this many times.")] = 0,
    method: Annotated[
        Literal["confirmed", "iteration", "discriminant"],
        Option(
            help="confirmed fits all six models; discriminant classifies the autocorrelations;"
            " iteration takes the first of that ranking whose residuals pass a test."
        ),
    ] = "confirmed",
    seed: Annotated[
        int, Option(min=0, help="Seeds the simulations that train the classifier.")
    ] = 0,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Choose an ARMA order for one series.

    It ranks six autoregressive (AR) and moving-average (MA) models: AR(1), AR(2), MA(1), MA(2),
    ARMA(1,1) and ARMA(2,2).
    """
    import numpy as np

    from models.arma.identification import identify_arma
    from trader.cli.output import print_json
    from trader.config.file_format import format_from_overrides
    from trader.data.files.series import read_series

    series = read_series(file, column, format_from_overrides(overrides or []))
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
