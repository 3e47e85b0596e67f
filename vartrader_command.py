"""Entry point of the `trader` command."""

import gc
import os
import sys
import warnings
from pathlib import Path

PACKAGES = ("models", "storage", "strategies", "trader")


def main() -> None:
    """Run the command line, whatever a user's folder or PYTHONPATH holds."""
    # Fits already use every core, and their matrices are too small for BLAS threads to help.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make half a million objects that never die. Searching them took a fifth of the time.
    gc.set_threshold(600_000)
    # Only Python's own output carries results. What a user's C code prints would corrupt --json.
    if not sys.stdout.isatty():
        sys.stdout = os.fdopen(
            os.dup(1), "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors
        )
        os.dup2(2, 1)
    # Python 3.12 and later object to backtrader's docstrings, if it was installed uncompiled.
    warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*backtrader")
    sys.path.sort(key=_hides_a_package)

    from trader.cli.app import run

    run()


def _hides_a_package(entry: str) -> bool:
    folder = Path(entry).resolve()
    files = (folder / f"{name}{ending}" for name in PACKAGES for ending in (".py", "/__init__.py"))
    return folder != Path(__file__).resolve().parent and any(map(os.path.isfile, files))
