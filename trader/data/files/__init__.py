"""Read prices from files and DataFrames."""

from trader.data.files.format import FileFormat
from trader.data.files.reader import read_price_file, read_price_frame

__all__ = ["FileFormat", "read_price_file", "read_price_frame"]
