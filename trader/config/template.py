"""Writes a commented config."""

import textwrap
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import tomli_w
from pydantic import BaseModel

from trader.config.registry import BUILT_IN, ENSEMBLE, settings_class
from trader.config.settings import Settings

KIND_COMMENT = f'{", ".join([*BUILT_IN, ENSEMBLE, "estimator"])} or "file.py:Class"'
# Written out even at their defaults, since most users change them.
PROMINENT = {
    "kind",
    "estimator",
    "lags",
    "window",
    "retrain_every",
    "fill",
    "cash",
    "commission_bps",
    "slippage_bps",
}
# Shown, commented out, for settings that have no default worth showing.
EXAMPLES: dict[str, Any] = {
    "files": ["SPY.csv", "QQQ.csv"],
    "symbols": ["SPY", "QQQ"],
    "only": ["SPY"],
    "start": date(2010, 1, 4),
    "end": date(2020, 12, 31),
    "transform": {"^TNX": "difference"},
    "derived": ["SPY.range", "SPY.return_20"],
    "delay": {"WTI": 1},
    "index": {"NIKKEI": True},
    "exchange": {"N225": "XTKS"},
    "anchor": date(2005, 1, 3),
    "targets": ["SPY"],
    "instruments": {"^GSPC": "SPY"},
    "benchmark": "SPY",
    "holdout": date(2019, 1, 2),
    "stop_loss": 0.1,
    "max_drawdown": 0.25,
    "weights": {"SPY": 0.6, "QQQ": 0.4},
    "neutral": 2,
    "volatility": 0.1,
    "max_gross": 1.0,
    "drift": 0.1,
    "report": "account.html",
}
# Left out while they are at their defaults.
SELDOM_NEEDED = {"format", "search", "bias_term", "declare"}
WIDTH = 100
SECTIONS = ("data", "model", "schedule", "trading", "positions", "costs", "paper")


def config_text(settings: Settings, heading: str, *, pin_model: bool = False) -> str:
    """Settings at their defaults are commented out. `pin_model` writes out all of the model's."""
    lines = [
        *_comment(heading),
        "",
        *_commented(_assignment("name", settings.name), "names the paper account"),
    ]
    for name in SECTIONS:
        lines += ["", f"[{name}]"]
        if name == "model":
            lines += _model_lines(settings.model, pin_model)
        else:
            section = getattr(settings, name)
            lines += _lines(type(section), section.model_dump(exclude_none=True), pin=False)
    return "\n".join(lines) + "\n"


def _model_lines(table: Mapping[str, Any], pin: bool) -> Iterator[str]:
    kind = table["kind"]
    yield from _commented(_assignment("kind", kind), KIND_COMMENT)
    yield from _lines(settings_class(kind), table, pin)


def _lines(model: type[BaseModel], values: Mapping[str, Any], pin: bool) -> Iterator[str]:
    defaults = model().model_dump(mode="json", exclude_none=True)
    for key, field in model.model_fields.items():
        value, default = values.get(key), defaults.get(key)
        comment = (field.description or "").removesuffix(".")
        comment = comment[:1].lower() + comment[1:]
        if value is not None and (pin or value != default or key in PROMINENT):
            yield from _commented(_assignment(key, value), comment)
        elif key in EXAMPLES:
            yield from _commented(f"# {_assignment(key, EXAMPLES[key])}", f"example: {comment}")
        elif default is not None and key not in SELDOM_NEEDED:
            yield from _commented(f"# {_assignment(key, default)}", comment)


def _commented(line: str, comment: str) -> Iterator[str]:
    """The comment stands beside the line if it fits, and otherwise above it."""
    if len(beside := f"{line:<28} # {comment}") <= WIDTH:
        yield beside if comment else line
    else:
        yield from _comment(comment)
        yield line


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent="# ", subsequent_indent="# ")


def _assignment(key: str, value: Any) -> str:
    quoted_key = tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
    return f"{quoted_key} = {_inline(value)}"


def _inline(value: Any) -> str:
    """On one line, which tomli_w will not do for lists and tables."""
    if isinstance(value, Mapping):
        pairs = [_assignment(key, item) for key, item in value.items() if item is not None]
        return f"{{ {', '.join(pairs)} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"_": value}).removeprefix("_ = ").removesuffix("\n")
