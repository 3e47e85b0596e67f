"""Computes the fits that plans lack, and caches them as they finish."""

import logging
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from models.errors import ModelError, SetupError
from models.forecaster import AnyForecaster, Floats
from storage import fits as cache
from storage.database import Database
from storage.fits import StoredFit
from trader.core.errors import InputError
from trader.core.versions import numerical_libraries
from trader.engine.executors import Workers
from trader.engine.plan import Plan, Slot
from trader.text.progress import track

log = logging.getLogger("trader")

SECONDS_BETWEEN_SAVES = 0.5


def fit_window(
    key: str, model: AnyForecaster, symbols: list[str], window: Floats, following: Floats
) -> StoredFit:
    """The task that workers run. A window that cannot be fitted is a result too.

    `window` is (rows, symbols). `following` has the rows up to the next retraining.
    """
    started = time.thread_time()
    data = error = None
    try:
        data = model.fit_scheduled(symbols, window, following).model_dump_json()
    except SetupError:
        raise
    except (ModelError, np.linalg.LinAlgError) as failure:
        error = str(failure)
    seconds = time.thread_time() - started
    return StoredFit(key, model.kind, model.version, data, error, seconds, numerical_libraries())


class _Task(NamedTuple):
    slot: Slot
    row: int
    replaced: int  # the row of the next retraining


class Fitter:
    """Brings the cache up to date for some plans. A fit that they share is computed once."""

    def __init__(self, database: Database, plans: Sequence[Plan], workers: Workers) -> None:
        self._database = database
        self._plans = plans
        self._workers = workers
        self._tasks: dict[str, _Task] = {}
        # Tasks run in the order of the plans, so a plan is ready after this many.
        self._ready_after: list[int] = []
        seen: set[str] = set()
        with database.read() as transaction:
            for plan in plans:
                spans = list(pairwise([*plan.fit_rows, len(plan.panel)]))
                wanted = {
                    key: _Task(slot, *span)
                    for slot, keys in zip(plan.slots, plan.keys, strict=True)
                    for key, span in zip(keys, spans, strict=True)
                    if key not in seen
                }
                seen.update(wanted)
                stored = cache.settled_keys(transaction, list(wanted))
                self._tasks |= {key: task for key, task in wanted.items() if key not in stored}
                self._ready_after.append(len(self._tasks))
        self.computed = len(self._tasks)
        self.cached = len(seen) - self.computed

    def ready_plans(self) -> Iterator[Plan]:
        """Yield each plan, in order, once its fits are stored. Later fits go on meanwhile."""
        waiting = deque(zip(self._ready_after, self._plans, strict=True))
        unsaved: list[StoredFit] = []
        saved_at = time.monotonic()
        try:
            with closing(self._results()) as results:
                for done, fit in enumerate(track(results, self.computed, "Fitting models"), 1):
                    unsaved.append(fit)
                    if waiting[0][0] <= done or time.monotonic() - saved_at > SECONDS_BETWEEN_SAVES:
                        self._save(unsaved)
                        saved_at = time.monotonic()
                    while waiting and waiting[0][0] <= done:
                        yield waiting.popleft()[1]
        except (KeyboardInterrupt, InputError, ModelError):
            self._save(unsaved)
            raise
        yield from (plan for _, plan in waiting)

    def finish(self) -> None:
        """Compute and store every missing fit."""
        deque(self.ready_plans(), maxlen=0)

    def _results(self) -> Generator[StoredFit, None, None]:
        if not self._tasks:
            return
        if self.computed > 1:
            cached = f" ({self.cached:,} more are already cached)" if self.cached else ""
            log.info("Fitting %s models%s.", f"{self.computed:,}", cached)
        models = [task.slot.model for task in self._tasks.values()]
        calls = (
            partial(
                fit_window,
                *(key, slot.model, slot.symbols),
                *(slot.window(row), slot.changes[row + 1 : replaced]),
            )
            for key, (slot, row, replaced) in self._tasks.items()
        )
        with closing(self._workers.run(calls, models)) as fits:
            for model, fit in zip(models, fits, strict=True):
                if fit.version != model.version:
                    raise SetupError(
                        f"A worker has version {fit.version} of the model {model.kind}, and this"
                        f" machine version {model.version}, so its fits were refused. Install the"
                        " same version of vartrader on every machine, and restart the workers."
                    )
                yield fit

    def _save(self, unsaved: list[StoredFit]) -> None:
        if unsaved:
            with self._database.write() as transaction:
                cache.add_fits(transaction, unsaved)
            unsaved.clear()
