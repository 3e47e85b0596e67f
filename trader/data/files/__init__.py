"""Read prices from files and DataFrames.

    sources, delimited, workbooks -> cells -> header -> dates, layout, numbers -> checks -> bars

`reader` joins these steps. `crsp` and `exported` know two tables with conventions of their own, and
`series` reads one column of numbers that need not be prices.
"""

from trader.data.files.reader import read_price_file

__all__ = ["read_price_file"]
