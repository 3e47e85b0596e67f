"""The versions that a result was made with."""

import functools
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

NUMERICAL = ("numba", "numpy", "scikit-learn")
RECORDED = (
    *("vartrader", "backtrader", "exchange_calendars", "pandas", "scipy", *NUMERICAL),
    *("xgboost", "xgboost-cpu"),
)


@functools.cache
def library_versions() -> dict[str, str]:
    """Python's version, and that of each library that is installed."""
    found = {}
    for name in RECORDED:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return {"python": platform.python_version()} | found


@functools.cache
def numerical_libraries() -> str:
    """Those that can move a fit's last digits."""
    return ", ".join(f"{name} {version(name)}" for name in NUMERICAL)
