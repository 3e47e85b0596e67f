"""Where fits run: here, in threads, in processes or on a Dask cluster."""

import itertools
import logging
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any, TypeVar

from models.errors import ModelError, SetupError
from models.forecaster import AnyForecaster
from trader.core.errors import InputError

log = logging.getLogger("trader")

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 20  # for which a cluster may have no workers, as they start or restart
IDLE_SECONDS = 30  # after which a worker process leaves, even if this one was killed
RESUME = "The fits so far are saved, so running it again goes on from there."

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # default: every core
    cluster: str | None = None  # a Dask scheduler's address

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")

    def run(
        self, tasks: Iterable[Callable[[], Outcome]], models: list[AnyForecaster]
    ) -> Generator[Outcome, None, None]:
        """Run one task for each of `models`, and yield the outcomes in the tasks' order."""
        if self.cluster:
            yield from _on_cluster(self.cluster, tasks)
            return
        if len(models) == 1 or self.jobs == 1 or all(model.instant for model in models):
            yield from (task() for task in tasks)
            return
        import loky

        cores = min(self.jobs or loky.cpu_count(), len(models), 4 * loky.cpu_count())
        if any(model.holds_gil for model in models):
            yield from _in_processes(cores, tasks, 128 * cores)
        else:
            yield from _in_threads(cores, tasks)

    def in_processes(
        self, tasks: Iterable[Callable[[], Outcome]]
    ) -> Generator[Outcome, None, None]:
        """Run long tasks of plain Python on this machine's cores, and yield in their order."""
        import loky

        cores = min(self.jobs or loky.cpu_count(), loky.cpu_count())
        if cores == 1:
            yield from (task() for task in tasks)
        else:
            yield from _in_processes(cores, tasks, 3 * cores)


def _submitted(
    executor: Executor, tasks: Iterable[Callable[[], Outcome]], depth: int
) -> Iterator[Future[Outcome]]:
    """The tasks' futures in order, with up to `depth` submitted ahead."""
    queued: deque[Future[Outcome]] = deque()
    for task in tasks:
        queued.append(executor.submit(task))
        if len(queued) >= depth:
            yield queued.popleft()
    while queued:
        yield queued.popleft()


def _in_threads(cores: int, tasks: Iterable[Callable[[], Outcome]]) -> Iterator[Outcome]:
    """For kernels that release the GIL: there is no start-up, and nothing is copied."""
    pool = ThreadPoolExecutor(cores)
    try:
        yield from (future.result() for future in _submitted(pool, tasks, 128 * cores))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _in_processes(
    cores: int, tasks: Iterable[Callable[[], Outcome]], depth: int
) -> Iterator[Outcome]:
    from loky.process_executor import ProcessPoolExecutor, TerminatedWorkerError

    # Whatever a worker prints, even from C, goes to stderr and not among the results.
    pool = ProcessPoolExecutor(cores, timeout=IDLE_SECONDS, initializer=os.dup2, initargs=(2, 1))
    tasks, unfinished = itertools.tee(tasks)
    try:
        for future in _submitted(pool, tasks, depth):
            yield future.result()
            next(unfinished)
    except TerminatedWorkerError:
        raise SetupError(
            "A worker process died: it was killed, ran out of memory or crashed."
            f" {RESUME} Fewer --jobs need less memory."
        ) from None
    except (PicklingError, BrokenExecutor):  # as for a notebook's function under `functools.cache`
        log.info("The model cannot be sent to other processes, so it is fitted on one core.")
    finally:
        pool.shutdown(kill_workers=True)
    yield from (task() for task in unfinished)


def _on_cluster(address: str, tasks: Iterable[Callable[[], Outcome]]) -> Iterator[Outcome]:
    client = _connect(address)
    try:
        depth = max(256, 8 * sum(client.nthreads().values()))
        for future in _submitted(client.get_executor(pure=False), tasks, depth):
            _wait_while_staffed(future, client, address)
            yield future.result()
    except (InputError, ModelError):
        raise
    except Exception as error:  # Dask has many, for a lost scheduler, worker or module.
        raise SetupError(
            f"The Dask cluster at {address} failed ({type(error).__name__}: {error}). Check that"
            f" it is running, with this version of vartrader on every machine. {RESUME}"
        ) from error
    finally:
        with suppress(OSError):  # The scheduler may be gone.
            client.close(timeout=CONNECT_SECONDS)


def _wait_while_staffed(future: Future[Any], client: Any, address: str) -> None:
    workerless = 0
    while not wait([future], timeout=1).done:
        workerless = 0 if client.nthreads() else workerless + 1
        if workerless == 1:
            log.warning("The cluster has no workers. Waiting %d s for one.", WORKERLESS_SECONDS)
        if workerless > WORKERLESS_SECONDS:
            raise InputError(
                f"The Dask cluster has no workers. Start one with `dask worker {address}`. {RESUME}"
            )


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs the extra "dask": pip install ".[dask]".') from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
