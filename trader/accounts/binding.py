"""Compares a config with the settings that its account is bound to."""

import json
from collections.abc import Mapping
from typing import Any

from trader.config.reader import Config
from trader.config.registry import BUILT_IN, forecaster_class
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.dataset import resolve_targets

# Where the data comes from and how the service runs can change without changing a result.
OPERATIONAL_DATA = ("files", "end", "offline", "format", "declare")
# These define the targets' frozen prices and the money, so another value means another account.
FIXED = (
    "data.frequency",
    "data.start",
    "trading.cash",
    "trading.instruments",
    "trading.start",
    "trading.targets",
)
# These follow from the config even where it does not name them, so they have no default to move.
ALWAYS_NAMED = ("data.symbols", "data.only", "model.digest", "model.imports")


def bound_settings(stored: Settings, config: Config, symbols: list[str]) -> Settings:
    """The settings to step on with. Keys that the config does not name keep their stored values."""
    kind = {} if _names(config.raw, "model.kind") else {"model.kind": stored.model["kind"]}
    given = config.settings(kind)
    if given.trading.targets == ["all"]:
        given = resolve_targets(given, symbols)
    changes = [text for key, text in differences(stored, given).items() if _names(config.raw, key)]
    if changes:
        raise InputError(
            f"The config differs from the account {stored.name}, so nothing was done:\n  "
            + "\n  ".join(changes)
            + "\nUndo that, or run `trader paper apply` to use it from the next day on."
        )
    return with_operational(stored, given)


def adopted_settings(stored: Settings, config: Config) -> Settings:
    """What `paper apply` would adopt: the config with today's defaults, where those can change."""
    flat = stored.flat()
    return config.settings({key: flat[key] for key in FIXED if not _names(config.raw, key)})


def moved_defaults(stored: Settings, config: Config) -> list[str]:
    """The stored values that the account keeps only because its config does not name them."""
    moved = differences(stored, adopted_settings(stored, config))
    return [text for key, text in moved.items() if not _names(config.raw, key)]


def with_operational(stored: Settings, given: Settings) -> Settings:
    """`stored`, with the values from `given` of the settings that change no result."""
    data = {key: value for key, value in given.data if key in OPERATIONAL_DATA}
    return stored.changed("data", **data).model_copy(update={"paper": given.paper})


def differences(stored: Settings, given: Settings) -> dict[str, str]:
    """By key, each change that would alter the account's results."""
    before, after = _flat(stored), _flat(with_operational(given, stored))
    return {
        key: f"{key}: {json.dumps(before.get(key))} -> {json.dumps(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
        and key != "trading.holdout"  # An account has none.
        and (key in before or not key.endswith(".imports"))  # Release 0.1.0 stored no such hash.
    }


def _flat(settings: Settings) -> dict[str, Any]:
    """Values by dotted key. An ensemble's members are numbered: `model.members.2.lags`."""
    flat = {key: value for key, value in settings.flat().items() if not key.startswith("model.")}
    members = settings.model.get("members", [])
    tables = {f"model.members.{number}": member for number, member in enumerate(members, 1)}
    for prefix, table in {"model": settings.model, **tables}.items():
        flat |= {f"{prefix}.{key}": value for key, value in _completed(table).items()}
    return flat | {"model.members": [member["kind"] for member in members] or None}


def _completed(model: Mapping[str, Any]) -> dict[str, Any]:
    """With the default of any key that an upgrade has added, and that changes nothing."""
    if model["kind"] not in BUILT_IN:
        return dict(model)
    defaults = forecaster_class(model["kind"]).model_construct().model_dump(mode="json")
    return defaults | dict(model)


def _names(raw: Mapping[str, Any], key: str) -> bool:
    """Whether the config, as the user wrote it, sets this dotted key."""
    section, *path = key.split(".")
    table = raw.get(section, {})
    if f"{section}.{key.rpartition('.')[2]}" in ALWAYS_NAMED or not path:
        return True
    if len(path) == 1:
        return path[0] in table
    _, number, name = path  # A member has its own keys, and those of its ensemble.
    member = table.get("members", [])[int(number) - 1 : int(number)]
    return name in table or any(isinstance(own, dict) and name in own for own in member)
