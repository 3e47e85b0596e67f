"""The one way that kernels are compiled."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("trader")


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with Numba: cached on disk, and free of the GIL so that threads fit in parallel."""

    def compile_lazily(function: Function) -> Function:
        jit = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)
        try:
            return cast(Function, jit(cache=True)(function))
        except RuntimeError:  # No writable cache folder: compile in every process.
            return cast(Function, jit()(function))

    return compile_lazily


@functools.cache
def _announce_once() -> None:
    log.warning("Compiling the numerical kernels. This happens once after an install.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce_once()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
