"""From a `[model]` table to the forecasters that it names."""

import hashlib
import importlib
import logging
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from models.custom import Custom
from models.forecaster import AnyForecaster, Fit
from storage.errors import StorageError
from strategies.rules import SettingsTable
from trader.config.settings import Settings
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


class EnsembleOptions(SettingsTable):
    members: list[str | dict[str, Any]] = Field(
        ["subset-var", "var", "arma"],
        min_length=2,
        max_length=100,
        description="kinds, or tables with a kind and its settings",
    )
    combine: Literal["vote", "mean"] = Field("vote", description="vote or mean")


class CustomOptions(SettingsTable):
    options: dict[str, Any] = Field({}, description="keyword arguments for your class")
    digest: str = Field("", description="set for you: identifies the file's content")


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


def forecaster_class(kind: str) -> type[AnyForecaster]:
    if kind not in BUILT_IN:
        choices = nearest(kind, [*BUILT_IN, ENSEMBLE])
        raise InputError(f'Unknown model.kind {kind}. {choices} Your own is "file.py:Class".')
    module, name = BUILT_IN[kind].split(":")
    found: type[AnyForecaster] = getattr(importlib.import_module(module), name)
    return found


def load_fit(kind: str, data: str) -> Fit:
    """Read a stored fit. This runs none of a user's code."""
    forecaster = Custom if kind == Custom.kind else forecaster_class(kind)
    try:
        return forecaster.fit_type.model_validate_json(data)
    except ValidationError:
        raise StorageError(f"A stored {kind} model is damaged. Restore a backup.") from None


def runs_user_code(resolved: Mapping[str, Any]) -> bool:
    """Whether building, fitting or forecasting these models would run code that is not ours."""
    return any(table["kind"] not in BUILT_IN for table in resolved.get("members", [resolved]))


def model_keys() -> list[str]:
    """Every key that some kind takes."""
    tables: list[type[BaseModel]] = [
        *map(forecaster_class, BUILT_IN),
        EnsembleOptions,
        CustomOptions,
    ]
    names = dict.fromkeys(name for table in tables for name in table.model_fields)
    return [f"model.{name}" for name in ("kind", *names)]


def resolve_model(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Fill in defaults and drop the keys of other kinds. Paths become absolute."""
    resolved = _resolve(table, folder)
    used = set(resolved).union(*resolved.get("members", []))
    for name in sorted(set(table) - used):
        if f"model.{name}" not in model_keys():
            raise InputError(unknown_key(f"model.{name}", [*model_keys(), *dotted_keys(Settings)]))
        log.info("model.%s has no effect on the kind %s.", name, resolved["kind"])
    return resolved


def completed(resolved: Mapping[str, Any]) -> dict[str, Any]:
    """Stored settings, with the default of any key that an upgrade has added since."""
    if resolved["kind"] == ENSEMBLE:
        return {**resolved, "members": [completed(member) for member in resolved["members"]]}
    return dict(resolved) if "digest" in resolved else _resolve(resolved, Path())


def build_lineup(resolved: Mapping[str, Any]) -> Lineup:
    if resolved["kind"] == ENSEMBLE:
        return Lineup([_build(member) for member in resolved["members"]], resolved["combine"])
    return Lineup([_build(resolved)])


def _resolve(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    kind = str(table.get("kind", DEFAULT_KIND))
    if kind == ENSEMBLE:
        ensemble = _own_settings(EnsembleOptions, table)
        members = [_resolve_member(member, table, folder) for member in ensemble["members"]]
        return {"kind": kind, **ensemble, "members": members}
    if ".py:" in kind:
        file, _, class_name = kind.rpartition(":")
        path = (folder / Path(file).expanduser()).resolve()
        custom = _own_settings(CustomOptions, table)
        return {"kind": f"{path}:{class_name}", **custom, "digest": _digest(_read_source(path))}
    return {"kind": kind, **_own_settings(forecaster_class(kind), table)}


def _resolve_member(
    member: str | dict[str, Any], ensemble: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """A member takes the ensemble's settings, such as lags, except where it has its own."""
    own = {"kind": member} if isinstance(member, str) else {"kind": DEFAULT_KIND, **member}
    if own["kind"] == ENSEMBLE:
        raise InputError("model.members cannot hold an ensemble. List its members instead.")
    shared = _resolve({**ensemble, "kind": own["kind"]}, folder)
    return resolve_model({**shared, **own}, folder)


def _own_settings(model: type[BaseModel], table: Mapping[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in table.items() if name in model.model_fields}
    return validated(model, own, "model.").model_dump(mode="json")


def _build(resolved: Mapping[str, Any]) -> AnyForecaster:
    settings = dict(resolved)
    kind = settings.pop("kind")
    if "digest" not in settings:
        return forecaster_class(kind).model_validate(settings)
    file, _, class_name = kind.rpartition(":")
    source = _read_source(Path(file))
    if _digest(source) != settings["digest"]:
        raise InputError(f"{file} has changed since these settings were read.")
    return Custom(source=source, class_name=class_name, options=settings["options"])


def _read_source(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"Cannot read the forecaster in model.kind: {error}") from None


def _digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:16]
