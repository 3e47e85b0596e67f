"""The versions that a result was made with."""

import functools
import platform
from importlib.metadata import version

NUMERICAL = ("numba", "numpy")
RECORDED = ("vartrader", "backtrader", "exchange_calendars", "pandas", "scipy", *NUMERICAL)


@functools.cache
def library_versions() -> dict[str, str]:
    boosting = "xgboost" if platform.system() == "Darwin" else "xgboost-cpu"
    names = (*RECORDED, boosting)
    return {"python": platform.python_version()} | {name: version(name) for name in names}


@functools.cache
def numerical_libraries() -> str:
    """Those that can move a fit's last digits."""
    return ", ".join(f"{name} {version(name)}" for name in NUMERICAL)
