"""Series derived from a symbol's bars. A value uses no bar later than its own."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from models.forecaster import Floats
from trader.config.data_settings import Derived
from trader.core.errors import InputError
from trader.data.panel import ShortHistoryError
from trader.data.spans import Spans

_NEEDS = {"volume_change": "volume", "range": "high"}


def check_source(series: Derived, bars: pd.DataFrame) -> None:
    """Refuse a series whose source lacks what it is made from."""
    column = _NEEDS.get(series.recipe)
    if column and not (column in bars and (bars[column] > 0).any()):
        raise InputError(
            f"data.derived names {series.name}, but the prices of {series.source} have no"
            f" {column}. Use a file that has one, or remove the series."
        )
    if len(bars) <= series.days:
        raise ShortHistoryError(
            f"{series.name} in data.derived needs more than {series.days:,} bars, and"
            f" {series.source} has {len(bars):,}. Use fewer days, or add data."
        )


def derive(
    series: Derived,
    bars: pd.DataFrame,
    spans: Spans,
    source: dict[str, Floats],
    last_level: float,
    *,
    by_difference: bool,
) -> tuple[Floats, Floats]:
    """By row of the panel: the level to store, and the value that models see.

    `source` has the source's aligned `close`, the close `before` it, and its `distribution`.
    `last_level` is that of the row before these, or NaN. Only a volume's level is not its value.
    """

    def move(start: Floats, end: Floats) -> Floats:
        return end - start if by_difference else end / start - 1

    if series.recipe == "volume_change":
        volume = np.nan_to_num(bars["volume"].to_numpy())
        mean = spans.reduce(np.add, volume, 0.0) / spans.lengths.clip(min=1)
        if np.isnan(last_level):  # A panel's first row takes in no bar.
            last_level = volume[spans.latest[0]]
        levels = np.append(last_level, mean)
        levels = _held(np.where(levels > 0, levels, np.nan))
        return np.nan_to_num(levels[1:]), np.nan_to_num(np.diff(np.log(levels)))
    if series.recipe == "range":
        high = spans.reduce(np.fmax, bars["high"].to_numpy(), np.nan)
        low = spans.reduce(np.fmin, bars["low"].to_numpy(), np.nan)
        ranges = move(np.where(by_difference | (low > 0), low, np.nan), high)
        values = _held(np.append(last_level, ranges))[1:]
    elif series.recipe in ("overnight", "intraday"):
        opens, close = bars["open"].to_numpy()[spans.first], source["close"]
        quoted = (spans.lengths > 0) & (np.isfinite(opens) if by_difference else opens > 0)
        opens = np.where(quoted, opens, close)
        values = move(opens, close)
        if series.recipe == "overnight":
            values = move(source["before"], opens + source["distribution"])
    else:
        closes, paid = bars["close"].to_numpy(), bars["distribution"].to_numpy()
        windows = sliding_window_view(move(closes[:-1], (closes + paid)[1:]), series.days)
        if series.recipe == "volatility":
            by_bar = np.sqrt(np.square(windows).mean(axis=1))
        else:
            by_bar = windows.sum(axis=1) if by_difference else (1 + windows).prod(axis=1) - 1
        values = by_bar[spans.latest - series.days]
    values = np.nan_to_num(values)
    return values, values


def _held(values: Floats) -> Floats:
    """Each NaN replaced by the last number before it."""
    return np.asarray(pd.Series(values).ffill())
