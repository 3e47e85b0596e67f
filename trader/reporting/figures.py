"""The parts of charts, as plain dicts: plotly's validated objects are far slower to build.

plotly reads markup in labels and placeholders in hover templates. So users' text goes through
`label`, and never into a template.
"""

import html
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from models.forecaster import Floats
from trader.reporting.document import Figure, Plain
from trader.reporting.privacy import without_folders

# These stand out on white and on near-black, and stay apart for the colour-blind.
BLUE = "#2f74d0"
RED = "#d9603b"
GREY = "#8a929e"
TEAL = "#1b9e8f"
AMBER = "#d39b1a"
PURPLE = "#9467c9"
PALETTE = (BLUE, RED, TEAL, AMBER, PURPLE, "#d45c9c", "#6d9c33", "#45aede", "#a1734f")

MONEY = ",.0f"
PERCENT = ".1%"
RATIO = ".2f"
# Ticks drop the zeros that hovers keep.
TICKS = {MONEY: "~s", PERCENT: ",.2~%", RATIO: ".3~f"}

TALL, MEDIUM, SHORT = 340, 270, 180


def label(text: str) -> str:
    """Text that plotly shows as it is. Like all of a page's text, it names no folder."""
    return html.escape(without_folders(text), quote=False).replace("%", "&#37;")


def labels(texts: Iterable[str]) -> list[str]:
    return list(map(label, texts))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def rounded(values: ArrayLike, digits: int = 4) -> Floats:
    """To significant digits, which keeps the page small."""
    numbers = np.asarray(values, dtype=float)
    sizes = np.abs(np.where(np.isfinite(numbers) & (numbers != 0), numbers, 1))
    # Powers of ten are exact up to 1e22, so the results print with no stray digits.
    decimals = (digits - 1 - np.floor(np.log10(sizes))).clip(max=22)
    up, down = 10 ** decimals.clip(min=0), 10 ** (-decimals).clip(min=0)
    short: Floats = np.round(numbers * up / down) / up * down
    return short


def line(
    series: pd.Series, name: str, colour: str, width: float = 1.4, digits: int = 4, **more: Any
) -> Plain:
    """`series` against its index. A `line` among `more` adds to the stroke's style."""
    return {
        "type": "scatter",
        "mode": "lines" if series.count() > 1 else "markers",
        "name": label(name),
        "x": series.index,
        "y": rounded(series, digits),
        "marker": {"color": colour},
        "line": {"color": colour, "width": width, **more.pop("line", {})},
        **more,
    }


def equity_line(
    equity: pd.Series, name: str, colour: str, width: float = 1.4, **more: Any
) -> Plain:
    return line(equity, name, colour, width, digits=7, **more)


def area(series: pd.Series, name: str, colour: str, **more: Any) -> Plain:
    return line(series, name, colour, 1, fill="tozeroy", fillcolor=faded(colour, 0.16), **more)


def band(lower: pd.Series, upper: pd.Series, name: str, colour: str) -> list[Plain]:
    fill: Plain = {"fill": "tonexty", "fillcolor": faded(colour, 0.14)}
    return [
        line(lower, name, colour, 0, hoverinfo="skip", showlegend=False),
        line(upper, name, colour, 0, hoverinfo="skip", **fill),
    ]


def points(x: Any, y: Any, name: str, colour: str, size: int = 7, **more: Any) -> Plain:
    marker = {"color": colour, "size": size, **more.pop("marker", {})}
    trace = {"type": "scatter", "mode": "markers", "name": label(name), "marker": marker}
    return trace | {"x": x, "y": y, **more}


def bars(x: Any, y: Any, name: str, colour: str | list[str], **more: Any) -> Plain:
    return {"type": "bar", "name": label(name), "x": x, "y": y, "marker": {"color": colour}, **more}


def signed_colours(limit: float) -> Plain:
    """A heat map's scale: red at -`limit`, clear at 0 and blue at `limit`."""
    scale = [[0, RED], [0.5, faded(RED, 0)], [0.5, faded(BLUE, 0)], [1, BLUE]]
    return {"colorscale": scale, "zmin": -limit, "zmax": limit, "showscale": False}


def axis(form: str, title: str = "", **more: Any) -> Plain:
    """A numeric axis. `form` is a d3 number format."""
    formats = {"hoverformat": form, "tickformat": TICKS.get(form, form)}
    return formats | {"title": {"text": label(title)}, **more}


def category_rows(count: int) -> Plain:
    """The layout of a chart that has a row a name, from the top down."""
    rows = {"type": "category", "autorange": "reversed", "showgrid": False, "dtick": 1}
    return {"yaxis": rows, "height": max(SHORT, 100 + 24 * count), "hovermode": "closest"}


def rule(*, x: float | None = None, y: float | None = None) -> Plain:
    """A dotted line right across a chart."""
    if y is None:
        ends = {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1}
    else:
        ends = {"y0": y, "y1": y, "xref": "paper", "x0": 0, "x1": 1}
    return {"type": "line", "line": {"color": GREY, "width": 1, "dash": "dot"}, **ends}


def chart(traces: list[Plain], **layout: Any) -> Figure:
    return Figure(traces, {"height": MEDIUM, **layout})


def timeline(traces: list[Plain], form: str, height: int = MEDIUM, **layout: Any) -> Figure:
    """A chart by date, whose values have the d3 format `form`. A page's all zoom together."""
    dated = {"meta": "timeline", "xaxis": {"type": "date"}, "yaxis": axis(form)}
    return Figure(traces, dated | {"height": height, **layout})


def equity_views(traces: list[Plain], form: str = MONEY) -> dict[str, Any]:
    """The entries of an equity chart's menu."""
    return {
        "Linear": timeline(traces, form, TALL),
        "Logarithmic": timeline(traces, form, TALL, yaxis=axis(form, type="log")),
        "Return over the dates shown": timeline(traces, PERCENT, TALL, meta="rebased"),
    }


def evenly(count: int, most: int) -> list[int]:
    """At most `most` evenly spaced positions out of `count`, from the first to the last."""
    places: list[int] = np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()
    return places
