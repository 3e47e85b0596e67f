"""Imports large libraries without the garbage collector's interruptions."""

import gc
import importlib
import sys
from types import ModuleType


def import_quickly(name: str) -> ModuleType:
    """`importlib.import_module`, with no search for garbage among the objects that it makes.

    They never die, and looking through them took a seventh of a script that runs one backtest.
    """
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()  # These two calls move every object to the oldest generation, unvisited.
        gc.unfreeze()
        gc.enable()
