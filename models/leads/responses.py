"""Impulse responses and variance shares of a VAR.

A series' shock is the part of its surprise that no other series shares that day. It is the last
shock of a Cholesky ordering with that series last, so no result depends on the order of the series.
"""

import numpy as np

from models.forecaster import Floats


def impulse_responses(
    coefficients: Floats, covariance: Floats, periods: int
) -> tuple[Floats, Floats]:
    """The responses to shocks of one standard deviation, and each shock's share of variance.

    `coefficients` is (..., p, K) and `covariance` that of the residuals. Responses are
    (..., periods, follower, leader), from the period after the shock. Shares are
    (..., follower, leader), of the error in forecasting the last of those periods from before it.
    """
    series = len(covariance)
    by_lag = np.split(coefficients[..., 1:], (coefficients.shape[-1] - 1) // series, axis=-1)
    effects = [np.broadcast_to(np.eye(series), by_lag[0].shape)]
    for _ in range(periods):
        terms = zip(by_lag, reversed(effects), strict=False)
        effects.append(np.sum([matrix @ earlier for matrix, earlier in terms], axis=0))
    moving_average = np.stack(effects, axis=-3)
    responses = moving_average / np.sqrt(np.linalg.inv(covariance).diagonal())
    variance = (moving_average @ covariance * moving_average).sum(axis=(-3, -1))
    return responses[..., 1:, :, :], (responses**2).sum(axis=-3) / variance[..., None]
