"""Read prices from files and DataFrames.

    sources, delimited -> cells -> header -> dates, layout, numbers -> checks -> bars

`reader` joins these steps.
"""

from trader.data.files.reader import read_price_file, read_price_frame

__all__ = ["read_price_file", "read_price_frame"]
