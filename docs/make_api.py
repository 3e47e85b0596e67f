"""Writes api.md from the docstrings: python docs/make_api.py"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import trader

PAGE = Path(__file__).with_name("api.md")
HEADING = """# API reference

Everything that `import trader` offers. [From Python](python.md) is the introduction. This page is
made from the docstrings, so `help()` gives the same text.
"""


def reference() -> str:
    public = {name: getattr(trader, name) for name in sorted(dir(trader), key=str.lower)}
    parts = [HEADING, "## Functions\n"]
    parts += [
        _function(f"trader.{name}", each)
        for name, each in public.items()
        if inspect.isfunction(each)
    ]
    for name, module in public.items():
        if inspect.ismodule(module):
            parts.append(f"## `trader.{name}`\n")
            parts += [
                _function(f"trader.{name}.{each}", getattr(module, each)) for each in module.__all__
            ]
    parts.append("## Classes\n")
    parts += [_class(name, each) for name, each in public.items() if inspect.isclass(each)]
    return "\n".join(parts)


def _function(name: str, function: Any) -> str:
    return f"### `{name}`\n\n`{name}({_parameters(function)})`\n\n{inspect.getdoc(function)}\n"


def _class(name: str, kind: Any) -> str:
    text = f"### `trader.{name}`\n\n{inspect.getdoc(kind)}\n"
    if rows := [*_settings(kind), *_members(kind)]:
        text += "\n| Name | Meaning |\n|---|---|\n" + "".join(f"| `{a}` | {b} |\n" for a, b in rows)
    return text


def _settings(kind: Any) -> Iterator[tuple[str, str]]:
    for name, field in getattr(kind, "model_fields", {}).items():
        if field.description:
            yield f"{name}={field.default!r}", field.description


def _members(kind: Any) -> Iterator[tuple[str, str]]:
    """A model's methods are the same for every kind, and `trader.Result` has the rest."""
    if kind is not trader.Result:
        return
    for name, member in inspect.getmembers(kind):
        described = callable(member) or hasattr(member, "__get__")
        if described and not name.startswith("_") and member.__doc__:
            call = f"({_parameters(member)})" if inspect.isfunction(member) else ""
            yield (
                f".{name}{call}",
                " ".join(inspect.cleandoc(member.__doc__).split("\n\n")[0].split()),
            )


def _parameters(function: Any) -> str:
    signature = inspect.signature(function)
    plain = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(plain))[1:-1]


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
