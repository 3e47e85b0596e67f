"""The inverse Cholesky factor of a small matrix, in 4 x 4 tiles that stay in registers.

With A = L L', the inverse of L gives all that a score needs: solutions, the determinant, and the
trace of A's inverse (the sum of its squares). One elimination of [A | I] yields L' to the right of
the diagonal and the inverse of L to the left, so both share A's storage.
"""

import math
from typing import Any

from models.forecaster import Floats
from models.subset.simd import LANES, at, inlined, inner, load, splat, store, total


@inlined
def pad_with_identity(matrix: Floats, count: int) -> int:
    """Write the rows that round `count` rows up to whole tiles; return the rounded size."""
    size = (count + LANES - 1) & -LANES
    for row in range(count, size):
        store(matrix, row * size + size - LANES, splat(0.0))
        matrix[row * size + row] = 1.0
    return size


@inlined
def _eliminated_tile(matrix: Floats, size: int, top: int, column: int) -> tuple[Any, Any, Any, Any]:
    """The four rows of the tile at (top, column), less their share of all finished rows."""
    first = column
    a = b = c = d = e = f = g = h = splat(0.0)
    if column >= top:
        first = 0
        tile = at(matrix, top * size + column)
        a, b, c, d = load(tile, 0), load(tile, size), load(tile, 2 * size), load(tile, 3 * size)
    for row in range(first, top, 2):  # Two sets of sums, so that neither waits for the other.
        one, two = at(matrix, row * size), at(matrix, row * size + size)
        x, y = load(one, column), load(two, column)
        a, e = a - one[top] * x, e + two[top] * y
        b, f = b - one[top + 1] * x, f + two[top + 1] * y
        c, g = c - one[top + 2] * x, g + two[top + 2] * y
        d, h = d - one[top + 3] * x, h + two[top + 3] * y
    return a - e, b - f, c - g, d - h


@inlined
def _invert_diagonal_tile(matrix: Floats, size: int, top: int, tolerance: float) -> float:
    """Replace a diagonal tile by its inverse factor; return its determinant, or NaN."""
    r0 = at(matrix, top * size + top)
    r1, r2, r3 = at(r0, size), at(r0, 2 * size), at(r0, 3 * size)
    floors = tolerance * r0[0], tolerance * r1[1], tolerance * r2[2], tolerance * r3[3]
    a, b, c, d = _eliminated_tile(matrix, size, top, top)
    store(r0, 0, a)
    store(r1, 0, b)
    store(r2, 0, c)
    store(r3, 0, d)

    # L D L' first, which keeps the slow square roots out of the chain of dependent steps.
    d0 = r0[0]
    v0 = 1 / d0
    l10, l20, l30 = r0[1] * v0, r0[2] * v0, r0[3] * v0
    d1, u12, u13 = r1[1] - l10 * r0[1], r1[2] - l10 * r0[2], r1[3] - l10 * r0[3]
    v1 = 1 / d1
    l21, l31 = u12 * v1, u13 * v1
    d2, u23 = r2[2] - l20 * r0[2] - l21 * u12, r2[3] - l20 * r0[3] - l21 * u13
    v2 = 1 / d2
    l32 = u23 * v2
    d3 = r3[3] - l30 * r0[3] - l31 * u13 - l32 * u23
    if not (d0 > floors[0] and d1 > floors[1] and d2 > floors[2] and d3 > floors[3]):
        return math.nan

    s0, s1, s2, s3 = math.sqrt(v0), math.sqrt(v1), math.sqrt(v2), math.sqrt(1 / d3)
    i20, i31 = l21 * l10 - l20, l32 * l21 - l31
    r0[0], r0[1], r0[2], r0[3] = s0, 0.0, 0.0, 0.0
    r1[0], r1[1], r1[2], r1[3] = -s1 * l10, s1, 0.0, 0.0
    r2[0], r2[1], r2[2], r2[3] = s2 * i20, -s2 * l21, s2, 0.0
    r3[0], r3[1], r3[2], r3[3] = s3 * (l31 * l10 - l30 - l32 * i20), s3 * i31, -s3 * l32, s3
    return float(d0 * d1 * d2 * d3)


@inner
def invert_factor(matrix: Floats, size: int, tolerance: float) -> float:
    """Read A from the upper triangle, and leave the inverse of L in the lower tiles.

    Returns log|A|, or NaN if a pivot is at most `tolerance` times its diagonal entry.
    """
    log_determinant, product = 0.0, 1.0
    for top in range(0, size, LANES):
        product *= _invert_diagonal_tile(matrix, size, top, tolerance)
        if not 1e-100 < product < 1e100:
            if not product > 0.0:
                return math.nan
            log_determinant, product = log_determinant + math.log(product), 1.0
        r0 = at(matrix, top * size)
        r1, r2, r3 = at(r0, size), at(r0, 2 * size), at(r0, 3 * size)
        for column in range(0, size, LANES):
            if column != top:
                a, b, c, d = _eliminated_tile(matrix, size, top, column)
                d = r3[top] * a + r3[top + 1] * b + r3[top + 2] * c + r3[top + 3] * d
                c = r2[top] * a + r2[top + 1] * b + r2[top + 2] * c
                b = r1[top] * a + r1[top + 1] * b
                store(r0, column, r0[top] * a)
                store(r1, column, b)
                store(r2, column, c)
                store(r3, column, d)
    return log_determinant + math.log(product)


@inner
def solve(factor: Floats, count: int, right_side: Floats, solution: Floats) -> float:
    """Solve A x = b from `invert_factor`'s result; return the trace of A's inverse."""
    size = (count + LANES - 1) & -LANES
    store(right_side, count, splat(0.0))
    for row in range(count, size):
        factor[row * size + row] = 0.0  # The padding must not count in the trace.
    squares = splat(0.0)
    for top in range(0, size, LANES):
        r0 = at(factor, top * size)
        r1, r2, r3 = at(r0, size), at(r0, 2 * size), at(r0, 3 * size)
        z0 = z1 = z2 = z3 = splat(0.0)
        for column in range(0, top + 1, LANES):
            a, b, c, d = load(r0, column), load(r1, column), load(r2, column), load(r3, column)
            x = load(right_side, column)
            z0, z1, z2, z3 = z0 + a * x, z1 + b * x, z2 + c * x, z3 + d * x
            squares += a * a + b * b + c * c + d * d
        w0, w1, w2, w3 = total(z0), total(z1), total(z2), total(z3)
        store(solution, top, splat(0.0))
        for column in range(0, top + 1, LANES):
            a, b, c, d = load(r0, column), load(r1, column), load(r2, column), load(r3, column)
            store(solution, column, load(solution, column) + w0 * a + w1 * b + w2 * c + w3 * d)
    return float(total(squares))
