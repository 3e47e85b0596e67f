"""Two-step FGLS and the criterion of one mask, from the window's cross-products alone.

Equation numbers are those of Howe and Bozdogan (2010). A mask is flat here: term `e * K + k` is
regressor k in equation e. No Kronecker product is built, and the cost does not depend on n.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.compiled import kernel
from models.forecaster import Floats
from models.subset.cholesky import invert_factor, pad_with_identity, solve
from models.subset.criteria import Criterion
from models.subset.prior import SearchCharges
from models.subset.simd import (
    LANES,
    aligned,
    at,
    borrow,
    gather,
    inlined,
    inner,
    load,
    padded,
    splat,
    store,
    total,
)

Bits = NDArray[np.uint8]
Integers = NDArray[np.int64]

# A regressor is collinear with others if they leave less than this share of its sum of squares.
COLLINEAR = 1e-10
# The paper smooths a covariance whose condition number reaches this.
ILL_CONDITIONED = 1e10
# Residual variance below this share of a series' mean square is rounding error.
EXACT_FIT = 1e-12
# A mask is infeasible if its terms times the possible terms exceed this: a tableau's cells.
MOST_CELLS = 25_000_000


class Scorer(NamedTuple):
    """One window's problem, then scratch space that describes the mask scored last."""

    rows: int
    equations: int
    regressors: int
    regressor_limit: int
    has_complexity: bool
    largest: int  # the most coefficients that there is room for
    size_charges: Floats  # by number of coefficients
    groups: int  # this and the next three are the `SearchCharges`
    group_of: Integers
    group_starts: Integers
    search_charges: Floats
    stride: int  # the padded row length of `cross` and `residual_cross`
    cross: Floats  # [X Y]'[X Y]
    side: int  # the padded row length of the three p x p matrices
    first_covariance: Floats  # of the OLS residuals
    covariance: Floats  # of the FGLS residuals
    precision: Floats  # the inverse of the covariance computed last
    starts: Integers  # where each equation's terms begin in the lists below
    kept: Integers  # each term's regressor
    coefficients: Floats
    right_side: Floats
    weights: Floats  # of the normal matrix's current row; 0 over the padding
    factor: Floats  # the GLS normal matrix, then its inverse factor
    small_factor: Floats  # the same for a covariance
    residual_cross: Floats  # one equation's residuals times [X Y]
    used: Bits  # by regressor
    places: Integers  # by group, the mask's place in `search_charges`


