"""Where fits run: here, in threads, in processes or on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from models.forecaster import AnyForecaster
from trader.core.errors import InputError

CONNECT_SECONDS = 10
IDLE_SECONDS = 30  # after which a worker process leaves, even if this one was killed


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # default: every core
    cluster: str | None = None  # a Dask scheduler's address

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")

    @contextmanager
    def executor(self, models: list[AnyForecaster]) -> Iterator[tuple[Executor, int]]:
        """Yield an executor for one task of each of `models`, and how many to keep queued."""
        if self.cluster:
            with _connect(self.cluster) as client:
                threads = sum(client.nthreads().values())
                yield client.get_executor(pure=False), max(256, 8 * threads)
            return
        if len(models) == 1 or self.jobs == 1 or all(model.instant for model in models):
            yield _Inline(), 1
            return
        import loky

        cores = min(self.jobs or loky.cpu_count(), len(models), 4 * loky.cpu_count())
        holds_gil = any(model.holds_gil for model in models)
        # Our kernels release the GIL, so threads suffice: no start-up, and nothing is copied.
        pool = (
            loky.ProcessPoolExecutor(cores, timeout=IDLE_SECONDS)
            if holds_gil
            else ThreadPoolExecutor(cores)
        )
        try:
            yield pool, 128 * cores
        finally:
            stop_now = {"kill_workers": True} if holds_gil else {"cancel_futures": True}
            pool.shutdown(wait=holds_gil, **stop_now)


class _Inline(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--cluster needs the extra "dask": pip install ".[dask]".') from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
