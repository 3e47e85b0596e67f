"""Any regressor with scikit-learn's `fit` and `predict`, trained on a VAR's lags.

A trained estimator could be stored only as a pickle, and loading one runs code. So a fit holds
what the estimator predicted for the days that it serves. For any other day, it is trained again
from the same window and seed.
"""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from models.errors import ModelError
from models.estimator_names import build_estimator, configured
from models.forecaster import Fit, Floats, Returns, Term
from models.lags import lag_matrix, latest_regressors, regressor_names
from models.linear import weighted_lags
from models.user_code import UserModel, users_code

MIN_ROWS = 10
MAX_FEATURES = 10_000


def span_of(step: int) -> int:
    """Which estimator forecasts a step: 0 for step 1, 1 for 2, 2 for 3 and 4, 3 for 5 to 8, ..."""
    return (step - 1).bit_length()


class EstimatorFit(Fit):
    """What can be said of the trained estimators as plain numbers."""

    lags: int
    rows: int  # of the window, lags included
    targets: list[str]
    # By target, then by span: the constant and the lags' weights, if the estimator is linear.
    weights: list[list[list[float] | None]]
    # By target: each lag's share in the next day's estimator, if it reports that.
    importances: list[list[float] | None]
    # By a hash of a day's lags: the forecasts, by span and then by target.
    predictions: dict[str, list[list[float]]] = Field(repr=False)

    @property
    def rows_needed(self) -> int:
        return self.rows

    def terms(self) -> list[Term]:
        """Of the next day's estimator: its coefficients, or else its feature importances."""
        names, terms = regressor_names(self.series, self.lags), []
        for target, spans, shares in zip(self.targets, self.weights, self.importances, strict=True):
            values = zip(names, spans[0] or [0.0, *(shares or [])], strict=False)
            terms += [Term(target, name, value) for name, value in values if value]
        return terms

    def overview(self) -> pd.DataFrame:
        table = super().overview().sort_values("coefficient", key=abs, ascending=False)
        is_linear = all(spans[0] for spans in self.weights)
        return table if is_linear else table.rename(columns={"coefficient": "importance"})

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"The next day's estimator": self.overview()}

    def contributions(
        self, returns: Returns, equation: str, days: int = 1, step: int = 1
    ) -> dict[str, Floats] | None:
        spans = dict(zip(self.targets, self.weights, strict=True)).get(equation, [])
        if span_of(step) >= len(spans) or not (weights := spans[span_of(step)]):
            return None
        return weighted_lags(np.array(weights), self.read(returns), self.columns, days)


class Estimator(UserModel[EstimatorFit]):
    """Trains a copy of an estimator for each target and step ahead, on that step's own move.

    Beyond the second step, one copy serves a span of steps, and learns their mean move.
    """

    kind: ClassVar[str] = "estimator"
    fit_type: ClassVar[type[Fit]] = EstimatorFit

    lags: int
    seed: int
    targets: tuple[str, ...] = ()  # all series, if empty
    spans: int = 1  # how many spans of steps a fit stores forecasts for

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def presample(self) -> int:
        return self.lags

    def aimed_at(self, targets: Sequence[str], steps: Sequence[int]) -> Self:
        aims = {"targets": tuple(targets), "spans": 1 + span_of(max(steps))}
        return self.model_copy(update=aims)

    def check(self, series: list[str], window: int) -> None:
        from sklearn.base import is_classifier

        with users_code(self.class_name):
            estimator = self._untrained()
            predicts_classes = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
        if predicts_classes or not all(hasattr(estimator, name) for name in ("fit", "predict")):
            raise ModelError(
                f"{self.class_name} is not a regressor. An estimator needs the methods fit(X, y) "
                "and predict(X), and must predict returns, not classes."
            )
        if window <= MIN_ROWS or len(series) * self.lags > MAX_FEATURES:
            raise ModelError(
                f"An estimator needs a window of over {MIN_ROWS} rows and at most {MAX_FEATURES:,} "
                f"features, not {window} and {len(series) * self.lags:,}. "
                "Use a longer window, or fewer lags or series."
            )

    def fit_values(self, series: list[str], values: Floats) -> EstimatorFit:
        return self.fit_scheduled(series, values, values[:0])

    def fit_scheduled(self, series: list[str], window: Floats, following: Floats) -> EstimatorFit:
        targets = list(self.targets or series)
        columns = tuple(map(series.index, targets))
        features = lag_matrix(window, self.lags)[0][:, 1:]
        served = self._features(np.vstack([window, following]), 1 + len(following))
        spans = range(self.spans)
        with users_code(self.class_name):
            by_span = [_trained(self, window.tobytes(), len(window), columns, s) for s in spans]
            by_target = list(zip(*by_span, strict=True))
            return EstimatorFit(
                series=series,
                lags=self.lags,
                rows=len(window),
                targets=targets,
                weights=[[_linear_weights(each, features) for each in row] for row in by_target],
                importances=[_importances(each, features.shape[1]) for each in by_span[0]],
                predictions={
                    _day_key(day): [[_predict(each, day) for each in row] for row in by_span]
                    for day in served
                },
            )

    def forecast_each(self, fit: EstimatorFit, returns: Floats, days: int, steps: int) -> Floats:
        columns = [fit.series.index(target) for target in fit.targets]
        window = returns[: fit.rows].tobytes()
        by_span = np.full((days, 1 + span_of(steps), len(fit.series)), np.nan)
        for forecasts, day in zip(by_span, self._features(returns, days), strict=True):
            stored = fit.predictions.get(_day_key(day), [])[: len(forecasts)]
            forecasts[: len(stored), columns] = np.reshape(stored, (-1, len(columns)))
            for span in range(len(stored), len(forecasts)):
                with users_code(self.class_name):
                    trained = _trained(self, window, fit.rows, tuple(columns), span)
                    forecasts[span, columns] = [_predict(each, day) for each in trained]
        return by_span[:, [span_of(step + 1) for step in range(steps)]]

    def _features(self, returns: Floats, days: int) -> Floats:
        return latest_regressors(returns, self.lags, days)[:, 1:]

    def _untrained(self) -> Any:
        """A fresh estimator, with this model's seed wherever it has a `random_state` of None."""
        from sklearn.base import clone

        if self.prototype is None and not self.source:
            made = build_estimator(self.class_name, self.options)
        else:
            made = configured(self._defined(), self.options)
        estimator = clone(made, safe=False)
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        return estimator


