import tempfile

import trader
from benchmarks.rivals import CASH, LAGS, WINDOW


def run(folder, symbols):
    """Unlike the peers, this also creates a database and stores the run, with nothing cached."""
    config = {
        "data": {"files": [f"{folder}/{symbol}.csv" for symbol in symbols]},
        "model": {"kind": "var", "lags": LAGS},
        "schedule": {"window": WINDOW},
        "trading": {"cash": CASH},
    }
    with tempfile.TemporaryDirectory() as scratch:
        return trader.backtest(config, db=f"{scratch}/trader.db").pnl.set_index("date")["equity"]
