"""Price files and DataFrames, as one frame of bars a symbol."""

from pathlib import Path

import pandas as pd

from trader.data.files.format import FileFormat
from trader.errors import InputError

BAR_COLUMNS = ["open", "high", "low", "close", "adj_close", "volume", "dividend", "split"]


def read_price_file(path: Path, file_format: FileFormat = FileFormat()) -> dict[str, pd.DataFrame]:
    try:
        frame = pd.read_csv(path, float_precision="round_trip")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return read_price_frame(frame, Path(path.name.removesuffix(".gz")).stem)


def read_price_frame(frame: pd.DataFrame, name: str) -> dict[str, pd.DataFrame]:
    if not isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.set_index(frame.columns[0])
    frame = frame.set_axis(
        pd.to_datetime(frame.index).tz_localize(None).as_unit("ns").rename("date")
    )
    named = frame.rename(columns=lambda c: str(c).lower().replace(" ", "_"))
    parts = {name: named} if "close" in named else {s: frame[s].to_frame("close") for s in frame}
    return {
        symbol: part.reindex(columns=BAR_COLUMNS).astype(float).dropna(subset="close").sort_index()
        for symbol, part in parts.items()
    }
