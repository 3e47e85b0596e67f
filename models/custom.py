"""A user's own forecaster: a class with `fit` and `forecast`."""

import copy
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import AnyForecaster, Fit, Floats, Forecaster, Term
from models.user_code import UserModel, users_code


class CustomFit(Fit):
    data: Any

    def terms(self) -> list[Term]:
        return [Term("", path, value) for path, value in _numbers(self.data, "")]


class Custom(UserModel[CustomFit]):
    """Adapts a class with `fit(returns) -> plain data` and `forecast(fit, returns) -> next row`."""

    kind: ClassVar[str] = "custom"
    fit_type: ClassVar[type[Fit]] = CustomFit

    @property
    def presample(self) -> int:
        with users_code(self.class_name):
            lags = int(getattr(self._instance(), "lags", 0))
        if lags < 0:
            raise ModelError(f"{self.class_name}.lags must be 0 or more, not {lags}.")
        return lags

    def check(self, series: list[str], window: int) -> None:
        with users_code(self.class_name):
            instance = self._instance()
        for method in ("fit", "forecast"):
            if not callable(getattr(instance, method, None)):
                hint = " Name a regressor in model.estimator." * hasattr(instance, "predict")
                raise ModelError(f"{self.class_name} has no {method} method.{hint}")

    def fit_values(self, series: list[str], values: Floats) -> CustomFit:
        returns = pd.DataFrame(values, columns=series)
        with users_code(self.class_name):
            # Through JSON and back, so that a fresh fit behaves as a stored one will.
            text = json.dumps(self._instance().fit(returns), default=_plain, allow_nan=False)
        return CustomFit(series=series, data=json.loads(text))

    def forecast_each(self, fit: CustomFit, returns: Floats, days: int, steps: int) -> Floats:
        """NaN beyond the first step where the class cannot forecast from its own forecasts."""
        with users_code(self.class_name):
            predict = functools.partial(_next_row, self._instance(), fit)
            ends = range(len(returns) + 1 - days, len(returns) + 1)
            return np.array([_iterated(predict, returns[:end], steps) for end in ends])

    def _instance(self) -> Any:
        """A fresh object, so that no fit sees what another left behind."""
        defined = self._defined()
        if isinstance(defined, type) or not hasattr(defined, "fit"):
            made = defined(**self.options)
        elif self.options:
            raise TypeError("model.options are for a class, and this is an object. Give its class.")
        else:
            made = copy.deepcopy(defined)
        return _Subclassed(made) if isinstance(made, Forecaster) else made


class _Subclassed:
    """A user's subclass of one of our models, with the methods of a user's forecaster."""

    def __init__(self, model: AnyForecaster) -> None:
        self._model, self.lags = model, model.presample

    def fit(self, returns: pd.DataFrame) -> Any:
        return self._model.fit(returns).model_dump(mode="json")

    def forecast(self, fit: Any, returns: pd.DataFrame) -> Any:
        return self._model.forecast(self._model.fit_type.model_validate(fit), returns)[0]


def _next_row(instance: Any, fit: CustomFit, returns: Floats) -> Floats:
    row = instance.forecast(fit.data, pd.DataFrame(returns, columns=fit.series))
    if isinstance(row, dict | pd.Series):
        row = [row.get(name, np.nan) for name in fit.series]
    if np.size(row) != len(fit.series):
        raise ValueError(
            f"forecast gave {np.size(row)} values for {len(fit.series)} series. "
            "Return one for each, or a dict by series."
        )
    return np.asarray(row, dtype=float).ravel()


def _iterated(predict: Callable[[Floats], Floats], returns: Floats, steps: int) -> Floats:
    """Feed each forecast back as a return, for as long as that settles the next one.

    A series without a forecast is tried at its lowest and at its highest value. Only a forecast
    that is the same either way is kept.
    """
    path = np.full((steps, returns.shape[1]), np.nan)
    path[0] = predict(returns)
    for step in range(1, steps):
        unknown = ~np.isfinite(path[:step])
        if unknown[-1].all():
            break
        stand_ins = (returns.min(axis=0), returns.max(axis=0)) if unknown.any() else (0.0,)
        try:
            tried = [
                predict(np.vstack([returns, np.where(unknown, stand_in, path[:step])]))
                for stand_in in stand_ins
            ]
        except Exception:  # It does forecast real days, so it is the invented ones that it refuses.
            break
        path[step] = np.where(tried[0] == tried[-1], tried[0], np.nan)
    return path


def _plain(value: object) -> object:
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"fit must return numbers, text, lists and dicts, not {type(value).__name__}")


def _numbers(value: object, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, int | float):
        yield path, float(value)
