"""The boosted VAR against the linear one: on a nonlinear system, and as its source compares them.

python -m benchmarks.boosted [--quick]
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

from models.boosted import BoostedVAR
from models.forecaster import AnyForecaster, Floats
from models.var import VAR

MODELS: dict[str, AnyForecaster] = {
    "VAR, lag by AIC": VAR(lag_criterion="aic"),
    "VAR, lag by BIC": VAR(lag_criterion="bic"),
    "boosted, joint": BoostedVAR(),
    "boosted, per-series": BoostedVAR(trees="per-series"),
}
# From the days so far, the next day's expected values.
Rule = Callable[[Floats], Floats]


def nonlinear(past: Floats) -> Floats:
    """Three series, driven by a size, a threshold and a wave."""
    (a, b, c), (_, _, older_c) = past[-1], past[-2]
    return np.array([0.9 * abs(b) - 1, -0.6 * a if older_c > 0 else 0.6 * a, np.sin(2 * a) + c / 4])


def white_noise(past: Floats) -> Floats:
    return np.zeros(past.shape[1])


def linear(past: Floats) -> Floats:
    """Each series follows itself and its neighbour."""
    return 0.5 * past[-1] + 0.3 * np.roll(past[-1], 1)


def simulate(rule: Rule, rows: int, width: int, seed: int) -> Floats:
    """Standard normal errors on top of the rule, after 100 days of burn-in."""
    values = np.random.default_rng(seed).standard_normal((100 + rows, width))
    for day in range(2, len(values)):
        values[day] += rule(values[:day])
    return values[100:]


def one_step_errors(seed: int) -> dict[str, float]:
    """Fit 1,000 days of the nonlinear system, and return the RMSE over the next 500."""
    values = simulate(nonlinear, 1500, 3, seed)
    days = range(1000, 1500)
    forecasts = {"the true rule": [nonlinear(values[:day]) for day in days]}
    for name, model in MODELS.items():
        fit = model.fit(pd.DataFrame(values[:1000]))
        forecasts[name] = [model.forecast(fit, values[:day])[0] for day in days]
    return {name: np.sqrt(np.mean((values[days] - made) ** 2)) for name, made in forecasts.items()}


def horizon_errors(rule: Rule, seed: int) -> pd.DataFrame:
    """Fit 90 rows of 12 series, and score the first and all ten of the forecasts that follow."""
    known, future = np.split(simulate(rule, 100, 12, seed), [90])
    errors = {"zero": future}
    for name, model in MODELS.items():
        errors[name] = future - model.forecast(model.fit(pd.DataFrame(known)), known, 10)
    scores = {
        name: {
            f"{horizon} {measure}": np.mean(np.abs(missed[:steps]) ** power) ** (1 / power)
            for horizon, steps in (("1 step", 1), ("10 steps", 10))
            for measure, power in (("MAE", 1), ("RMSE", 2))
        }
        for name, missed in errors.items()
    }
    return pd.DataFrame(scores).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a tenth of the simulations")
    share = 10 if parser.parse_args().quick else 1

    runs = pd.DataFrame([one_step_errors(seed) for seed in range(20 // share)])
    best_linear = runs.filter(like="VAR").min(axis=1)
    table = pd.DataFrame({"RMSE": runs.mean(), "beats VAR": runs.lt(best_linear, axis=0).sum()})
    print(f"A nonlinear system, {len(runs)} simulations", table.round(3), sep="\n")
    for rule in (white_noise, linear):
        tables = [horizon_errors(rule, seed) for seed in range(100 // share)]
        title = f"\n12 series of 100 rows, {rule.__name__}, mean of {len(tables)} simulations"
        print(title, (sum(tables) / len(tables)).round(3), sep="\n")


if __name__ == "__main__":
    main()
