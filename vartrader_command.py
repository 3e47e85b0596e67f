"""Entry point of the `trader` command."""

import importlib
import os
import sys
from pathlib import Path


def main() -> None:
    """Run the command line, whatever a user's folder or PYTHONPATH holds."""
    # Fits already use every core, and their matrices are too small for BLAS threads to help.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Claim the four top-level names before a user's own models.py can.
    sys.path.insert(0, str(Path(__file__).parent))
    for package in ("models", "storage", "strategies", "trader"):
        importlib.import_module(package)
    del sys.path[0]

    from trader.cli.app import run

    run()
