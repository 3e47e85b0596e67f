"""Writes api.md from the docstrings: python docs/make_api.py"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import trader
from models.arma.identification import Identification
from models.forecaster import Fit, Forecaster
from trader.accounts.health import Overview
from trader.accounts.outcome import Step
from trader.accounts.statement import Statement
from trader.accounts.verification import Verification
from trader.analysis.fit_diagnostics import FitDiagnostics
from trader.mirror.books import BrokerBooks
from trader.results.comparison import Comparison
from trader.results.fit import FitResult
from trader.results.leads import Leads
from trader.results.run import RunResult
from trader.results.sweep import SweepResult
from trader.runlog.rerun import Rerun
from trader.runlog.side_by_side import SideBySide

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

This page covers everything that `import trader` offers, and what it returns. It is made from the
docstrings, so `help()` gives the same text. For an introduction, see [From Python](python.md).

Many functions share these arguments:

- `config` is the path of a [config file](settings.md), or a dict of the same shape. `None` means
  the defaults, on the sample data.
- `prices` replaces the config's files and symbols. It is a DataFrame of closes or of bars, or a
  dict of those by symbol.
- `db` is the path of the database. In functions that compute a run, `None` keeps it in memory.
- `jobs` is the number of processor cores to use. `None` means all of them.

Returns, rates and proportions are fractions, so 0.01 is 1%, unless a name ends in `_bps` (basis
points, or hundredths of a percent). Money is in the currency of the prices. A command's result
prints as the command does, shows as a table in a notebook, and gives its `--json` by `as_dict()`.

The examples assume `import trader`, `import backtrader as bt`, a DataFrame `returns` with the
columns SPY and QQQ, a DataFrame `bars` of one symbol's prices, a file `SPY.csv`, a config
`etfs.toml` with an open paper account, and a stored run 1 that is named "baseline".
"""
RESULTS = [
    *(RunResult, trader.Result, SweepResult, Comparison, SideBySide, Rerun, Leads),
    *(FitResult, FitDiagnostics, Identification),
    *(Step, Statement, Overview, Verification, BrokerBooks),
]
# Members that the packages call on each other, and that users have no use for.
INTERNAL = {
    *("aimed_at", "check", "fit_scheduled", "fit_values", "forecast_each", "prepare", "presample"),
    *("cautions", "columns", "overview", "read", "rows_needed", "tables", "lag_weights"),
    *("coefficient_matrix", "inclusion_matrix", "mask_of", "forecast_means", "intercept"),
    *("as_dict", "common_notes", "config_names_prices", "judged", "page", "slices", "terms_on"),
    *("error_inflation", "past"),
}
# In a docstring, an example is a block that follows a blank line and is indented by four spaces.
EXAMPLE = re.compile(r"(?<=\n\n) {4}.*(?:\n+ {4}.*)*")


def public(wanted: Callable[[Any], bool]) -> dict[str, Any]:
    """What `trader` and its modules offer, by dotted name."""
    found = {f"trader.{name}": getattr(trader, name) for name in sorted(dir(trader), key=str.lower)}
    for prefix, module in list(found.items()):
        if inspect.ismodule(module):
            found |= {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    return {name: each for name, each in found.items() if wanted(each)}


def sections() -> dict[str, dict[str, Any]]:
    """The functions and classes of each section, by the names under which it lists them."""
    functions, classes = public(inspect.isfunction), public(inspect.isclass)
    models = {name: each for name, each in classes.items() if issubclass(each, Forecaster)}
    fits = [Fit, *(each.fit_type for each in models.values())]
    return {
        "Functions": functions,
        "Results": {each.__name__: each for each in RESULTS},
        "Models": {"Forecaster": Forecaster} | models,
        "Fitted models": {each.__name__: each for each in fits},
        "Backtrader classes and errors": {
            name: each for name, each in classes.items() if each not in [*RESULTS, *models.values()]
        },
    }


def examples(documented: Any) -> list[str]:
    return [textwrap.dedent(block) for block in EXAMPLE.findall(inspect.getdoc(documented) or "")]


def returned_classes(function: Any) -> list[str]:
    """By name, since a class that is imported lazily appears in an annotation only as text."""
    return re.findall(r"\b[A-Z]\w+", str(inspect.signature(function).return_annotation))


def reference() -> str:
    listed = sections()
    names = {each: name for section in listed.values() for name, each in section.items()}
    parts = [INTRODUCTION]
    for title, section in listed.items():
        parts.append(f"## {title}\n")
        for name, each in section.items():
            describe = _class if inspect.isclass(each) else _function
            parts.append(f"### `{name}`\n\n" + "\n\n".join(describe(each, names)) + "\n")
    return "\n".join(parts)


def _function(function: Any, names: dict[Any, str]) -> Iterator[str]:
    returned = " or ".join(
        _link(name) for name in returned_classes(function) if name in names.values()
    )
    yield f"`{names[function]}({_parameters(function)})`" + (returned and f" → {returned}")
    yield _markdown(function)


def _class(kind: Any, names: dict[Any, str]) -> Iterator[str]:
    yield _markdown(kind)
    parent = next((base for base in kind.__mro__[1:] if base in names), object)
    if parent is not object:
        yield f"It also has the members of {_link(names[parent])}."
    if issubclass(kind, Forecaster) and kind.model_fields:
        yield f"Fitting it gives {_link(names[kind.fit_type])}."
        rows = [_argument(name, field) for name, field in kind.model_fields.items()]
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    if members := list(_members(kind, parent)):
        yield "\n".join(members)


def _argument(name: str, field: Any) -> str:
    meaning = field.description
    if get_origin(field.annotation) is Literal:
        meaning += f" One of {', '.join(f'`{each}`' for each in get_args(field.annotation))}."
    return f"| `{name}={field.default!r}` | {meaning} |"


def _members(kind: Any, parent: Any) -> Iterator[str]:
    """The methods and properties that have a docstring, other than those listed for `parent`."""
    own = {}
    for base in reversed(kind.__mro__):
        if base not in parent.__mro__ and base.__module__.startswith(("trader", "models")):
            own |= vars(base)
    for name, member in own.items():
        is_public = hasattr(member, "__get__") and name[0] != "_" and name not in INTERNAL
        if is_public and member.__doc__:
            call = f"({_parameters(member)})" if inspect.isfunction(member) else ""
            prose = EXAMPLE.sub("", inspect.cleandoc(member.__doc__))
            yield f"- `.{name}{call}`: {' '.join(prose.split())}"


def _markdown(documented: Any) -> str:
    text = inspect.getdoc(documented) or ""
    return EXAMPLE.sub(lambda block: f"```python\n{textwrap.dedent(block[0])}\n```", text)


def _link(name: str) -> str:
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _parameters(function: Any) -> str:
    """As in the signature, without `self` and the annotations."""
    plain = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(plain))[1:-1]


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
