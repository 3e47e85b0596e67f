"""Compiled maps between a lag polynomial's coefficients and its partial autocorrelations."""

import numpy as np

from models.arma.filters import copy_into
from models.compiled import kernel
from models.forecaster import Floats

# A partial autocorrelation this large puts a root on the unit circle, as near as a search can tell.
UNIT_ROOT = 0.9999


@kernel()
def extend_polynomial(coefficients: Floats, order: int, partial: float) -> None:
    """One Durbin-Levinson step in place: from `order` AR coefficients to one more."""
    for low in range((order + 1) // 2):
        high = order - 1 - low
        first, last = coefficients[low], coefficients[high]
        coefficients[low] = first - partial * last
        coefficients[high] = last - partial * first
    coefficients[order] = partial


@kernel()
def from_partials(partials: Floats, sign: float, coefficients: Floats) -> None:
    """Write the AR (sign 1) or MA (sign -1) coefficients with these partial autocorrelations.

    The cube from -1 to 1 maps onto exactly the stationary, or invertible, coefficients.
    """
    for order in range(len(partials)):
        extend_polynomial(coefficients, order, partials[order])
    for lag in range(len(partials)):
        coefficients[lag] *= sign


@kernel()
def pull_back_to_partials(partials: Floats, sign: float, gradient: Floats) -> None:
    """Turn a gradient by the coefficients of `from_partials` into one by the partials, in place."""
    size = len(partials)
    stages = np.empty(size * size)
    for order in range(size):
        gradient[order] *= sign
        stage = stages[order * size :]
        for lag in range(order):
            stage[lag] = stages[(order - 1) * size + lag]
        extend_polynomial(stage, order, partials[order])
    for order in range(size - 1, 0, -1):
        by_partial = gradient[order]
        for lag in range(order):
            by_partial -= gradient[lag] * stages[(order - 1) * size + order - 1 - lag]
        # The step is a symmetric linear map, so it is its own adjoint.
        extend_polynomial(gradient, order, partials[order])
        gradient[order] = by_partial


@kernel()
def has_unit_root(partials: Floats) -> bool:
    found = False
    for partial in partials:
        found |= abs(partial) >= UNIT_ROOT
    return found


@kernel()
def multiply_partials(partials: Floats, factor: Floats, product: Floats) -> None:
    """Write the partials of the polynomial times (1 - factor[0] B - factor[1] B^2 - ...)."""
    size = len(partials) + len(factor)
    given, coefficients = np.empty(len(partials)), np.zeros(size)
    from_partials(partials, 1.0, given)
    copy_into(coefficients, given)
    for shift in range(len(factor)):
        coefficients[shift] += factor[shift]
        for lag in range(len(given)):
            coefficients[shift + 1 + lag] -= factor[shift] * given[lag]
    for order in range(size - 1, -1, -1):
        partial = max(-UNIT_ROOT, min(UNIT_ROOT, coefficients[order]))
        product[order] = partial
        extend_polynomial(coefficients, order, -partial)
        for lag in range(order):
            coefficients[lag] /= 1 - partial * partial
