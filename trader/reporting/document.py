"""What a report is made of. Every string here is plain text, which the templates escape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from trader.text.terminal import Table

Plain = dict[str, Any]


class Figure(NamedTuple):
    """A chart in plotly's own terms. Values may be arrays and dates."""

    traces: list[Plain]
    layout: Plain


class Shaded(NamedTuple):
    """A cell of a HeatMap. `strength` runs from -1 (red) to 1 (blue)."""

    text: str = ""
    strength: float = 0.0
    tip: str = ""
    marked: bool = False
    run: int | None = None  # which the dashboard links to


class HeatMap(NamedTuple):
    """A table of coloured cells. Each row has a name, and `corner` heads those names."""

    corner: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Shaded]]]


class PeriodTable(NamedTuple):
    """The whole run's figures. The page computes those of any other dates from `series`."""

    whole: Table
    series: Plain


class DayPicker(NamedTuple):
    """Explains any of `dates`. `explain(rows)` gives the data for a range of them."""

    dates: pd.DatetimeIndex
    explain: Callable[[range], Plain]
    in_file: range  # the rows that a report file has room for


View = Figure | HeatMap | Table | PeriodTable | DayPicker | str


class Choice(NamedTuple):
    """An entry of a block's menu. Choosing its `target` or `model` switches every menu to it."""

    label: str
    target: str = ""
    model: str = ""


@dataclass(frozen=True)
class Block:
    """One exhibit, and how to read it. If `views` names several, the reader picks one."""

    title: str
    caption: str
    views: View | dict[str, View] | dict[Choice, View]
    half: bool = False  # shares its row on a wide screen
    folded: bool = False
    export: str = ""  # the table of `trader export` that holds its data in full

    @property
    def choices(self) -> dict[Choice, View]:
        if not isinstance(self.views, dict):
            return {Choice(""): self.views}
        return {
            name if isinstance(name, Choice) else Choice(name): view
            for name, view in self.views.items()
        }


class Section(NamedTuple):
    """A part of the page with a link at the top. `remarks` stand above its blocks."""

    title: str
    blocks: list[Block]
    remarks: Sequence[str] = ()


class Deferred(NamedTuple):
    """A section that is slow to make. The dashboard shows the rest of the page first."""

    title: str
    build: Callable[[], Section]


def built(section: Section | Deferred) -> Section:
    return section.build() if isinstance(section, Deferred) else section


class Tile(NamedTuple):
    """One of the few figures behind the verdict. The glossary explains it, by its label."""

    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Document:
    """A page: a heading, whose first sentence is set large, figures, notes and sections."""

    title: str
    verdict: str
    tiles: list[Tile]
    notes: list[str]
    sections: Sequence[Section | Deferred]
    warnings: list[str] = field(default_factory=list)
    # When a running account's page should have been rewritten, in ISO format.
    expires: str | None = None
