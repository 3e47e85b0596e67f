"""Estimators as a config writes them: a class's dotted name, and plain options.

An option may itself be such a table, as a pipeline's steps are:

    {"estimator": "sklearn.preprocessing.StandardScaler", "options": {"with_mean": False}}
"""

import inspect
import itertools
import math
import pkgutil
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from models.fingerprint import fingerprint, is_users_file


def build_estimator(name: str, options: Mapping[str, Any]) -> Any:
    """Make the named class. Anything without `fit` is refused, since settings can be shared."""
    found = pkgutil.resolve_name(name)
    if not (isinstance(found, type) and hasattr(found, "fit")):
        raise TypeError(f"{name} is not an estimator's class, as it has no fit method.")
    return configured(found, options)


def configured(maker: Any, options: Mapping[str, Any]) -> Any:
    """Call a class or function with the options, or set them on a copy of an estimator.

    As in scikit-learn, "ridge__alpha" sets an option of a pipeline's step.
    """
    from sklearn.base import clone

    values = {name: _built(value) for name, value in options.items()}
    if isinstance(maker, type) or not hasattr(maker, "fit"):
        defaults = _defaults(maker)
        arguments = {name: values.pop(name) for name in options if "__" not in name}
        for name, value in arguments.items():  # TOML has no tuples.
            if isinstance(value, list) and isinstance(defaults.get(name), tuple):
                arguments[name] = tuple(value)
        maker = maker(**arguments)
    return clone(maker).set_params(**values) if values else maker


def described(estimator: Any) -> dict[str, Any] | None:
    """The table that builds an equal, untrained estimator, or None if no table does."""
    from sklearn.base import clone

    try:
        table: dict[str, Any] = _plain(estimator)
        is_equal = fingerprint(clone(_built(table))) == fingerprint(clone(estimator))
    except (TypeError, ValueError, ImportError, AttributeError):
        return None
    return table if is_equal else None


def _built(value: Any) -> Any:
    if isinstance(value, Mapping) and "estimator" in value:
        return build_estimator(value["estimator"], value.get("options", {}))
    if isinstance(value, list):  # Lists of lists are of pairs, such as a step's name and estimator.
        return [tuple(_built(item)) if isinstance(item, list) else _built(item) for item in value]
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _plain(item) for key, item in value.items()}
    if not hasattr(value, "get_params") or not _is_installed(type(value)):
        raise TypeError
    defaults = _defaults(type(value))
    options = {
        name: _plain(option)
        for name, option in value.get_params(deep=False).items()
        if repr(option) not in (repr(defaults.get(name)), "nan")
    }
    parts = type(value).__module__.split(".")
    public = itertools.takewhile(lambda part: not part.startswith("_"), parts)
    return {"estimator": ".".join([*public, type(value).__name__]), "options": options}


def _is_installed(kind: type) -> bool:
    file = getattr(inspect.getmodule(kind), "__file__", None)
    return file is not None and not is_users_file(file)


def _defaults(maker: Callable[..., Any]) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(maker).parameters.items()}
