"""The plain ICOMP scorer in ordinary Numba: the yardstick for the product's pointers and vectors.

It is written as well as arrays and loops allow: nothing is allocated for a mask, inner loops run
along rows, and all of LLVM's fast-math is on. It leaves out the checks for degenerate windows.
"""

import math

import numba
import numpy as np

compiled = numba.njit(fastmath=True, error_model="numpy")


@compiled
def invert_factor(matrix, inverse, size):
    """From A's lower triangle, put in `inverse` the transpose of L's inverse; return log |A|."""
    product, log_determinant = 1.0, 0.0
    for row in range(size):
        for column in range(row + 1):
            entry = matrix[row, column]
            for k in range(column):
                entry -= matrix[row, k] * matrix[column, k]
            if column < row:
                matrix[row, column] = entry * inverse[column, column]
            else:
                inverse[row, row] = 1 / math.sqrt(entry)
                product *= entry
        if product > 1e100:
            product, log_determinant = 1.0, log_determinant + math.log(product)
        for column in range(row):
            entry = 0.0
            for k in range(np.uint64(column), np.uint64(row)):
                entry -= matrix[row, k] * inverse[column, k]
            inverse[column, row] = entry * inverse[row, row]
    return log_determinant + math.log(product)


@compiled
def solve(inverse, size, right, solution, start):
    """Solve into `solution[start:]`; return the trace of A's inverse."""
    for row in range(size - 1, -1, -1):
        entry = 0.0
        for k in range(row + 1):
            entry += inverse[k, row] * right[k]
        right[row] = entry
    trace = 0.0
    for row in range(size):
        entry = 0.0
        for k in range(np.uint64(row), np.uint64(size)):
            entry += inverse[row, k] * right[k]
            trace += inverse[row, k] ** 2
        solution[start + row] = entry
    return trace


@compiled
def residual_covariance(cross, rows, starts, kept, coefficients, products, covariance):
    first_response = len(cross) - len(covariance)
    for equation in range(len(covariance)):
        for k in range(len(cross)):
            products[k] = cross[first_response + equation, k]
        for term in range(starts[equation], starts[equation + 1]):
            coefficient, regressor = coefficients[term], kept[term]
            for k in range(len(cross)):
                products[k] -= coefficient * cross[regressor, k]
        for other in range(equation + 1):
            entry = products[first_response + other]
            for term in range(starts[other], starts[other + 1]):
                entry -= coefficients[term] * products[kept[term]]
            covariance[equation, other] = covariance[other, equation] = entry / rows


@compiled
def score_masks(cross, rows, size_charges, masks):
    count, p, regressors = masks.shape
    terms, covariances = p * regressors, p * (p + 1) // 2
    matrix, inverse = np.zeros((2, terms, terms))
    right, coefficients = np.zeros((2, terms))
    kept, equation_of = np.zeros((2, terms + 1), np.uint64)
    covariance, precision = np.zeros((2, p, p))
    starts, products, scores = np.zeros(p + 1, np.int64), np.zeros(len(cross)), np.zeros(count)
    for index in range(count):
        size = 0
        for equation in range(p):
            start = size
            for regressor in range(regressors):
                kept[size], equation_of[size] = regressor, equation
                size += masks[index, equation, regressor]
            starts[equation + 1] = size
            for row in range(size - start):
                right[row] = cross[kept[start + row], regressors + equation]
                for column in range(row + 1):
                    matrix[row, column] = cross[kept[start + row], kept[start + column]]
            invert_factor(matrix, inverse, size - start)
            solve(inverse, size - start, right, coefficients, start)

        residual_covariance(cross, rows, starts, kept, coefficients, products, covariance)
        invert_factor(covariance, inverse, p)
        for row in range(p):
            for column in range(p):
                precision[row, column] = 0.0
                for k in range(max(row, column), p):
                    precision[row, column] += inverse[row, k] * inverse[column, k]
        for row in range(size):
            equation, regressor, right[row] = equation_of[row], kept[row], 0.0
            for other in range(p):
                right[row] += precision[equation, other] * cross[regressor, regressors + other]
            for column in range(row + 1):
                weight = precision[equation, equation_of[column]]
                matrix[row, column] = weight * cross[regressor, kept[column]]
        log_normal = invert_factor(matrix, inverse, size)
        trace = solve(inverse, size, right, coefficients, 0)

        residual_covariance(cross, rows, starts, kept, coefficients, products, covariance)
        for row in range(p):
            for other in range(row + 1):
                squares = covariance[row, row] * covariance[other, other]
                trace += (squares + covariance[row, other] ** 2) / rows
        log_covariance, parameters = invert_factor(covariance, inverse, p), size + covariances
        score = rows * (p * (math.log(2 * math.pi) + 1) + log_covariance) + size_charges[size]
        score += parameters * math.log(trace / parameters) + log_normal
        score += covariances * math.log(rows) - (p + 1) * log_covariance - p * math.log(2.0)
        scores[index] = score
    return scores
