"""A compiled BFGS search for a maximum inside a box.

Each parameter is middle + half-width x sin(angle), and the search moves the angles freely. A
maximum on the edge of the box is then an ordinary smooth maximum, and is reached as quickly as any.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from models.arma.filters import add_scaled, dot
from models.compiled import kernel
from models.forecaster import Floats

# (data, point, gradient to fill) -> value
Objective = Callable[[Any, Floats, Floats], float]

# Columns of a box: one row per parameter. SPREAD is a rough standard error, to size first steps.
LOW, HIGH, SPREAD = 0, 1, 2
LONGEST_STEP = 0.5
LINE_SEARCH_TRIALS = 20
MAX_CALLS = 1000
# The search has converged when two steps in a row gain, and promise, less log-likelihood than this.
TOLERANCE = 1e-7
# At a kink, as the GED has, no step gains. That is a maximum too, if less than this was promised.
KINK_TOLERANCE = 1e-2


@kernel()
def _start(point: Floats, box: Floats) -> tuple[Floats, Floats]:
    """The angles of a point, and a first guess at the inverse curvature by them."""
    size = len(point)
    angles, inverse = np.empty(size), np.zeros(size * size)
    for index in range(size):
        half = (box[index, HIGH] - box[index, LOW]) / 2
        spread = box[index, SPREAD]
        # The slope is zero on the very edge, so a search that began there could never leave.
        reach = 1 - 0.01 * spread / half
        sine = max(-reach, min(reach, (point[index] - box[index, LOW]) / half - 1))
        angles[index] = math.asin(sine)
        squared_slope = half * half * (1 - sine * sine)
        inverse[index * size + index] = spread * spread / (squared_slope + half * spread)
    return angles, inverse


@kernel()
def _place(angles: Floats, box: Floats, point: Floats, slopes: Floats) -> None:
    """Write the point at these angles, and each parameter's derivative by its angle."""
    for index in range(len(angles)):
        half = (box[index, HIGH] - box[index, LOW]) / 2
        point[index] = box[index, LOW] + half * (1 + math.sin(angles[index]))
        slopes[index] = half * math.cos(angles[index])


@kernel()
def _multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    size = len(vector)
    for row in range(size):
        product[row] = dot(vector, matrix[row * size :])


@kernel()
def _learn_curvature(inverse: Floats, move: Floats, before: Floats, after: Floats) -> None:
    """The BFGS update for a move, and the gradients `before` and `after` it."""
    size = len(move)
    change, image = np.empty(size), np.empty(size)
    for index in range(size):
        change[index] = before[index] - after[index]
    curvature = dot(move, change)
    if not curvature > 0:
        return
    _multiply(inverse, change, image)
    weight = (1 + dot(change, image) / curvature) / curvature
    for row in range(size):
        target = inverse[row * size : (row + 1) * size]
        add_scaled(target, move, weight * move[row] - image[row] / curvature)
        add_scaled(target, image, -move[row] / curvature)


@kernel()
def _shorten(length: float, rise: float, gain: float) -> float:
    """After too long a step: the top of the parabola through what is known, within safe limits."""
    share = 0.5 * rise * length / (rise * length - gain)
    return length * (min(share, 0.5) if share > 0.1 else 0.1)


# Inlining binds `objective` when the caller is compiled, so that the caller can be cached.
@kernel(inline="always")
def maximise(objective: Objective, data: Any, point: Floats, box: Floats) -> tuple[float, bool]:
    """Move `point` to a local maximum. Return the value there, and whether the search converged."""
    size = len(point)
    angles, inverse = _start(point, box)
    trial, slopes, move = np.empty(size), np.empty(size), np.empty(size)
    gradient, trial_gradient, direction = np.zeros(size), np.empty(size), np.zeros(size)
    value, rise, length = -np.inf, 0.0, 1.0
    trials = calm_steps = 0
    overshot = converged = False
    for _ in range(MAX_CALLS):
        for index in range(size):
            move[index] = length * direction[index]
            trial[index] = angles[index] + move[index]
        _place(trial, box, point, slopes)
        trial_value = objective(data, point, trial_gradient)
        for index in range(size):
            trial_gradient[index] *= slopes[index]
        trials += 1
        gain = trial_value - value
        if not gain >= 1e-4 * length * rise:
            if trials > LINE_SEARCH_TRIALS:
                # At the very top the slopes are rounding noise, and promise nothing.
                level = value > -np.inf and dot(gradient, gradient) < TOLERANCE
                converged = level or 0 < rise < KINK_TOLERANCE
                break
            length, overshot = _shorten(length, rise, gain), True
        elif not overshot and trials < 6 and dot(trial_gradient, direction) > 0.9 * rise:
            length *= 4
        else:
            _learn_curvature(inverse, move, gradient, trial_gradient)
            value, angles, trial = trial_value, trial, angles
            gradient, trial_gradient = trial_gradient, gradient
            _multiply(inverse, gradient, direction)
            rise = dot(gradient, direction)
            calm_steps = calm_steps + 1 if rise < TOLERANCE and gain < TOLERANCE else 0
            if calm_steps == 2:
                converged = True
                break
            length = min(1.0, LONGEST_STEP / math.sqrt(dot(direction, direction)))
            trials, overshot = 0, False
    _place(angles, box, point, slopes)
    return value, converged
