"""The frame of bars that every source of prices hands out."""

import numpy as np
import pandas as pd
import pyarrow as pa

from trader.data.files.cells import Floats, Integers

BAR_COLUMNS = ["open", "high", "low", "close", "adj_close", "volume", "dividend", "split"]

_COLUMNS = pd.Index(BAR_COLUMNS)
_NANOSECONDS_A_DAY = 86_400 * 10**9


def bar_frame(days: Integers, fields: dict[str, Floats]) -> pd.DataFrame:
    """Return one symbol's bars from rising, distinct days since 1970 and each field's values.

    Capital gains ("gain") count as dividends. Rows without a close are dropped, and their
    dividends and splits pass to the next bar.
    """
    fields = dict(fields)
    if "adj_close" in fields and np.isnan(fields.get("close", np.nan)).all():
        fields["close"] = fields["adj_close"]
    if "gain" in fields:
        gain, dividend = map(np.nan_to_num, (fields.pop("gain"), fields.get("dividend", 0.0)))
        # Yahoo often counts a gain in that day's dividend too. Only a smaller one cannot hold it.
        fields["dividend"] = np.where(dividend < gain, dividend + gain, dividend)
    priced = ~np.isnan(fields["close"])
    rows = slice(None) if priced.all() else priced
    if rows is priced:
        _carry_events(fields, priced)
    stamps = (days[rows] * _NANOSECONDS_A_DAY).view("datetime64[ns]")
    index = pd.DatetimeIndex(stamps, name="date", copy=False)
    # Arrow's pool hands out large pages. With fewer page faults, a wide file takes a quarter less.
    memory = pa.allocate_buffer(len(BAR_COLUMNS) * len(index) * np.dtype(float).itemsize)
    values = np.frombuffer(memory).reshape(len(BAR_COLUMNS), len(index))
    for target, name in zip(values, BAR_COLUMNS, strict=True):
        target[:] = fields[name][rows] if name in fields else np.nan
    return pd.DataFrame(values.T, index=index, columns=_COLUMNS.view(), copy=False)


def _carry_events(fields: dict[str, Floats], priced: np.ndarray) -> None:
    bars = np.flatnonzero(priced)
    for name in {"dividend", "split"}.intersection(fields):
        values = fields[name] = fields[name].copy()
        stranded = np.flatnonzero(~priced & (np.nan_to_num(values) != 0))
        for row, following in zip(stranded, np.searchsorted(bars, stranded), strict=True):
            if 0 < following < len(bars):
                there = np.nan_to_num(values[bars[following]])
                # Vendors write a day without a split as 0 or as 1.
                joined = there + values[row] if name == "dividend" else (there or 1) * values[row]
                values[bars[following]] = joined
