"""The closes of the paper's six indices, over its training and trading periods."""

from pathlib import Path

import pandas as pd

from trader.core.errors import InputError

# The paper's name for each index, and Yahoo's.
SYMBOLS = {
    "DJ20": "^DJT",
    "MID": "^MID",
    "NDX": "^NDX",
    "RUT": "^RUT",
    "SPX": "^GSPC",
    "XAU": "^XAU",
}
FIRST_DAY, LAST_DAY = pd.Timestamp("2001-12-21"), pd.Timestamp("2002-06-28")
DAYS = 130  # one close to start from, 5 changes for the lags, 60 to fit and 64 to trade


def load_closes(path: Path | None) -> pd.DataFrame:
    """Read a file with all six indices, or download them if there is none."""
    closes = _download() if path is None else _read(path)
    period = pd.concat(closes, axis=1, sort=True).loc[FIRST_DAY:LAST_DAY].dropna()
    if len(period) != DAYS or (period <= 0).any(axis=None):
        raise InputError(
            f"{path or 'Yahoo'} has {(period > 0).all(axis=1).sum()} days with positive closes of "
            f"all six indices from {FIRST_DAY:%Y-%m-%d} to {LAST_DAY:%Y-%m-%d}; the paper used "
            f"{DAYS}. Give --prices a file with exactly those trading days in that period."
        )
    return period


def _download() -> dict[str, pd.Series]:
    from trader.data import yahoo

    start = FIRST_DAY.date()
    return {name: yahoo.download(symbol, start).bars["close"] for name, symbol in SYMBOLS.items()}


def _read(path: Path) -> dict[str, pd.Series]:
    from trader.data.files import read_price_file

    found = read_price_file(path)
    missing = [name for name, symbol in SYMBOLS.items() if not {name, symbol} & found.keys()]
    if missing:
        raise InputError(
            f"{path} has no closes of {', '.join(missing)}. It needs a date column and the columns "
            f"{', '.join(SYMBOLS)} (or {', '.join(SYMBOLS.values())})."
        )
    return {name: found[name if name in found else SYMBOLS[name]]["close"] for name in SYMBOLS}
