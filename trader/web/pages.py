"""The pages of runs, each kept for as long as it is still true."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from werkzeug.exceptions import BadRequest, NotFound

from storage import runs as stored_runs
from storage.database import Database
from storage.errors import StorageError
from storage.runs import RunRow
from trader.core.errors import InputError
from trader.reporting import html
from trader.reporting.document import (
    DayPicker,
    Deferred,
    HeatMap,
    PeriodTable,
    Plain,
    Section,
    built,
)
from trader.reporting.privacy import without_folders
from trader.reporting.report import build_document
from trader.runlog.lookup import open_run
from trader.runlog.side_by_side import SideBySide
from trader.text import numbers
from trader.text.terminal import Table
from trader.web.related import related_runs

T = TypeVar("T")

PAGES_KEPT = 8
# A verdict allows for the other runs in the database, and an account's health for the time.
FRESH_SECONDS = 30.0


class RunPage:
    """The page of one run, or of several side by side. Hold its `lock` to use it."""

    def __init__(self, database: Database, rows: list[RunRow], changed: object) -> None:
        self.lock = threading.Lock()
        self.ids = ",".join(str(row.id) for row in rows)
        self._database, self._rows, self._changed = database, rows, changed
        self._made = time.monotonic()
        self._results = [open_run(database, row.id) for row in rows]
        self._document = build_document(
            self._results[0] if len(rows) == 1 else SideBySide(self._results)
        )
        self._sections = list(self._document.sections)
        self._rendered: dict[int, str] = {}

    def is_current(self, rows: list[RunRow], changed: object) -> bool:
        """An account's page is remade after any write. A run's survives others' for a while."""
        is_recent = time.monotonic() - self._made < FRESH_SECONDS
        if any(row.kind == "paper" for row in rows):
            return changed == self._changed and is_recent
        return rows == self._rows and (changed == self._changed or is_recent)

    @cached_property
    def whole_html(self) -> str:
        """With a placeholder for each slow section, which the browser then fetches."""
        sections = [
            html.render_section(section, place, f"/runs/{self.ids}")
            for place, section in enumerate(self._document.sections)
        ]
        related = list(related_runs(self._database, self._results))
        exports = self._results[0].exports if len(self._results) == 1 else ()
        return render(
            "run.html",
            document=self._document,
            sections=sections,
            related=related,
            exports=exports,
            ids=self.ids,
        )

    def section_html(self, place: int) -> str:
        if place not in self._rendered:
            address = f"/runs/{self.ids}"
            self._rendered[place] = html.render_section(self._section(place), place, address)
        return self._rendered[place]

    def explain(self, day: str) -> Plain:
        ready = (each for each in self._sections if not isinstance(each, Deferred))
        views = (block.views for section in ready for block in section.blocks)
        picker = next((view for view in views if isinstance(view, DayPicker)), None)
        if picker is None or day not in (dates := picker.dates.strftime("%Y-%m-%d")):
            raise NotFound(f"Run {self.ids} has no day {day} to explain.")
        row = dates.get_loc(day)
        return picker.explain(range(row, row + 1))

    def export(self, name: str) -> pd.DataFrame:
        """What `trader export` prints."""
        if len(self._results) > 1 or name not in self._results[0].exports:
            raise NotFound(f"Run {self.ids} has no table {name}.")
        return self._results[0].table(name)

    def table(self, section: int, block: int, view: int) -> pd.DataFrame:
        """A table as the page shows it."""
        choices = _at(self._section(section).blocks, block).choices
        shown = _at(list(choices.values()), view)
        if isinstance(shown, PeriodTable):
            shown = shown.whole
        if isinstance(shown, HeatMap):
            rows = [[name, *(cell.text for cell in cells)] for name, cells in shown.rows]
            shown = Table([shown.corner, *shown.columns], rows)
        if not isinstance(shown, Table):
            raise NotFound("That is not a table.")
        cells = [[without_folders(str(cell)) for cell in row] for row in shown.rows]
        return pd.DataFrame(cells, columns=shown.header)

    def _section(self, place: int) -> Section:
        section = self._sections[place] = built(_at(self._sections, place))
        return section

    def release(self) -> None:
        """Let go of the database's file, so that it can be replaced."""
        self._database.close()


class Pages:
    """The pages of the database at `path`. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._kept: dict[str, RunPage] = {}  # the latest used last
        self._lock = threading.Lock()

    @contextmanager
    def open(self, runs: str) -> Iterator[RunPage]:
        """The page of a run's id or name, or of several ids with commas between them."""
        page = self._current(runs)
        with self._lock:
            self._kept.pop(runs, None)
            self._kept = dict([*self._kept.items(), (runs, page)][-PAGES_KEPT:])
        with page.lock:
            try:
                yield page
            finally:
                page.release()

    def _current(self, runs: str) -> RunPage:
        if not self._path.exists():
            raise NotFound("There is no database yet, and so no run.")
        changed = last_change(self._path)
        names = runs.split(",") if runs.replace(",", "").isdecimal() else [runs]
        with Database(self._path, read_only=True) as database:
            with database.read() as transaction:
                try:
                    rows = [stored_runs.get_run(transaction, name) for name in names]
                except StorageError as error:
                    raise NotFound(str(error)) from error
            if (kept := self._kept.get(runs)) and kept.is_current(rows, changed):
                return kept
            try:
                return RunPage(database, rows, changed)
            except InputError as error:
                raise BadRequest(str(error)) from error


def render(template: str, **values: Any) -> str:
    """One of the dashboard's templates, which extend those of the reports."""
    return html.environment("trader.web").get_template(template).render(numbers=numbers, **values)


def last_change(path: Path) -> object:
    """A mark of the database and its write-ahead log, which changes with every write."""
    marks = []
    for file in (path.resolve(), Path(f"{path.resolve()}-wal")):
        try:
            status = file.stat()
        except FileNotFoundError:
            continue
        if status.st_size:  # Readers create an empty log, which is no change.
            marks.append((status.st_mtime_ns, status.st_size))
    return tuple(marks)


def _at(items: Sequence[T], place: int) -> T:
    if place >= len(items):
        raise NotFound("The page has no such part.")
    return items[place]
