"""Compiled log densities of the errors, each of mean 0 and variance 1, with their derivatives.

Each function returns the sum over days of log f(residual / sqrt(variance)). It writes that sum's
derivative by each residual to `by_residual`, and by its own parameters to `gradient`.
"""

import math

import numpy as np

from models.arma.filters import VECTORISED, sum_of_logs
from models.compiled import kernel
from models.forecaster import Floats


@kernel()
def digamma(value: float) -> float:
    """The derivative of log gamma, to 1e-12, for a positive value."""
    shift = 0.0
    while value < 10.0:
        shift -= 1.0 / value
        value += 1.0
    square = 1.0 / (value * value)
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return shift + math.log(value) - 0.5 / value - series


@kernel(fastmath=VECTORISED)
def normal(residuals: Floats, precisions: Floats, by_residual: Floats) -> float:
    squares = 0.0
    for day in range(len(residuals)):
        weighted = residuals[day] * precisions[day]
        by_residual[day] = -weighted
        squares += weighted * residuals[day]
    return -0.5 * (squares + len(residuals) * math.log(2 * math.pi))


@kernel(fastmath=VECTORISED)
def student(
    residuals: Floats, precisions: Floats, by_residual: Floats, shape: float, gradient: Floats
) -> float:
    """Student's t with `shape` degrees of freedom."""
    days = len(residuals)
    kernels = np.empty(days)
    reciprocals = 0.0
    for day in range(days):
        weighted = residuals[day] * precisions[day] * (1 / (shape - 2))
        kernels[day] = 1 + weighted * residuals[day]
        reciprocal = 1 / kernels[day]
        by_residual[day] = -(shape + 1) * weighted * reciprocal
        reciprocals += reciprocal
    logs = sum_of_logs(kernels)
    upper, lower = (shape + 1) / 2, shape / 2
    constant = math.lgamma(upper) - math.lgamma(lower) - math.log(math.pi * (shape - 2)) / 2
    constant_by_shape = (digamma(upper) - digamma(lower) - 1 / (shape - 2)) / 2
    gradient[0] = days * constant_by_shape - logs / 2 + upper * (days - reciprocals) / (shape - 2)
    return days * constant - upper * logs


@kernel()
def skewed_ged(
    residuals: Floats,
    precisions: Floats,
    by_residual: Floats,
    skew: float,
    shape: float,
    gradient: Floats,
) -> float:
    """The generalised error density of exponent `shape`, skewed as by Fernandez and Steel.

    With u = centre + spread x z, the log density is a constant less |u / width| ** shape, where u
    is first multiplied by `skew` if negative and divided by it if not.
    """
    one, two, three = 1 / shape, 2 / shape, 3 / shape
    log_width = (math.lgamma(one) - math.lgamma(three)) / 2
    mean_size = math.exp(log_width + math.lgamma(two) - math.lgamma(one))
    centre = mean_size * (skew - 1 / skew)
    spread = math.sqrt(skew * skew + 1 / (skew * skew) - 1 - centre * centre)
    log_skew, days = math.log(skew), len(residuals)

    powers = signed_powers = powers_by_logs = by_centre = 0.0
    by_spread = days / spread
    for day in range(days):
        scale = math.sqrt(precisions[day])
        shifted = centre + spread * scale * residuals[day]
        by_residual[day] = 0.0
        if shifted == 0.0:
            continue
        side = math.copysign(1.0, shifted)
        log_size = math.log(abs(shifted)) - side * log_skew - log_width
        power = math.exp(shape * log_size)
        by_shifted = -shape * power / shifted
        by_residual[day] = by_shifted * spread * scale
        by_centre += by_shifted
        by_spread += by_shifted * scale * residuals[day]
        powers += power
        signed_powers += side * power
        powers_by_logs += power * log_size

    by_centre -= by_spread * centre / spread
    log_width_by_shape = (three * digamma(three) - one * digamma(one)) / (2 * shape)
    log_size_by_shape = log_width_by_shape + (one * digamma(one) - two * digamma(two)) / shape
    gradient[0] = (
        by_centre * mean_size * (skew + 1 / skew)
        + by_spread * (skew * skew - 1 / (skew * skew)) / spread
        + shape * signed_powers
        - days * (skew - 1 / skew) / (skew + 1 / skew)
    ) / skew
    gradient[1] = (
        by_centre * centre * log_size_by_shape
        + (shape * powers - days) * log_width_by_shape
        + days * one * (1 + one * digamma(one))
        - powers_by_logs
    )
    constant = math.log(spread * shape / (skew + 1 / skew)) - log_width - math.lgamma(one)
    return days * constant - powers
