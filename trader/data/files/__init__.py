"""Read prices from files and DataFrames.

    sources, delimited -> cells -> header -> dates, layout, numbers -> checks -> bars

`reader` joins these steps.
"""

from typing import TYPE_CHECKING, Any

from trader.data.files.format import FileFormat

if TYPE_CHECKING:
    from trader.data.files.reader import read_price_file, read_price_frame

__all__ = ["FileFormat", "read_price_file", "read_price_frame"]


def __getattr__(name: str) -> Any:
    # The settings need only FileFormat, and should not wait for pandas.
    if name not in __all__:
        raise AttributeError(name)
    from trader.data.files import reader

    return getattr(reader, name)
