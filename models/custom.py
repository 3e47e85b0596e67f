"""A user's own forecaster, run from its source text."""

import functools
import hashlib
import json
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Fit, Floats, Forecaster, Term


class CustomFit(Fit):
    data: Any

    def terms(self) -> list[Term]:
        return [Term("", path, value) for path, value in _numbers(self.data, "")]


class Custom(Forecaster[CustomFit]):
    """Adapts a class with `fit(returns) -> plain data` and `forecast(fit, returns) -> next row`.

    The source is a setting, so it is part of the cache key and travels to any worker.
    """

    kind: ClassVar[str] = "custom"
    fit_type: ClassVar[type[Fit]] = CustomFit
    holds_gil: ClassVar[bool] = True

    source: str
    class_name: str
    options: dict[str, Any]

    @property
    def presample(self) -> int:
        with self._blamed():
            return int(getattr(self._instance(), "lags", 0))

    def check(self, series: list[str], window: int) -> None:
        with self._blamed():
            instance = self._instance()
        for method in ("fit", "forecast"):
            if not callable(getattr(instance, method, None)):
                raise ModelError(f"{self.class_name} has no {method} method.")

    def fit(self, returns: pd.DataFrame) -> CustomFit:
        with self._blamed():
            # Through JSON and back, so that a fresh fit behaves as a stored one will.
            text = json.dumps(self._instance().fit(returns), default=_plain, allow_nan=False)
        return CustomFit(series=list(returns.columns), data=json.loads(text))

    def forecast_each(self, fit: CustomFit, returns: Floats, days: int, steps: int) -> Floats:
        """NaN beyond the first step where the class cannot forecast from its own forecasts."""
        with self._blamed():
            predict = functools.partial(_next_row, self._instance(), fit)
            ends = range(len(returns) + 1 - days, len(returns) + 1)
            return np.array([_iterated(predict, returns[:end], steps) for end in ends])

    def _instance(self) -> Any:
        return getattr(_module(self.source), self.class_name)(**self.options)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """Report whatever the user's code raises, with its line."""
        try:
            yield
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == _FILE_NAME]
            place = f", line {lines[-1]}" if lines else ""
            raise ModelError(
                f"{self.class_name}{place}: {type(error).__name__}: {error}"
            ) from error


def _next_row(instance: Any, fit: CustomFit, returns: Floats) -> Floats:
    row = instance.forecast(fit.data, pd.DataFrame(returns, columns=fit.series))
    if isinstance(row, dict | pd.Series):
        row = [row.get(name, np.nan) for name in fit.series]
    return np.asarray(row, dtype=float).reshape(len(fit.series))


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


_FILE_NAME = "<forecaster>"


@functools.cache
def _module(source: str) -> ModuleType:
    module = ModuleType(f"forecaster_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    exec(compile(source, _FILE_NAME, "exec"), module.__dict__)
    return module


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
