"""Hashes that change when a user's code does, so that no cached fit outlives an edit.

Installed libraries count by name alone. Nothing that is pickled here is kept or ever loaded.
"""

import ast
import dis
import hashlib
import importlib.util
import io
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_OURS = [Path(__file__).parents[1] / name for name in ("models", "trader")]
_INSTALLED = [Path(sysconfig.get_path("stdlib")), *_OURS]
# What Python adds to a class by itself, at times long after defining it.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__slotnames__", "__annotations__", "_abc_impl"),
    *("__module__", "__firstlineno__", "__doc__"),
}


def is_users_file(file: str) -> bool:
    """Whether code in this file, which may be a notebook's cell, is no part of a library."""
    path = Path(file)
    installed = {"site-packages", "dist-packages"}.intersection(path.parts)
    is_compiled = path.suffix in (".pyx", ".pxi", ".pyd") or file.startswith("<frozen")
    return not (installed or is_compiled or any(map(path.is_relative_to, _INSTALLED)))


def imports_digest(source: str) -> str:
    """A hash of the user's own modules that `source` imports, directly or not; "" for none."""
    return modules_digest(_imported_names(source))


def modules_digest(names: Iterable[str]) -> str:
    """The same, for modules given by name. A package counts whole, and nothing is imported.

    If the hash has changed, the modules are unloaded, or their old code would run under it.
    """
    waiting = list(dict.fromkeys(name.partition(".")[0] for name in names))
    asked, texts, own = tuple(waiting), [], set()
    for name in waiting:
        for file in _users_files(name):
            own.add(name)
            texts.append(text := file.read_bytes())
            waiting += [each for each in _imported_names(text) if each not in waiting]
    digest = hashlib.sha256(b"\0".join(texts)).hexdigest()[:16] if texts else ""
    if _latest_digests.get(asked, digest) != digest:
        for loaded in [name for name in list(sys.modules) if name.partition(".")[0] in own]:
            del sys.modules[loaded]
    _latest_digests[asked] = digest
    return digest


_latest_digests: dict[tuple[str, ...], str] = {}


@lru_cache(maxsize=1024)
def _imported_names(source: str | bytes) -> list[str]:
    names = []
    with suppress(SyntaxError, ValueError):  # Running it will say what is wrong.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return list(dict.fromkeys(name.partition(".")[0] for name in names))


def _users_files(top_level_name: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(top_level_name)
    except ValueError:  # A module with no file behind it, such as a notebook's.
        return []
    if spec and (folders := spec.submodule_search_locations):
        own = [Path(folder) for folder in folders if is_users_file(folder)]
        return sorted(file for folder in own for file in folder.rglob("*.py"))
    has_file = spec and spec.has_location and is_users_file(str(spec.origin))
    return [Path(str(spec.origin))] if spec and has_file else []


def fingerprint(value: object) -> str:
    """A hash of an object's state, its class's code, and the globals that this code reads.

    From then on, the user's modules that it draws on reach worker processes as they are in
    memory. A worker that imported them could find other code in their files.
    """
    pickled = io.BytesIO()
    _Describer(pickled).dump(value)
    return hashlib.sha256(pickled.getbuffer()).hexdigest()[:16]


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles code by its content alone, without the names of files and cells, or line numbers."""

    def persistent_id(self, value: object) -> object:
        # Neither a string's identity nor a set's order may count: both vary between sessions.
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset) and all(type(item) is str for item in value):
            return sorted(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            content = _function_content(value)
        elif isinstance(value, type) and _is_users_module(value.__module__):
            members = {name: each for name, each in vars(value).items() if name not in _BOOKKEEPING}
            content = [value.__name__, value.__bases__, members]
        elif isinstance(value, CodeType):
            content = [value.co_code, value.co_consts, value.co_names, value.co_exceptiontable]
        elif isinstance(value, cached_property):
            content = [value.func]
        elif isinstance(value, ModuleType):
            content = [value.__name__]
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):  # as by `cache`
            content = [value.__wrapped__]
        else:
            return super().reducer_override(value)
        # As the state of an empty object, since only a state may refer back to its owner.
        return object, (), content


def _function_content(function: FunctionType) -> list[object]:
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    if not _is_users_module(function.__globals__.get("__name__", "")):
        return [function.__module__, function.__qualname__, enclosed]
    instructions = list(_instructions(function.__code__))
    names = dict.fromkeys(each.argval for each in instructions if each.opcode in dis.hasname)
    imported = [each.argval for each in instructions if each.opname == "IMPORT_NAME"]
    read = [each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    values = [function.__globals__.get(name) for name in dict.fromkeys(read)] + enclosed
    seen = set()
    for value in values:  # Of a user's module, whatever the function might take from it.
        if isinstance(value, ModuleType) and value not in seen and _is_users_module(value.__name__):
            seen.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
    defaults = [function.__defaults__, function.__kwdefaults__]
    return [function.__code__, defaults, values, modules_digest(filter(None, imported))]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_users_module(name: str) -> bool:
    module = sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    file = getattr(module, "__file__", None)
    if file is None:  # Either built into Python, or made while running.
        return module.__spec__ is None and name.partition(".")[0] not in sys.stdlib_module_names
    if is_users_file(file):
        cloudpickle.register_pickle_by_value(module)
    return is_users_file(file)
