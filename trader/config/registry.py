"""From a `[model]` table to the forecasters that it names."""

import logging
import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from models.forecaster import AnyForecaster, Fit, Floats, Forecaster
from storage.errors import StorageError
from strategies.rules import SettingsTable
from trader.config.settings import Settings
from trader.config.user_models import (
    ESTIMATOR,
    HASHES,
    OBJECT,
    CustomOptions,
    EstimatorOptions,
    build_user_model,
    object_table,
    with_code_hashes,
)
from trader.config.validation import dotted_keys, nearest, unknown_key, validated
from trader.core.errors import InputError

log = logging.getLogger("trader")

DEFAULT_KIND = "subset-var"
ENSEMBLE = "ensemble"
BUILT_IN = {
    "subset-var": "models.subset.model:SubsetVAR",
    "var": "models.var:VAR",
    "bvar": "models.shrinkage:BayesianVAR",
    "lasso-var": "models.shrinkage:LassoVAR",
    "arma": "models.arma.model:Arma",
    "arma-garch": "models.arma.garch:ArmaGarch",
    "xgboost-var": "models.boosted:BoostedVAR",
    "long": "models.long:AlwaysLong",
}
# The classes that wrap users' own models, by the kind under which their fits are stored.
ADAPTERS = {"custom": "models.custom:Custom", ESTIMATOR: "models.estimator:Estimator"}
# A kind such as "sklearn.linear_model.Ridge" is short for the kind "estimator" with that class.
DOTTED_CLASS = re.compile(r"\w+(\.\w+)*\.[A-Z]\w*")


class EnsembleOptions(SettingsTable):
    members: list[str | dict[str, Any]] = Field(
        ["subset-var", "var", "arma"],
        min_length=2,
        max_length=100,
        description="kinds, or tables with a kind and its settings",
    )
    combine: Literal["vote", "mean"] = Field("vote", description="vote or mean")


@dataclass(frozen=True)
class Lineup:
    """The forecasters of a run: one, or an ensemble's members."""

    members: list[AnyForecaster]
    combine: Literal["vote", "mean"] = "mean"

    @property
    def presample(self) -> int:
        return max(member.presample for member in self.members)

    @property
    def versions(self) -> list[int]:
        return [member.version for member in self.members]

    def combined(self, forecasts: Floats) -> Floats:
        """The mean over the first axis; for a vote, its sign in the size of the forecasts."""
        if self.combine == "vote":
            return np.asarray(np.sign(forecasts).mean(axis=0) * np.abs(forecasts).mean(axis=0))
        return np.asarray(forecasts.mean(axis=0))


@cache
def forecaster_class(kind: str) -> type[AnyForecaster]:
    if kind not in BUILT_IN:
        choices = nearest(kind, [*BUILT_IN, ENSEMBLE, ESTIMATOR])
        raise InputError(f'Unknown model.kind {kind}. {choices} Your own is "file.py:Class".')
    found: type[AnyForecaster] = pkgutil.resolve_name(BUILT_IN[kind])
    return found


def settings_class(kind: str) -> type[BaseModel]:
    """The schema of the keys that a kind takes."""
    if kind.startswith(OBJECT) or ".py:" in kind:
        return CustomOptions
    if kind == ESTIMATOR:
        return EstimatorOptions
    return EnsembleOptions if kind == ENSEMBLE else forecaster_class(kind)


def load_fit(kind: str, data: str) -> Fit:
    """Read a stored fit. This runs none of a user's code."""
    forecaster = (
        pkgutil.resolve_name(ADAPTERS[kind]) if kind in ADAPTERS else forecaster_class(kind)
    )
    try:
        fit: Fit = forecaster.fit_type.model_validate_json(data)
    except ValidationError:
        raise StorageError(f"A stored {kind} model is damaged. Restore a backup.") from None
    return fit


def runs_user_code(resolved: Mapping[str, Any]) -> bool:
    """Whether building, fitting or forecasting these models would run code that is not ours."""
    return any(table["kind"] not in BUILT_IN for table in resolved.get("members", [resolved]))


def model_keys() -> list[str]:
    """Every key that some kind takes."""
    tables = map(settings_class, [*BUILT_IN, ENSEMBLE, ESTIMATOR])
    names = dict.fromkeys(name for table in tables for name in table.model_fields)
    return [f"model.{name}" for name in ("kind", *names)]


def model_table(model: object) -> dict[str, Any]:
    """The plain `[model]` settings of a kind's name, a table, an estimator or a forecaster."""
    if isinstance(model, str):
        return {"kind": model}
    if isinstance(model, Mapping):
        return {"kind": ESTIMATOR, **model} if "estimator" in model else dict(model)
    built_in = model if isinstance(model, type) else type(model)
    if f"{built_in.__module__}:{built_in.__name__}" not in BUILT_IN.values():
        return object_table(model)
    settings = model.model_dump(mode="json") if isinstance(model, Forecaster) else {}
    return {"kind": vars(built_in)["kind"], **settings}


def with_model(table: object, model: object) -> dict[str, Any]:
    """A config's `[model]` table with another model in it. An estimator keeps the table's lags."""
    return model_table(table) | model_table(model)


def resolve_model(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Fill in defaults and drop the keys of other kinds. Paths become absolute."""
    resolved = _resolve(table, folder)
    used = set(resolved).union(HASHES, *resolved.get("members", []))
    for name in sorted(set(table) - used):
        if f"model.{name}" not in model_keys():
            raise InputError(unknown_key(f"model.{name}", [*model_keys(), *dotted_keys(Settings)]))
        log.info("model.%s has no effect on the kind %s.", name, resolved["kind"])
    return resolved


def build_lineup(resolved: Mapping[str, Any]) -> Lineup:
    if resolved["kind"] == ENSEMBLE:
        return Lineup([_build(member) for member in resolved["members"]], resolved["combine"])
    return Lineup([_build(resolved)])


def _resolve(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    kind = str(model_table(table).get("kind", DEFAULT_KIND))
    if DOTTED_CLASS.fullmatch(kind):
        kind, table = ESTIMATOR, {**table, "estimator": kind}
    if kind == ENSEMBLE and isinstance(members := table.get("members"), list):
        objects_named = [model_table(each) if hasattr(each, "fit") else each for each in members]
        table = {**table, "members": objects_named}
    schema = settings_class(kind)
    own = {name: value for name, value in table.items() if name in schema.model_fields}
    resolved = {"kind": kind, **validated(schema, own, "model.").model_dump(mode="json")}
    if kind == ENSEMBLE:
        members = [_resolve_member(member, table, folder) for member in resolved["members"]]
        return resolved | {"members": members}
    return resolved if kind in BUILT_IN else with_code_hashes(resolved, table, folder)


def _resolve_member(
    member: str | dict[str, Any], ensemble: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """A member takes the ensemble's settings, such as lags, except where it has its own."""
    own = model_table(member)
    if (kind := own.get("kind", DEFAULT_KIND)) == ENSEMBLE:
        raise InputError("model.members cannot hold an ensemble. List its members instead.")
    shared = _resolve({**ensemble, "kind": kind}, folder)
    return resolve_model({**shared, **own}, folder)


def _build(resolved: Mapping[str, Any]) -> AnyForecaster:
    settings = dict(resolved)
    if (kind := settings.pop("kind")) in BUILT_IN:
        return forecaster_class(kind).model_validate(settings)
    return build_user_model(resolved)
