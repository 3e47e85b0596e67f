"""`trader identify`: rank six ARMA models for one series."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from trader.cli.options import AsJson, Overrides
from trader.core.errors import InputError

if TYPE_CHECKING:
    from models.arma.identification import Identification

LEGEND = (
    "The probabilities assume that one of the six models is true. The first comes from fitting"
    " them, and the classifier's from the autocorrelations alone. A lower Bayesian information"
    " criterion (BIC) is better. Residuals pass if the Ljung-Box test finds no autocorrelation."
)
# By the number of differences already taken.
REMEDIES = ("Try --difference 1, with --log for prices.", "Try --difference 2.", "Check the data.")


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
    header = ["Model", "Probability", "By classifier", "BIC", "Ljung-Box p", "Residuals"]
    answer = _class_name(*result.order)
    if result.needs_differencing:
        answer = "none of these models applies yet"
    elif result.white_noise:
        answer = f"probably white noise; otherwise {answer}"
    print_table(header, rows, f"{subject}: {answer}")
    print_text(LEGEND)
    if result.needs_differencing:
        print_text(
            "The series needs differencing: a unit root cannot be rejected (Dickey-Fuller "
            f"{result.unit_root.statistic:.2f}, not below {result.unit_root.critical_value:.2f}), "
            f"and these models assume none. {REMEDIES[differences]}",
            "yellow",
        )
    if not result.chosen.converged:
        print_text("The chosen model's fit did not converge. Is the series random?", "yellow")
    if not result.chosen.passes:
        print_text(
            "The chosen model leaves autocorrelated residuals. A higher order, a season or a "
            "changing variance may be the cause.",
            "yellow",
        )
