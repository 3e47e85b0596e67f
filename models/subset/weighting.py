"""Weights for a window's rows, so that a few wild days do not choose the terms."""

import math

import numpy as np

from models.forecaster import Floats

# A row's expected variance is part the window's mean, and part an exponential average of earlier
# rows. The oldest of the rows remembered counts for less than a millionth of the newest.
RECENT_SHARE, DECAY, ROWS_REMEMBERED = 0.5, 0.94, 250
# A row is a surprise if its size is this many standard deviations above that expectation.
SURPRISE = 2.5
# So is a row in which one series, or its first lag, is this many standard deviations out.
OUTLIER = 3.0


def volatility_weights(returns: Floats, lags: int) -> Floats:
    """The inverse variances of the rows after the first `lags`, scaled to a mean of 1.

    `returns` is (rows, series). A row's size is its mean square over the standardised series. A
    surprise, such as the first day of a crash, is given the variance that would just explain it.
    """
    rows, width = returns.shape
    relative = returns / np.abs(returns).max(axis=0)  # Squares of these cannot overflow.
    squares = np.square((relative - relative.mean(axis=0)) / relative.std(axis=0))
    sizes = squares.mean(axis=1)
    memory = (1 - DECAY) * DECAY ** np.arange(min(rows, ROWS_REMEMBERED))
    expected = np.ones(rows)
    expected[1:] += RECENT_SHARE * np.convolve(sizes - 1, memory)[: rows - 1]
    variances = np.maximum(expected, sizes / (1 + SURPRISE * math.sqrt(2 / width)))
    peaks = squares.max(axis=1) / OUTLIER**2
    variances[1:] = np.maximum(variances[1:], np.maximum(peaks[1:], peaks[:-1]))
    weights = 1 / variances[lags:]
    return np.asarray(weights / weights.mean())
