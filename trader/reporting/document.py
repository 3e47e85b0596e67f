"""What a report is made of. Every string here is plain text, which the templates escape."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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


class HeatMap(NamedTuple):
    corner: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Shaded]]]


View = Figure | HeatMap | Table | str


@dataclass(frozen=True)
class Block:
    """One exhibit, and how to read it. If `views` names several, the reader picks one."""

    title: str
    caption: str
    views: View | dict[str, View]
    half: bool = False  # shares its row on a wide screen
    folded: bool = False

    @property
    def named_views(self) -> dict[str, View]:
        return self.views if isinstance(self.views, dict) else {"": self.views}


class Section(NamedTuple):
    title: str
    blocks: list[Block]
    remarks: Sequence[str] = ()


class Tile(NamedTuple):
    """One of the few figures behind the verdict."""

    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Document:
    title: str
    verdict: str
    tiles: list[Tile]
    notes: list[str]
    sections: list[Section]
    warnings: list[str] = field(default_factory=list)
    # When a running account's page should have been rewritten, in ISO format.
    expires: str | None = None
