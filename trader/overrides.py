"""Settings given as text, `section.key=value`."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from trader.errors import InputError


def parse_value(text: str) -> Any:
    """Read a TOML value. Bare words, alone or in a list, are text: shells strip quotes."""
    text = text.strip()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if text.startswith("[") and text.endswith("]") and text.count("[") == 1:
            return [parse_value(item) for item in text[1:-1].split(",")]
        return text


def split_assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    # A quoted key may hold "=", as Yahoo's symbols do.
    while equals and key.count('"') % 2:
        more, equals, value = value.partition("=")
        key = f"{key}={more}"
    if not equals or not key.strip():
        raise InputError(f"Cannot read {text!r}. Write section.key=value, as in model.lags=3.")
    return key.strip(), value


def with_values(raw: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of nested settings with each dotted key set."""
    result = copy.deepcopy(dict(raw))
    for key, value in values.items():
        *sections, name = _key_parts(key)
        table = result
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"Cannot set {key}: {section} is a value, not a section.")
        table[name] = value
    return result


def apply_overrides(raw: Mapping[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    assignments = map(split_assignment, overrides)
    return with_values(raw, {key: parse_value(value) for key, value in assignments})


def _key_parts(key: str) -> list[str]:
    """Split at dots outside quotes, so that `data.series."BRK.B".delay` has four parts."""
    parts = [""]
    for position, piece in enumerate(key.split('"')):
        first, *rest = [piece] if position % 2 else piece.split(".")
        parts[-1] += first
        parts += rest
    return parts
