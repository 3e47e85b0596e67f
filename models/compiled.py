"""The one way that kernels are compiled."""

import ast
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("trader")

ROOT = Path(__file__).parents[1]


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with Numba: cached on disk, and free of the GIL so that threads fit in parallel."""

    def compile_lazily(function: Function) -> Function:
        # Numba notices a change only in a kernel's own file, though it compiles in what the kernel
        # imports. It names cache files after `__qualname__`, so new sources get new files.
        function.__qualname__ += f"_{_source_digest(Path(inspect.getfile(function)))}"
        jit = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)
        try:
            return cast(Function, jit(cache=True)(function))
        except RuntimeError:  # No writable cache folder: compile in every process.
            return cast(Function, jit()(function))

    return compile_lazily


@functools.cache
def _source_digest(file: Path) -> str:
    """A hash of a module and of all that it imports from this package, directly or not."""
    files = [file]
    for each in files:
        files += [imported for imported in _imported_files(each) if imported not in files]
    return hashlib.sha256(b"\0".join(each.read_bytes() for each in files)).hexdigest()[:12]


@functools.cache
def _imported_files(file: Path) -> list[Path]:
    """The modules of this package from which a file takes anything but the annotation `Floats`."""
    modules = []
    for statement in ast.parse(file.read_bytes()).body:
        if isinstance(statement, ast.Import):
            modules += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            for name in (alias.name for alias in statement.names if alias.name != "Floats"):
                modules += [f"{statement.module}", f"{statement.module}.{name}"]
    paths = (ROOT / f"{name.replace('.', '/')}.py" for name in dict.fromkeys(modules))
    return [path for path in paths if path.is_relative_to(ROOT / "models") and path.is_file()]


@functools.cache
def _announce_once() -> None:
    log.warning(
        "Compiling the numerical kernels. This happens once, and takes up to half a minute."
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce_once()

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
