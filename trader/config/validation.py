"""Turns pydantic's complaints into messages that name the key and the remedy."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from trader.config.fields import NUMBER_ADVICE
from trader.core.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
# By pydantic's type of error, where its own words speak of Python. Braces take the error's context.
REASONS = {
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), NUMBER_ADVICE),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "write one whole number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "write true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "write a list, in square brackets"),
    "string_type": "write one name, in quotes",
    "string_too_short": "it cannot be empty",
    "string_too_long": "it can have at most {max_length} characters",
    "too_short": "list at least {min_length}",
    "too_long": "list at most {max_length}",
    "greater_than_equal": "it must be at least {ge:,.15g}",
    "less_than_equal": "it must be at most {le:,.15g}",
    "dict_type": "write names with their values, as in {{ NAME = value }}",
    "model_type": "it is a section, so set one of the keys in it",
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
        # A value that fits none of several types has an error for each. The first will do.
        problems: dict[str, str] = {}
        for error in invalid.errors():
            key = (prefix + ".".join(_written_path(raw, error["loc"]))).rstrip(".")
            is_unknown = error["type"] == "extra_forbidden"
            problems.setdefault(
                key, unknown_key(key, valid) if is_unknown else _problem(key, error)
            )
        raise InputError("\n".join(list(problems.values())[:10])) from None
    _refuse_booleans_as_numbers(built, raw, prefix)
    return built


def _written_path(value: Any, location: tuple[int | str, ...]) -> Iterator[str]:
    """The keys that lead to an error, without the names of types that pydantic adds."""
    for part in location:
        if not isinstance(value, Mapping) or part not in value:
            return
        yield str(part)
        value = value[part]


def _problem(key: str, error: ErrorDetails) -> str:
    if error["type"] in REASONS:
        reason = REASONS[error["type"]].format_map(error.get("ctx", {}))
    else:
        reason = error["msg"].removeprefix("Value error, ").replace("Input should be", "it must be")
    is_key = error["loc"][-1:] == ("[key]",)
    if is_key or isinstance(error["input"], dict):
        # An unquoted BRK.B is read as a key B inside a table BRK.
        is_dotted = key.count(".") > 1 and isinstance(error["input"], dict)
        advice = ' Put a symbol that contains a dot in quotes, as in "BRK.B".' if is_dotted else ""
        return f"{key}: {reason.rstrip('.')}.{advice}".removeprefix(": ")
    return f"{key} = {str(error['input'])[:60]}: {reason.rstrip('.')}."


def _refuse_booleans_as_numbers(built: object, raw: Mapping[str, Any], prefix: str) -> None:
    """pydantic reads true as 1, which would make `volatility = true` a target of 100%."""
    for key, given in raw.items():
        value = built.get(key) if isinstance(built, dict) else getattr(built, str(key), None)
        if isinstance(given, Mapping):
            _refuse_booleans_as_numbers(value, given, f"{prefix}{key}.")
        elif isinstance(given, bool) and type(value) in (int, float):
            raise InputError(f"{prefix}{key} takes a number, not true or false.")
