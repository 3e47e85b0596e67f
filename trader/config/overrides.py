"""Settings given as text, `section.key=value`."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from trader.core.errors import InputError

MAX_NESTING = 20
MAX_BRACKETS = 100


def parse_value(text: str) -> Any:
    """Read a TOML value. Bare words, alone or in a list, are text: shells strip quotes."""
    text = text.strip()
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if text.count("[") + text.count("{") > MAX_BRACKETS:
            return text
        if text.startswith("[") and text.endswith("]"):
            return parse_values(text[1:-1])
        if text.startswith("{") and text.endswith("}"):
            return apply_overrides({}, _split_list(text[1:-1]))
        return text


def parse_values(text: str) -> list[Any]:
    """Read values separated by commas, such as `60,120` or `[1,0],[3,2]`."""
    return [parse_value(item) for item in _split_list(text)]


def _split_list(text: str) -> list[str]:
    items, start, depth, quoted = [], 0, 0, False
    for position, character in enumerate(text):
        quoted ^= character == '"'
        if not quoted:
            depth += (character in "[{") - (character in "]}")
            if character == "," and not depth:
                items.append(text[start:position])
                start = position + 1
    return [item for item in (*items, text[start:]) if item.strip()]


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
    _check_nesting([raw, values])
    result = copy.deepcopy(dict(raw))
    for key, value in values.items():
        *sections, name = _key_parts(key)
        table = result
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise InputError(f"Cannot set {key}: {section} is a value, not a section.")
        table[name] = value
    _check_nesting([result])
    return result


def _check_nesting(level: list[Any]) -> None:
    """A level at a time, since anything that recursed would overflow on such input."""
    for _ in range(MAX_NESTING):
        tables = {id(item): item for item in level if isinstance(item, Mapping | list | tuple)}
        level = [
            inner
            for item in tables.values()
            for inner in (item.values() if isinstance(item, Mapping) else item)
        ]
    if level:
        raise InputError(
            f"The settings are nested over {MAX_NESTING} levels deep. None needs that."
        )


def apply_overrides(raw: Mapping[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    assignments = map(split_assignment, overrides)
    return with_values(raw, {key: parse_value(value) for key, value in assignments})


def _key_parts(key: str) -> list[str]:
    """Split at dots outside quotes, so that `data.delay."BRK.B"` has three parts."""
    parts = [""]
    for position, piece in enumerate(key.split('"')):
        first, *rest = [piece] if position % 2 else piece.split(".")
        parts[-1] += first
        parts += rest
    return parts