def make_scorer(cross: Floats, criterion: Criterion, charges: SearchCharges) -> Scorer:
    """Allocate a scorer for the square matrix [X Y]'[X Y]. It serves one thread."""
    equations = criterion.equations
    regressors = len(cross) - equations
    terms, stride, side = equations * regressors, padded(len(cross)), padded(equations)
    largest = min(terms, MOST_CELLS // terms)
    size_charges = criterion.size_charges(terms)
    size_charges[largest + 1 :] = np.inf
    scorer = Scorer(
        rows=criterion.rows,
        equations=equations,
        regressors=regressors,
        regressor_limit=criterion.regressor_limit,
        has_complexity=criterion.has_complexity,
        largest=largest,
        size_charges=size_charges,
        groups=len(charges.starts),
        group_of=charges.group_of,
        group_starts=charges.starts,
        search_charges=charges.table,
        stride=stride,
        cross=aligned(len(cross) * stride),
        side=side,
        first_covariance=np.zeros(side * side),
        covariance=np.zeros(side * side),
        precision=np.zeros(side * side),
        starts=np.zeros(equations + 1, np.int64),
        kept=np.zeros(terms + LANES, np.int64),
        coefficients=np.zeros(terms + LANES),
        right_side=np.zeros(terms + LANES),
        weights=np.zeros(terms + LANES),
        factor=aligned(padded(largest) ** 2, np.empty),
        small_factor=aligned(side * side),
        residual_cross=aligned(stride),
        used=np.zeros(regressors, np.uint8),
        places=np.zeros_like(charges.starts),
    )
    replace_cross_products(scorer, cross)
    return scorer


def replace_cross_products(scorer: Scorer, cross: Floats) -> None:
    """Turn a scorer to another window of the same shape."""
    scorer.cross.reshape(-1, scorer.stride)[:, : len(cross)] = cross


@inlined
def _list_terms(scorer: Scorer, mask: Bits) -> bool:
    """Fill `starts` and `kept`; return whether the criterion allows the mask."""
    count = 0
    for equation in range(scorer.equations):
        row = at(mask, equation * scorer.regressors)
        for regressor in range(scorer.regressors):
            scorer.kept[count] = regressor
            count += row[regressor]
        scorer.starts[equation + 1] = count
    distinct = 0
    if count > scorer.regressor_limit:
        for term in range(count):
            distinct += 1 - scorer.used[scorer.kept[term]]
            scorer.used[scorer.kept[term]] = 1
        for regressor in range(scorer.regressors):
            scorer.used[regressor] = 0
    return bool(distinct <= scorer.regressor_limit and scorer.size_charges[count] < math.inf)


@inlined
def _fill_row(scorer: Scorer, kept: Integers, row: int, size: int) -> None:
    """Write a normal matrix's row from its diagonal tile on: cross-products times `weights`."""
    products, target = at(scorer.cross, kept[row] * scorer.stride), at(scorer.factor, row * size)
    for column in range(row & -LANES, size, LANES):
        store(target, column, load(scorer.weights, column) * gather(products, at(kept, column)))


@inlined
def _least_squares(scorer: Scorer) -> bool:
    """Fit each equation by OLS; return False if one has collinear regressors."""
    for equation in range(scorer.equations):
        start = scorer.starts[equation]
        count, kept = scorer.starts[equation + 1] - start, at(scorer.kept, start)
        if count == 0:
            continue
        size = pad_with_identity(scorer.factor, count)
        response = at(scorer.cross, (scorer.regressors + equation) * scorer.stride)
        for column in range(0, size, LANES):
            store(scorer.weights, column, splat(1.0))
            store(scorer.right_side, column, gather(response, at(kept, column)))
        store(scorer.weights, count, splat(0.0))
        for row in range(count):
            _fill_row(scorer, kept, row, size)
        if math.isnan(invert_factor(scorer.factor, size, COLLINEAR)):
            return False
        solve(scorer.factor, count, scorer.right_side, at(scorer.coefficients, start))
    return True


@inlined
def _generalised_least_squares(scorer: Scorer, count: int) -> tuple[float, float]:
    """Equation 5. Returns the normal matrix's log-determinant and the trace of its inverse."""
    starts, kept = scorer.starts, scorer.kept
    size = pad_with_identity(scorer.factor, count)
    for equation in range(scorer.equations):
        precision = at(scorer.precision, equation * scorer.side)
        for other in range(equation, scorer.equations):  # Each overwrites the last one's spill.
            for column in range(starts[other], starts[other + 1], LANES):
                store(scorer.weights, column, splat(precision[other]))
        store(scorer.weights, count, splat(0.0))
        for row in range(starts[equation], starts[equation + 1]):
            _fill_row(scorer, kept, row, size)
            responses = at(scorer.cross, kept[row] * scorer.stride + scorer.regressors)
            weighted = splat(0.0)
            for other in range(0, scorer.side, LANES):
                weighted += load(precision, other) * load(responses, other)
            scorer.right_side[row] = total(weighted)
    log_determinant = invert_factor(scorer.factor, size, 0.0)
    return log_determinant, solve(scorer.factor, count, scorer.right_side, scorer.coefficients)


@inner
def _invert_covariance(scorer: Scorer, covariance: Floats) -> float:
    """Set `precision`; return the log-determinant, or NaN if it is not positive definite."""
    side, factor = scorer.side, scorer.small_factor
    for place in range(0, side * side, LANES):
        store(factor, place, load(covariance, place))
    for row in range(scorer.equations, side):
        factor[row * side + row] = 1.0
    log_determinant = invert_factor(factor, side, 0.0)
    for row in range(scorer.equations):
        for column in range(0, side, LANES):
            entries = splat(0.0)
            for below in range(max(row, column), scorer.equations):
                entries += factor[below * side + row] * load(factor, below * side + column)
            store(scorer.precision, row * side + column, entries)
    return log_determinant


@inlined
def _mean_square(scorer: Scorer, equation: int) -> float:
    return float(scorer.cross[(scorer.regressors + equation) * (scorer.stride + 1)] / scorer.rows)


@inlined
def _one_norm(scorer: Scorer, matrix: Floats) -> float:
    largest = 0.0
    for row in range(scorer.equations):
        absolute = 0.0
        for column in range(scorer.equations):
            absolute += abs(matrix[row * scorer.side + column])
        largest = absolute if absolute > largest else largest
    return largest


@inlined
def _trace(scorer: Scorer, matrix: Floats) -> float:
    trace = 0.0
    for row in range(scorer.equations):
        trace += matrix[row * (scorer.side + 1)]
    return trace


@inlined
def _smooth_and_invert(scorer: Scorer, covariance: Floats) -> float:
    """Invert the covariance, smoothed by equation 8 if need be; return its log-determinant."""
    equations, diagonal = scorer.equations, scorer.side + 1
    log_determinant = _invert_covariance(scorer, covariance)
    singular = math.isnan(log_determinant)
    for row in range(equations):
        singular |= scorer.precision[row * diagonal] * _mean_square(scorer, row) > 1 / EXACT_FIT
    if singular:  # Equation 8 needs an inverse, so lift the matrix clear of rounding error first.
        for row in range(equations):
            covariance[row * diagonal] += EXACT_FIT * _mean_square(scorer, row)
        log_determinant = _invert_covariance(scorer, covariance)
    # The product of the traces is a cheap bound that clears nearly every matrix.
    inverse_trace = _trace(scorer, scorer.precision)
    if equations * _trace(scorer, covariance) * inverse_trace >= ILL_CONDITIONED and (
        _one_norm(scorer, covariance) * _one_norm(scorer, scorer.precision) >= ILL_CONDITIONED
    ):
        for row in range(equations):
            covariance[row * diagonal] += (equations - 1) / (scorer.rows * inverse_trace)
        log_determinant = _invert_covariance(scorer, covariance)
    return log_determinant


@inner
def _residual_covariance(scorer: Scorer, covariance: Floats) -> float:
    """Equation 7 for the current coefficients. Sets `precision`; returns the log-determinant."""
    starts, kept, coefficients = scorer.starts, scorer.kept, scorer.coefficients
    products, stride, per_row = scorer.residual_cross, scorer.stride, 1 / scorer.rows
    for equation in range(scorer.equations):
        source = at(scorer.cross, (scorer.regressors + equation) * stride)
        for term in range(starts[equation], starts[equation + 1]):
            coefficient, regressor = coefficients[term], at(scorer.cross, kept[term] * stride)
            for place in range(0, stride, LANES):
                store(products, place, load(source, place) - coefficient * load(regressor, place))
            source = products
        for other in range(equation + 1):
            entry = source[scorer.regressors + other]
            for term in range(starts[other], starts[other + 1]):
                entry -= coefficients[term] * source[kept[term]]
            covariance[equation * scorer.side + other] = entry * per_row
            covariance[other * scorer.side + equation] = entry * per_row
    return _smooth_and_invert(scorer, covariance)


@inlined
def covariance_trace(scorer: Scorer) -> float:
    """G / 2n of equation 15: the trace of the inverse Fisher matrix's covariance block."""
    trace = 0.0
    for row in range(scorer.equations):
        entries = at(scorer.covariance, row * scorer.side)
        for other in range(row + 1):
            trace += entries[row] * scorer.covariance[other * (scorer.side + 1)]
            trace += entries[other] * entries[other]
    return trace / scorer.rows


@inlined
def _search_charge(scorer: Scorer) -> float:
    for group in range(scorer.groups):
        scorer.places[group] = scorer.group_starts[group]
    for equation in range(scorer.equations):
        group_of = at(scorer.group_of, equation * scorer.regressors)
        for term in range(scorer.starts[equation], scorer.starts[equation + 1]):
            scorer.places[group_of[scorer.kept[term]]] += 1
    charge = 0.0
    for group in range(scorer.groups):
        charge += scorer.search_charges[scorer.places[group]]
    return charge


@inner
def score_mask(scorer: Scorer, mask: Bits) -> float:
    """The criterion of a mask, lower being better; inf if the mask is infeasible."""
    if not (_list_terms(scorer, mask) and _least_squares(scorer)):
        return math.inf
    rows, equations = scorer.rows, scorer.equations
    count = scorer.starts[equations]
    if math.isnan(_residual_covariance(scorer, scorer.first_covariance)):
        return math.inf
    log_normal, coefficient_trace = _generalised_least_squares(scorer, count)
    log_covariance = _residual_covariance(scorer, scorer.covariance)

    score = rows * (equations * (math.log(2 * math.pi) + 1) + log_covariance)
    score += scorer.size_charges[count]
    if scorer.has_complexity:  # Twice equation 15.
        covariances = equations * (equations + 1) // 2
        parameters = count + covariances
        score += parameters * math.log((coefficient_trace + covariance_trace(scorer)) / parameters)
        score += log_normal - (equations + 1) * log_covariance
        score += covariances * math.log(rows) - equations * math.log(2.0)
    if scorer.groups > 1:
        score += _search_charge(scorer)
    return score if math.isfinite(score + log_normal) else math.inf


class _Batch(NamedTuple):
    masks: Bits
    scores: Floats


@kernel(no_cfunc_wrapper=True)
def _score_batch(owned_scorer: Scorer, owned_batch: _Batch) -> None:
    scorer, batch = borrow(owned_scorer), borrow(owned_batch)
    terms = scorer.equations * scorer.regressors
    for index in range(len(owned_batch.scores)):
        batch.scores[index] = score_mask(scorer, at(batch.masks, index * terms))


def score_masks(scorer: Scorer, masks: NDArray[np.bool_]) -> Floats:
    """Score masks of shape (count, p, K) or (count, pK)."""
    flat = masks.astype(np.uint8, order="C").reshape(-1)
    scores = np.empty(len(masks))
    _score_batch(scorer, _Batch(flat, scores))
    return scores


def fit_mask(scorer: Scorer, mask: NDArray[np.bool_]) -> tuple[float, Floats]:
    """A mask's score and FGLS coefficients, in the mask's shape; NaN if it is infeasible."""
    score = float(score_masks(scorer, mask[np.newaxis])[0])
    coefficients = np.zeros(mask.shape)
    coefficients[mask] = scorer.coefficients[: mask.sum()] if score < math.inf else math.nan
    return score, coefficients


def fitted_covariance(scorer: Scorer) -> Floats:
    """The FGLS residual covariance of the mask just fitted."""
    return scorer.covariance.reshape(-1, scorer.side)[: scorer.equations, : scorer.equations].copy()


def coefficient_variances(scorer: Scorer) -> Floats:
    """The variances of the coefficients just fitted: the diagonal of equation 13's first block."""
    count = scorer.starts[-1]
    size = padded(count)
    inverse_factor = np.tril(scorer.factor[: size * size].reshape(size, size)[:count, :count])
    return np.asarray((inverse_factor**2).sum(axis=0))
