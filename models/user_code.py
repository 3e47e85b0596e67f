"""Makes and calls a user's objects, so that what they raise, exit or print harms nothing else."""

import functools
import hashlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from types import ModuleType
from typing import Any, ClassVar, TextIO

from pydantic import Field

from models.errors import ModelError, SetupError
from models.fingerprint import is_users_file
from models.forecaster import FitT, Forecaster

# These say nothing about the window, so they stop a run instead of failing one fit.
SETUP_FAULTS = (ImportError, NameError, SyntaxError, OSError, MemoryError, SystemExit)
_FILE_NAME = "<forecaster>"


class UserModel(Forecaster[FitT]):
    """A model that is made from a file's text, or copied from an object.

    The text is a setting, so it is part of the cache key and travels to any worker.
    """

    holds_gil: ClassVar[bool] = True

    source: str
    class_name: str
    options: dict[str, Any]
    # A hash of whatever else the results depend on: the object, or the modules that are imported.
    dependencies: str = Field(default="", exclude_if=lambda digest: not digest)
    prototype: Any = Field(default=None, exclude=True, repr=False)

    def _defined(self) -> Any:
        """The object that was given, or whatever the file defines under the name."""
        if self.prototype is not None:
            return self.prototype
        return getattr(_module(self.source, self.dependencies), self.class_name)


@contextmanager
def users_code(name: str) -> Iterator[None]:
    """Turn whatever is raised into a ModelError with its line, and send prints to stderr."""
    token = _in_users_code.set(True)
    stdout: Any = sys.stdout if isinstance(sys.stdout, _Diverted) else _Diverted(sys.stdout)
    try:
        with redirect_stdout(stdout):
            yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if is_users_file(frame.filename)]
        lines = [frame.lineno for frame in own if frame.filename == own[0].filename]
        place = f"{name}, line {lines[-1]}" if lines else name
        if isinstance(error, SystemExit):
            raise SetupError(
                f"{place} called sys.exit({error.code!r}). Remove that call."
            ) from None
        is_setup = any(isinstance(each, (*SETUP_FAULTS, SetupError)) for each in _causes(error))
        kind = SetupError if is_setup else ModelError
        raise kind(f"{place}: {type(error).__name__}: {error}") from error
    finally:
        _in_users_code.reset(token)


_in_users_code = ContextVar("in_users_code", default=False)


class _Diverted:
    """Stands in for stdout. Other threads, such as other accounts' steps, still write there."""

    def __init__(self, stdout: TextIO) -> None:
        self._stdout = stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr if _in_users_code.get() else self._stdout, name)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


@functools.cache
def _module(source: str, dependencies: str) -> ModuleType:
    digest = hashlib.sha256((source + dependencies).encode()).hexdigest()
    module = ModuleType(f"forecaster_{digest[:12]}")
    sys.modules[module.__name__] = module  # dataclasses look their module up here
    exec(compile(source, _FILE_NAME, "exec"), module.__dict__)
    return module
