"""The `[model]` tables of users' own forecasters and estimators, from files and from objects.

A table is plain data, and reading one runs no code. It names a file or an object, and holds a hash
of it. An object lives only in the process that was given it.
"""

import copy
import hashlib
import json
import re
import tokenize
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from models.forecaster import AnyForecaster
from strategies.rules import SettingsTable
from trader.core.errors import InputError

ESTIMATOR = "estimator"
# Starts the name of an object, as in "python:Momentum".
OBJECT = "python:"
# The keys that are set for the user, and that identify the code.
HASHES = ("digest", "imports")

_objects: dict[str, object] = {}  # by digest


class CustomOptions(SettingsTable):
    options: dict[str, Any] = Field({}, description="keyword arguments for your class")


class EstimatorOptions(SettingsTable):
    estimator: str = Field(
        "sklearn.linear_model.Ridge", description='a class, or "file.py:name" for one of your own'
    )
    options: dict[str, JsonValue] = Field({}, description="keyword arguments for the estimator")
    lags: int = Field(5, ge=1, le=100, description="past days of each series to use")
    seed: int = Field(0, ge=0, lt=2**32, description="fills in every random_state that is None")


def object_table(model: Any) -> dict[str, Any]:
    """The table of an estimator or a forecaster. It is copied, so later changes do not count."""
    from models.estimator_names import described
    from models.fingerprint import fingerprint

    is_class = isinstance(model, type)
    name = (model if is_class else type(model)).__name__
    is_estimator = hasattr(model, "predict") and not hasattr(model, "forecast")
    if not hasattr(model, "fit") or not (is_estimator or hasattr(model, "forecast")):
        raise InputError(
            f"A {name} is not a model. Give a regressor with fit and predict, such as Ridge(), or"
            " a forecaster with fit and forecast, such as trader.VAR()."
        )
    if is_estimator and not is_class and (table := described(model)):
        return {"kind": ESTIMATOR, **table}
    try:
        kept = copy.deepcopy(model)
        digest = fingerprint(kept)
    except Exception as error:  # Copying runs the object's own code.
        raise InputError(
            f"This {name} cannot be copied for each fit: {error}. Create such things inside its"
            " methods, not in its attributes or in the global variables that they read."
        ) from error
    _objects[digest] = kept
    named = {"estimator" if is_estimator else "kind": OBJECT + name, "digest": digest}
    # A class takes the config's options, and an object has its own.
    return {"kind": ESTIMATOR} | named | ({} if is_class else {"options": {}})


def with_code_hashes(
    table: dict[str, Any], given: Mapping[str, Any], folder: Path
) -> dict[str, Any]:
    """A validated table with an absolute path, and with hashes of the code as it is now."""
    from models.fingerprint import imports_digest, modules_digest

    key = _naming_key(table)
    if table[key].startswith(OBJECT):
        return table | {"digest": given.get("digest", "")}
    if ".py:" not in table[key]:
        names = re.findall(r'"estimator": "(\w+)', json.dumps(table))  # a pipeline's steps too
        hashes = {"imports": modules_digest(names)}
    else:
        file, _, name = table[key].rpartition(":")
        path = (folder / Path(file).expanduser()).resolve()
        source = _read_source(path, key)
        table = table | {key: f"{path}:{name}"}
        digest = hashlib.sha256(source.encode()).hexdigest()[:16]
        hashes = {"digest": digest, "imports": imports_digest(source)}
    return table | {name: digest for name, digest in hashes.items() if digest}


def build_user_model(table: Mapping[str, Any]) -> AnyForecaster:
    """Build the forecaster without running its code. Code that has changed since is refused."""
    from models.custom import Custom
    from models.estimator import Estimator
    from models.fingerprint import fingerprint

    key = _naming_key(table)
    fields = {"source": "", "class_name": table[key], "dependencies": table.get("imports", "")}
    if table[key].startswith(OBJECT):
        name = table[key].removeprefix(OBJECT)
        if (prototype := _objects.get(table["digest"])) is None:
            raise InputError(
                f"The model was a Python object, a {name}, and objects are not stored. Pass it"
                f' again as model=, or put it in a file and set model.{key} = "file.py:{name}".'
            )
        # Afresh, as its class or the globals that it reads may have changed since.
        fields |= {"class_name": name, "dependencies": fingerprint(prototype)}
        fields["prototype"] = prototype
    else:
        now = with_code_hashes(dict(table), {}, Path())
        if any(now.get(name) != table[name] for name in HASHES if name in table):
            raise InputError(
                f"{table[key]}, or a module that it imports, has changed since these settings were"
                " read. For a paper account, `trader paper apply` adopts the change."
            )
        if ".py:" in table[key]:
            file, _, name = table[key].rpartition(":")
            fields |= {"source": _read_source(Path(file), key), "class_name": name}
    if key == "kind":
        return Custom(**fields, options=table["options"])
    return Estimator(**fields, **{name: table[name] for name in ("options", "lags", "seed")})


def _naming_key(table: Mapping[str, Any]) -> str:
    return "estimator" if table["kind"] == ESTIMATOR else "kind"


def _read_source(path: Path, key: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"Cannot read the file in model.{key}: {error}") from None