def _train(model: Estimator, window: Floats, column: int, span: int) -> Any:
    """Train on the mean of a series over a span's steps, as far as the window has seen them."""
    from sklearn.dummy import DummyRegressor

    regressors, responses = lag_matrix(window, model.lags)
    features, moves = regressors[:, 1:], responses[:, column]
    skipped, furthest = 2**span // 2, 2**span
    count = len(moves) + 1 - furthest
    if count < MIN_ROWS:
        return DummyRegressor().fit(features, moves)
    outcomes = np.mean([moves[step : step + count] for step in range(skipped, furthest)], axis=0)
    estimator = model._untrained()
    estimator.fit(features[:count].copy(), outcomes)
    return estimator


@functools.lru_cache(maxsize=16)
def _trained(
    model: Estimator, window: bytes, rows: int, columns: tuple[int, ...], span: int
) -> list[Any]:
    """Training costs far more than a forecast, and a fit serves many days in a row."""
    values = np.frombuffer(window).reshape(rows, -1)
    return [_train(model, values, column, span) for column in columns]


def _predict(estimator: Any, day: Floats) -> float:
    """One day at a time: given several, an estimator could let a later one change an earlier."""
    return float(np.asarray(estimator.predict(day[None].copy())).item())


def _day_key(features: Floats) -> str:
    return hashlib.sha256(features.tobytes()).hexdigest()[:16]


def _linear_weights(estimator: Any, features: Floats) -> list[float] | None:
    """The constant and the slopes, in the units of the returns, if they give every prediction."""
    if not hasattr(_last_step(estimator), "coef_"):
        return None
    centre, sizes = features.mean(axis=0), features.std(axis=0)
    sizes[sizes == 0] = 1.0
    # The window's rows, and the same ten times as far out, where a clipping step would show.
    checks = np.vstack([features, centre + 10 * (features - centre)])
    try:
        at_centre, *moved = np.ravel(
            estimator.predict(np.vstack([centre, centre + np.diag(sizes)]))
        )
        predicted = np.ravel(estimator.predict(checks.copy()))
    except ValueError:  # It refuses values that no day had, which nothing linear does.
        return None
    slopes = (np.array(moved) - at_centre) / sizes
    constant = at_centre - centre @ slopes
    gap = np.abs(constant + checks @ slopes - predicted).max()
    return [constant, *slopes] if gap <= 1e-9 * np.abs(predicted).max() else None


def _importances(estimator: Any, count: int) -> list[float] | None:
    shares = getattr(_last_step(estimator), "feature_importances_", ())
    return [float(share) for share in shares] if len(shares) == count else None


def _last_step(estimator: Any) -> Any:
    """The regressor at the end of a pipeline or a grid search."""
    from sklearn.pipeline import Pipeline

    chosen = getattr(estimator, "best_estimator_", estimator)
    return _last_step(chosen[-1]) if isinstance(chosen, Pipeline) else chosen
