"""From a window's returns to checked, scaled cross-products."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelError
from models.forecaster import Floats
from models.lags import lag_matrix

# A series duplicates others if they leave less than this share of its variance.
DUPLICATE = 1e-10
# Beyond these sizes, products of several squared values overflow or vanish.
SMALLEST, LARGEST = 1e-15, 1e15
# A predictor is a level, such as a yield, if its own AR(1) explains this share of its mean square.
LEVEL = 0.5


class Window(NamedTuple):
    """The regression that one window poses."""

    values: Floats  # (n + lags, series), in the user's units
    scales: Floats  # what each series was divided by
    lags: int
    responses: list[int]  # the series that have an equation
    unusable: list[int]  # predictors that are constant, or copy another predictor
    levels: dict[int, tuple[float, float]]  # by predictor that is one: its AR(1) constant and slope
    centres: Floats  # what was subtracted from each series first
    weights: Floats | None = None  # of the n rows' squared errors

    def cross_products(self) -> Floats:
        """[X Y]'[X Y] of the scaled data."""
        regressors, current = lag_matrix((self.values - self.centres) / self.scales, self.lags)
        both = np.concatenate((regressors, current[:, self.responses]), axis=1)
        if self.weights is not None:
            both *= np.sqrt(self.weights)[:, np.newaxis]
        return both.T @ both

    def units(self) -> Floats:
        """(p, K) factors that turn coefficients of the scaled data into the user's units."""
        return units(self.scales, self.responses, self.lags)

    def uncentred(self, coefficients: Floats) -> Floats:
        """Scaled (..., p, K) coefficients, with the centring moved into their constants."""
        if not self.centres.any():
            return coefficients
        shifted = coefficients.copy()
        shifted[..., 0] -= coefficients[..., 1:] @ np.tile(self.centres / self.scales, self.lags)
        return shifted

    def with_centred_levels(self) -> "Window":
        """Uncentred, a level could enter an equation only together with the constant."""
        centres, levels = self.centres.copy(), list(self.levels)
        centres[levels] = self.values[:, levels].mean(axis=0)
        return self._replace(centres=centres)

    def system(self, coefficients: Floats) -> Floats:
        """Scaled (..., p, K) coefficients in the user's units, with zeros for the predictors."""
        system = np.zeros((*coefficients.shape[:-2], len(self.scales), coefficients.shape[-1]))
        system[..., self.responses, :] = self.uncentred(coefficients) * self.units()
        return system

    def residuals(self, system: Floats) -> Floats:
        """What a system in the user's units leaves of the fitted rows, as (n, series)."""
        regressors, current = lag_matrix(self.values, self.lags)
        return current - regressors @ system.T


def units(scales: Floats, responses: list[int], lags: int) -> Floats:
    """(p, K) factors from coefficients of the series divided by `scales` to those of the series."""
    factors: Floats = scales[responses, np.newaxis] / np.append(1.0, [scales] * lags)
    return factors


def read_window(
    values: Floats, names: list[str], lags: int, responses: list[int], standardize: bool
) -> Window:
    """Check the values of a window, or raise ModelError naming the series at fault."""
    fitted = values[lags:]
    peaks = np.abs(values).max(axis=0)
    constant = np.ptp(fitted, axis=0) <= 1e-12 * peaks
    if constant[responses].any():
        raise ModelError(
            f"{names[responses[constant[responses].argmax()]]} is constant over the window, so it "
            "cannot be modelled. Remove it, or use a longer window."
        )
    peaks[peaks == 0] = 1.0
    extreme = (peaks < SMALLEST) | (peaks > LARGEST)
    if extreme.any() and not standardize:
        raise ModelError(
            f"{names[extreme.argmax()]} has values of size {peaks[extreme.argmax()]:.0e}. "
            f"Rescale it to between {SMALLEST:.0e} and {LARGEST:.0e}, or set standardize = true."
        )
    relative = values / peaks  # Squares of these cannot overflow.
    unusable = constant | _duplicate_predictors(relative[lags:], constant, names, responses)
    spreads = np.where(constant, 1.0, relative.std(axis=0))
    scales = spreads * peaks if standardize else np.ones(len(names))
    predictors = [place for place in range(len(names)) if place not in responses]
    left_out = [place for place in predictors if unusable[place]]
    levels = {
        place: level
        for place in predictors
        if place not in left_out and (level := _level(values[:, [place]], scales[place]))
    }
    return Window(values, scales, lags, responses, left_out, levels, np.zeros(len(names)))


def _level(column: Floats, scale: float) -> tuple[float, float] | None:
    """The AR(1) constant and slope of a (rows, 1) predictor, or None unless it is a level."""
    regressors, current = lag_matrix(column / scale, 1)
    path = np.linalg.lstsq(regressors, current)[0]
    is_level = np.square(regressors @ path).sum() > LEVEL * np.square(current).sum()
    return (path[0].item() * scale, path[1].item()) if is_level else None


def _duplicate_predictors(
    fitted: Floats, constant: NDArray[np.bool_], names: list[str], responses: list[int]
) -> NDArray[np.bool_]:
    """Which predictors copy an earlier predictor. Any other duplicate is a ModelError."""
    centred = fitted - fitted.mean(axis=0)
    centred /= np.where(constant, np.inf, np.linalg.norm(centred, axis=0))
    correlation = centred.T @ centred
    copies = np.zeros(len(names), bool)
    # Without a zero eigenvalue, nothing duplicates anything.
    if np.linalg.eigvalsh(correlation)[0] >= DUPLICATE:
        return copies
    for first, second in np.argwhere(correlation**2 > 1 - DUPLICATE):
        if first < second and (first in responses or second in responses):
            raise ModelError(
                f"{names[second]} duplicates {names[first]} over the window. Remove one of them."
            )
        copies[second] |= first < second
    variances, mixes = np.linalg.eigh(correlation[responses][:, responses])
    if variances[0] < DUPLICATE:
        involved = [names[responses[place]] for place in np.flatnonzero(abs(mixes[:, 0]) > 1e-4)]
        raise ModelError(
            f"{involved[-1]} duplicates a combination of {', '.join(involved[:-1])} over the "
            "window. Remove one of them."
        )
    return copies
