"""Numerical derivatives, and the standard errors that follow from them."""

from collections.abc import Callable, Sequence

import numpy as np

from models.forecaster import Floats


def differentiate(function: Callable[[Floats], Floats], point: Floats, steps: Floats) -> Floats:
    """Central differences, one row per coordinate of the point."""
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
