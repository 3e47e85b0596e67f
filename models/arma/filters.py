"""Compiled ARMA recursions.

The mean equation is x(t) = intercept + sum of ar(i) x(t-i) + sum of ma(j) e(t-j) + e(t).
Loops run over slices from 0, which is what lets the compiler vectorise them.
"""

import numpy as np

from models.compiled import kernel
from models.forecaster import Floats

# Sums may be reordered and multiplications fused, but NaN and infinity keep their meaning.
VECTORISED = {"reassoc", "contract"}
# In a recursion the written order of operations is the fast one, so it is kept.
FUSED = {"contract"}
LAGS_IN_REGISTERS = 5


@kernel(fastmath=VECTORISED)
def dot(left: Floats, right: Floats) -> float:
    """The inner product over the length of `left`."""
    result = 0.0
    for position in range(len(left)):
        result += left[position] * right[position]
    return result


@kernel(fastmath=VECTORISED)
def total(values: Floats) -> float:
    result = 0.0
    for position in range(len(values)):
        result += values[position]
    return result


@kernel()
def copy_into(target: Floats, source: Floats) -> None:
    """Copy `source` to the start of `target`. Assigning to a slice takes seconds to compile."""
    for position in range(len(source)):
        target[position] = source[position]


@kernel(fastmath=FUSED)
def add_scaled(target: Floats, source: Floats, weight: float) -> None:
    """Add weight x `source` to `target`, over the length of `target`."""
    for position in range(len(target)):
        target[position] += weight * source[position]


@kernel(fastmath=FUSED)
def invert_moving_average(values: Floats, ma: Floats, start: int) -> None:
    """Set values[t] -= sum of ma(j) values[t-j] in place, for t rising from `start`."""
    order = len(ma)
    if order == 0:
        return
    weights, past = np.zeros(LAGS_IN_REGISTERS), np.zeros(LAGS_IN_REGISTERS)
    for lag in range(min(order, LAGS_IN_REGISTERS)):
        weights[lag] = -ma[lag]
        past[lag] = values[start - 1 - lag] if lag < start else 0.0
    w1, w2, w3, w4, w5 = weights[0], weights[1], weights[2], weights[3], weights[4]
    e1, e2, e3, e4, e5 = past[0], past[1], past[2], past[3], past[4]
    rest = values[start:]
    for day in range(len(rest)):
        value = rest[day]
        if order > LAGS_IN_REGISTERS:
            for lag in range(LAGS_IN_REGISTERS, min(order, start + day)):
                value -= ma[lag] * values[start + day - 1 - lag]
        # Yesterday's term comes last, so a day waits on the one before for a single operation.
        value = value + w5 * e5 + w4 * e4 + w3 * e3 + w2 * e2 + w1 * e1
        rest[day] = value
        e1, e2, e3, e4, e5 = value, e1, e2, e3, e4


@kernel()
def fill_residuals(
    residuals: Floats, series: Floats, intercept: float, ar: Floats, ma: Floats, start: int
) -> None:
    """Continue `residuals` from day `start`, which is at least the AR order, to the end."""
    rest, observed = residuals[start:], series[start:]
    for day in range(len(rest)):
        rest[day] = observed[day] - intercept
    for lag in range(len(ar)):
        add_scaled(rest, series[start - 1 - lag :], -ar[lag])
    invert_moving_average(residuals, ma, start)


@kernel()
def sum_of_logs(values: Floats) -> float:
    """The sum of the logs of values between 1e-18 and 1e18, taking one log for each 16."""
    result = 0.0
    whole = len(values) // 16
    for block in range(whole):
        product = 1.0
        for position in range(16):
            product *= values[np.uint64(16 * block + position)]
        result += np.log(product)
    product = 1.0
    for position in range(16 * whole, len(values)):
        product *= values[position]
    return float(result + np.log(product))
