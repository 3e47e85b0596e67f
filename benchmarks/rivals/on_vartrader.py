"""Unlike the peers, these also screen the prices, create a database and store each run."""

import tempfile

import pandas as pd

import trader
from benchmarks.rivals import CASH, LAGS, SWEEP_WEIGHT, WINDOW


def config(folder, symbols):
    return {
        "data": {"files": [f"{folder}/{symbol}.csv" for symbol in symbols]},
        "model": {"kind": "var", "lags": LAGS},
        "schedule": {"window": WINDOW},
        "trading": {"cash": CASH},
    }


def run(folder, symbols):
    with tempfile.TemporaryDirectory() as scratch:
        result = trader.backtest(config(folder, symbols), db=f"{scratch}/trader.db")
        return result.pnl.set_index("date")["equity"]


def sweep(folder, symbols, grid):
    settings = config(folder, symbols) | {"positions": {"weights": {symbols[0]: SWEEP_WEIGHT}}}
    vary = {"model.lags": grid["lags"], "schedule.window": grid["window"]}
    with tempfile.TemporaryDirectory() as scratch:
        cells = trader.sweep(settings, vary=vary, db=f"{scratch}/trader.db").as_dict()["cells"]
    returns = {
        tuple(cell["settings"][key] for key in vary): cell["metrics"]["total_return"]
        for cell in cells
    }
    return CASH * (1 + pd.Series(returns))
