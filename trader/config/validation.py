"""Turns pydantic's complaints into messages that name the key and the remedy."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from trader.config.fields import NUMBER_ADVICE
from trader.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
# By pydantic's type of error, where its own words speak of Python.
REASONS = {
    "float_parsing": NUMBER_ADVICE,
    "int_parsing": "write a whole number, such as 1000",
    "bool_parsing": "write true or false",
    **dict.fromkeys(("list_type", "tuple_type"), "it must be a list, in square brackets"),
    **dict.fromkeys(("dict_type", "model_type"), "it must be a table of keys and values"),
}


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the closest choice, or lists them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]}?"
    listed = list(by_lower_case.values())
    return f"Choose from {', '.join(listed[:30])}{', ...' if len(listed) > 30 else ''}."


def dotted_keys(model: type[BaseModel], prefix: str = "") -> list[str]:
    keys = []
    for name, field in model.model_fields.items():
        keys.append(prefix + name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            keys += dotted_keys(field.annotation, f"{prefix}{name}.")
    return keys


def unknown_key(key: str, valid: list[str]) -> str:
    section, _, name = key.rpartition(".")
    if elsewhere := [other for other in valid if other.rpartition(".")[2] == name]:
        return f"Unknown setting {key}. Did you mean {' or '.join(elsewhere)}?"
    siblings = [other for other in valid if other.rpartition(".")[0] == section]
    names = {other.rpartition(".")[2]: other for other in siblings}
    if close := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"Unknown setting {key}. Did you mean {names[close[0]]}?"
    return f"Unknown setting {key}. Choose from {', '.join(siblings)}."


def validated(
    model: type[Model], raw: Mapping[str, Any], prefix: str = "", also: Iterable[str] = ()
) -> Model:
    """Build `model`, or raise InputError. `also` adds keys worth suggesting."""
    try:
        built = model.model_validate(raw)
    except ValidationError as invalid:
        valid = [*dotted_keys(model, prefix), *also]
        problems = []
        for error in invalid.errors():
            key = (prefix + ".".join(map(str, error["loc"]))).rstrip(".")
            reason = error["msg"].removeprefix("Value error, ").rstrip(".")
            reason = REASONS.get(error["type"], reason.replace("Input should be", "it must be"))
            if error["type"] == "extra_forbidden":
                problems.append(unknown_key(key, valid))
            elif isinstance(error["input"], dict):
                problems.append(f"{key}: {reason}.".removeprefix(": "))
            else:
                problems.append(f"{key} = {str(error['input'])[:60]}: {reason}.")
        raise InputError("\n".join(problems[:10])) from None
    _refuse_switched_numbers(built, raw, prefix)
    return built


def _refuse_switched_numbers(built: BaseModel, raw: Mapping[str, Any], prefix: str) -> None:
    """pydantic reads true as 1, which would make `volatility = true` a target of 100%."""
    for key, given in raw.items():
        value = getattr(built, key, None)
        if isinstance(value, BaseModel) and isinstance(given, Mapping):
            _refuse_switched_numbers(value, given, f"{prefix}{key}.")
        elif isinstance(given, bool) and type(value) in (int, float):
            raise InputError(f"{prefix}{key} takes a number, not true or false.")
