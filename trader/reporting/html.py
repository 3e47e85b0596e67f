"""From documents to HTML, as a file that stands alone or as a page of the dashboard."""

import base64
import functools
import gzip
import hashlib
import importlib.resources
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from markupsafe import Markup, escape
from pydantic_core import to_json

from trader.reporting.document import Deferred, Document, Section, built
from trader.reporting.glossary import MEANINGS
from trader.reporting.privacy import without_folders
from trader.text.html import commands, templates

SIGNATURE = re.compile(
    rb"default-src 'none'; script-src .+; style-src 'unsafe-inline'; img-src data: blob:"
)
# They run as one script, in this order.
SCRIPTS = ("common", "period", "gestures", "charts", "period_table", "menus", "day", "page")


def render(document: Document) -> str:
    """A whole report, which needs no other file."""
    sections = [
        render_section(built(section), place) for place, section in enumerate(document.sections)
    ]
    scripts = [plotly_script(), report_script()]
    return (
        environment()
        .get_template("report.html")
        .render(
            document=document,
            sections=sections,
            scripts=scripts,
            allowed_scripts=Markup(" ".join(map(_fingerprint, scripts))),
        )
    )


def is_report(path: Path) -> bool:
    """Whether the file begins as the reports of every version have."""
    with path.open("rb") as file:
        head = file.read(1000)
    return head.startswith(b"<!doctype html>") and SIGNATURE.search(head) is not None


def render_section(section: Section | Deferred, place: int, address: str | None = None) -> Markup:
    """A section with its data. In the dashboard, `address` is that of its page."""
    template = environment().get_template("section.html")
    return Markup(
        template.render(
            section=section, place=place, address=address and escape(address), data=_SectionData()
        )
    )


@functools.cache
def environment(*packages: str) -> Environment:
    """The templates of reports and of `packages`. No text that they print names a folder."""
    found = templates(*packages, "trader.reporting")
    found.finalize = _public
    found.filters |= {"commands": lambda text: commands(_public(text)), "headed": _headed}
    found.globals["meanings"] = MEANINGS
    return found


@functools.cache
def plotly_script() -> Markup:
    return _asset("plotly", "package_data/plotly.min.js")


@functools.cache
def report_script() -> Markup:
    return Markup("\n").join(_asset("trader.reporting", f"scripts/{name}.js") for name in SCRIPTS)


def encode(value: Any) -> bytes:
    """JSON for the page's scripts. An array that occurs several times is written once.

    Dates become ISO text, and missing values null.
    """
    places: dict[tuple[object, ...], int] = {}
    arrays: list[bytes] = []

    def reference(item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        array = np.asarray(item)
        key = (
            array.dtype,
            array.shape,
            *(array.flat if array.dtype == object else [array.tobytes()]),
        )
        if key not in places:
            places[key] = len(arrays)
            values = array.astype("datetime64[D]") if array.dtype.kind == "M" else array
            arrays.append(to_json(values.tolist(), inf_nan_mode="null"))
        return {"array": places[key]}

    body = to_json(value, fallback=reference, inf_nan_mode="null")
    return b'{"body":%b,"arrays":[%b]}' % (body, b",".join(arrays))


class _SectionData:
    """What a section's scripts draw. The template adds items, and prints them at its end."""

    def __init__(self) -> None:
        self.items: list[Any] = []

    def add(self, item: Any) -> int:
        self.items.append(item)
        return len(self.items) - 1

    def packed(self) -> Markup:
        return Markup(base64.b64encode(gzip.compress(encode(self.items), 3, mtime=0)).decode())


def _public(value: Any) -> Any:
    return without_folders(value) if type(value) is str else value


def _headed(verdict: str) -> tuple[str, str]:
    """The verdict's first clause, which is the page's heading, and the rest."""
    finding, *reasons = re.split(r"(?<=[.:])\s", verdict, maxsplit=1)
    return finding, "".join(reasons)


def _asset(package: str, name: str) -> Markup:
    return Markup(importlib.resources.files(package).joinpath(name).read_text("utf-8"))


def _fingerprint(script: str) -> str:
    """How a content security policy names a script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
