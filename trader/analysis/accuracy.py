"""Out-of-sample forecast errors, and tests between them."""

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


def clark_west(forecasts: Floats, actual: Floats, horizon: int) -> tuple[float, float]:
    """The statistic and one-sided p-value that (days, targets) forecasts know more than zero does.

    A model that nests the zero forecast pays for estimating its coefficients even where they are
    real, so Diebold-Mariano rarely favours it. Clark and West (2007) refund that cost, which is the
    squared forecast.
    """
    adjusted_loss = ((actual - forecasts) ** 2 - forecasts**2).mean(axis=1)
    statistic, two_sided = diebold_mariano((actual**2).mean(axis=1), adjusted_loss, horizon)
    return statistic, two_sided / 2 if statistic > 0 else 1 - two_sided / 2


def forecast_errors(forecasts: Floats, actual: Floats, horizon: int) -> list[dict[str, float]]:
    """One row per model, from (models, days, targets) forecasts of (days, targets) outcomes.

    Only days on which every model has a forecast count. Losses are averaged over targets. The best
    model is the one with the least squared error.
    """
    usable = np.isfinite(forecasts).all(axis=(0, 2)) & np.isfinite(actual).all(axis=1)
    if not usable.any():
        return [{"horizon": horizon, "days": 0} for _ in forecasts]
    forecasts, actual = forecasts[:, usable], actual[usable]
    losses, zero_loss = ((forecasts - actual) ** 2).mean(axis=2), (actual**2).mean(axis=1)
    best_loss = losses[losses.mean(axis=1).argmin()]
    rows = []
    for forecast, loss in zip(forecasts, losses, strict=True):
        dm_statistic, dm_p_value = diebold_mariano(loss, zero_loss, horizon)
        cw_statistic, cw_p_value = clark_west(forecast, actual, horizon)
        rows.append(
            {
                "horizon": horizon,
                "days": len(loss),
                "mse": float(loss.mean()),
                "rmse": math.sqrt(loss.mean()),
                "mae": float(np.abs(forecast - actual).mean()),
                "mse_over_zero": float(loss.mean() / zero_loss.mean()),
                "dm_statistic": dm_statistic,
                "dm_p_value": dm_p_value,
                "cw_statistic": cw_statistic,
                "cw_p_value": cw_p_value,
                "dm_p_value_against_best": diebold_mariano(loss, best_loss, horizon)[1],
            }
        )
    return rows
