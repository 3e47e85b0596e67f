"""One series as users give it, checked and put in units of its standard deviation."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pydantic import Field

from models.errors import ModelError
from models.forecaster import UNNAMED, Floats
from models.inputs import read_returns

SeriesLike: TypeAlias = pd.DataFrame | pd.Series | Floats | Sequence[float]

MIN_LENGTH, MAX_LENGTH = 30, 1_000_000
LagCount = Annotated[int, Field(ge=0, le=20)]
Order = tuple[LagCount, LagCount]


class Sample(NamedTuple):
    name: str
    values: Floats
    scale: float

    @property
    def scaled(self) -> Floats:
        return self.values / self.scale

    @property
    def rounded(self) -> Floats:
        """The scaled values to 7 places, to search on.

        A change of units moves the last bits, which could send a search to another local maximum.
        """
        return np.round(self.scaled * 2**24) / 2**24

    def in_own_units(self, loglik: float) -> float:
        """The log-likelihood of the values, from that of the scaled values."""
        return float(loglik - len(self.values) * np.log(self.scale))


def check_length(length: int, parameters: int) -> None:
    """Refuse a series too short for a model with this many parameters, or past the limit."""
    needed = max(MIN_LENGTH, 3 * parameters)
    if length < needed:
        raise ModelError(
            f"An ARMA model of up to {parameters} parameters needs at least {needed} values, "
            f"not {length}. Use a longer series or window, or a lower order."
        )
    if length > MAX_LENGTH:
        raise ModelError(
            f"An ARMA model takes at most {MAX_LENGTH:,} values, not {length:,}. "
            "Use the latest part of the series."
        )


def as_table(series: SeriesLike) -> pd.DataFrame:
    """A Series, array, list or one-column table, as a table with one named column."""
    try:
        table = pd.DataFrame(series, dtype=float)
    except (TypeError, ValueError) as error:
        raise ModelError(f"An ARMA model needs a series of numbers: {error}") from error
    if table.shape[1] > 1:
        raise ModelError(f"An ARMA model fits one series, not {table.shape[1]}. Pick a column.")
    name = next(iter(table.columns), 0)
    return table.reindex(columns=[name]).set_axis([UNNAMED if name == 0 else name], axis=1)


def read_sample(series: SeriesLike, parameters: int) -> Sample:
    """Check what `as_table` takes, to be fitted with this many parameters."""
    names, values = read_returns(as_table(series))
    check_length(len(values), parameters)
    return make_sample(names[0], values)


def make_sample(name: str, column: Floats) -> Sample:
    """From finite (rows, 1) values. Refuses a series that is constant, or too large to square."""
    values = as_vector(column)
    size = np.abs(values).max()
    if not np.ptp(values) > 1e-12 * size:
        raise ModelError(f"{name} never changes, so no ARMA model can be fitted. Check the data.")
    if not 1e-100 < size < 1e100:
        raise ModelError(f"{name} reaches {size:.3g} in size, which cannot be squared. Rescale it.")
    return Sample(name, values, float(values.std()))


def as_vector(returns: Floats) -> Floats:
    """A fresh flat copy of one series, which is what a kernel takes."""
    return np.array(returns, dtype=float).reshape(len(returns))
