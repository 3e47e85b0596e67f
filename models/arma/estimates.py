"""What the fits of ARMA and of ARMA-GARCH have in common."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Fit, Floats, Term


class Estimate(NamedTuple):
    name: str
    value: float
    # None for an estimate on a bound, or where the likelihood does not curve downwards.
    standard_error: float | None


class UnivariateFit(Fit):
    """A fit of one series, in that series' units."""

    series: str
    rows: int
    order: tuple[int, int]
    loglik: float
    estimates: list[Estimate]

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series({name: value for name, value, _ in self.estimates})

    @property
    def standard_errors(self) -> pd.Series:
        """Asymptotic standard errors; NaN where there is none."""
        return pd.Series({name: error for name, _, error in self.estimates}, dtype=float)

    def vector(self) -> Floats:
        return np.array([estimate.value for estimate in self.estimates])

    def terms(self) -> list[Term]:
        return [Term(self.series, name, value) for name, value, _ in self.estimates]

    def coefficient_table(self) -> pd.DataFrame:
        table = pd.DataFrame(
            {"coefficient": self.coefficients, "standard_error": self.standard_errors}
        )
        return table.assign(t=table.coefficient / table.standard_error).reset_index(names="term")


def lag_names(p: int, q: int) -> list[str]:
    return [f"ar{lag + 1}" for lag in range(p)] + [f"ma{lag + 1}" for lag in range(q)]


def differentiate(function: Callable[[Floats], Floats], point: Floats, steps: Floats) -> Floats:
    """Central differences, one row a coordinate of the point."""
    changes = [function(point + move) - function(point - move) for move in np.diag(steps)]
    return np.array(changes) / (2 * steps[:, None])


def standard_errors(information: Floats, free: Sequence[bool]) -> Floats:
    """From an information matrix, holding all but the `free` estimates fixed."""
    errors, kept = np.full(len(information), np.nan), np.flatnonzero(free)
    information = (information + information.T)[np.ix_(kept, kept)] / 2
    if np.isfinite(information).all():
        curvatures, directions = np.linalg.eigh(information)
        if curvatures[0] > 0:
            errors[kept] = np.sqrt(directions**2 @ (1 / curvatures))
    return errors


def label(names: Sequence[str], values: Floats, errors: Floats) -> list[Estimate]:
    return [
        Estimate(name, float(value), float(error) if np.isfinite(error) else None)
        for name, value, error in zip(names, values, errors, strict=True)
    ]
