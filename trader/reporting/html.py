"""From documents to HTML."""

import base64
import hashlib
import importlib.resources
import re
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from pydantic_core import to_json

from trader.reporting.document import Document, Figure
from trader.text.html import templates


def render(document: Document) -> str:
    """A whole report, which needs no other file."""
    charts = _Charts()
    scripts = [
        _asset("plotly", "package_data/plotly.min.js"),
        _asset("trader.reporting", "templates/charts.js"),
    ]
    finding, *reasons = re.split(r"(?<=[.:]) ", document.verdict, maxsplit=1)
    return (
        templates("trader.reporting")
        .get_template("report.html")
        .render(
            document=document,
            finding=finding,
            reasons="".join(reasons),
            charts=charts,
            scripts=scripts,
            allowed_scripts=" ".join(map(_fingerprint, scripts)),
        )
    )


class _Charts:
    """A page's figures as JSON. An array that several of them use is written once."""

    def __init__(self) -> None:
        self._figures: list[Figure] = []
        self._arrays: dict[bytes, int] = {}

    def add(self, figure: Figure) -> int:
        self._figures.append(figure)
        return len(self._figures) - 1

    def as_json(self) -> Markup:
        figures = to_json(self._figures, fallback=self._reference, inf_nan_mode="null")
        text = b'{"figures":%b,"arrays":[%b]}' % (figures, b",".join(self._arrays))
        # Nothing inside may end the script element that holds it.
        return Markup(text.decode().replace("<", r"\u003c"))

    def _reference(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value)
        if isinstance(value, pd.DatetimeIndex):
            array = np.datetime_as_string(array, "D")
        text = to_json(array.tolist(), inf_nan_mode="null")
        if array.dtype.kind == "f":
            text = text.replace(b".0,", b",")
        return {"array": self._arrays.setdefault(text, len(self._arrays))}


def _asset(package: str, name: str) -> Markup:
    return Markup(importlib.resources.files(package).joinpath(name).read_text("utf-8"))


def _fingerprint(script: str) -> str:
    """How a content security policy names the one script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
