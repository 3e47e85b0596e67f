"""Progress, on standard error: a bar in a terminal or notebook, otherwise an occasional line."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger("trader")

SECONDS_BETWEEN_LINES = 10.0


def track(items: Iterable[Item], total: int, description: str) -> Iterator[Item]:
    """Yield `items`, showing how many are done and the time left."""
    in_notebook = "ipykernel" in sys.modules
    if total > 1 and (sys.stderr.isatty() or in_notebook):
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total, description=description)
        return
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if done == 1:  # It may have included compiling, so the pace is measured from here.
            started = reported = now
        elif now - reported > SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) * (total - done) / (done - 1)))
            log.info("%s: %d of %d, %s left", description, done, total, left)
            reported = now
