"""Out-of-sample forecast errors."""

import math

import numpy as np

from models.forecaster import Floats


def diebold_mariano(loss: Floats, other_loss: Floats, horizon: int) -> tuple[float, float]:
    """The statistic and two-sided p-value for equal mean loss; negative if `loss` is smaller.

    With the small-sample correction of Harvey, Leybourne and Newbold (1997), and Bartlett
    weights, which keep the variance positive.
    """
    from scipy.special import stdtr

    gap = loss - other_loss
    count = len(gap)
    if count <= 2 * horizon:
        return math.nan, math.nan
    centred = gap - gap.mean()
    variance = centred @ centred + 2 * sum(
        (1 - lag / horizon) * (centred[lag:] @ centred[:-lag]) for lag in range(1, horizon)
    )
    if variance <= 0:
        return math.nan, math.nan
    correction = math.sqrt((count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count)
    statistic = float(correction * gap.sum() / math.sqrt(variance))
    return statistic, float(2 * stdtr(count - 1, -abs(statistic)))


def forecast_errors(forecasts: Floats, actual: Floats, horizon: int) -> list[dict[str, float]]:
    """One row a model, from (models, days, targets) forecasts of (days, targets) outcomes.

    Only days on which every model has a forecast count. Losses are averaged over targets.
    """
    usable = np.isfinite(forecasts).all(axis=(0, 2)) & np.isfinite(actual).all(axis=1)
    if not usable.any():
        return [{"horizon": horizon, "days": 0} for _ in forecasts]
    errors = forecasts[:, usable] - actual[usable]
    losses, zero_loss = (errors**2).mean(axis=2), (actual[usable] ** 2).mean(axis=1)
    rows = []
    for error, loss in zip(errors, losses, strict=True):
        statistic, p_value = diebold_mariano(loss, zero_loss, horizon)
        rows.append(
            {
                "horizon": horizon,
                "days": len(loss),
                "mse": float(loss.mean()),
                "rmse": math.sqrt(loss.mean()),
                "mae": float(np.abs(error).mean()),
                "mse_over_zero": float(loss.mean() / zero_loss.mean()),
                "dm_statistic": statistic,
                "dm_p_value": p_value,
                "dm_p_value_against_first": diebold_mariano(loss, losses[0], horizon)[1],
            }
        )
    return rows
