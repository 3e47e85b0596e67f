from itertools import product

import pandas as pd
import vectorbt as vbt

from benchmarks.rivals import CASH, SWEEP_WEIGHT
from benchmarks.rivals.forecasting import (
    longest_history,
    read_bars,
    returns_of,
    walk_forward_signals,
)


def sweep(folder, symbols, grid):
    """A column of signals for each cell, and one vectorised simulation of them all."""
    bars = read_bars(folder, symbols)
    returns, traded, first_row = returns_of(bars), bars[symbols[0]], longest_history(grid)
    cells = product(grid["lags"], grid["window"])
    columns = {cell: walk_forward_signals(returns, *cell, first_row) for cell in cells}
    signals = pd.DataFrame(columns, returns.index).rename_axis(columns=["lags", "window"])
    portfolio = vbt.Portfolio.from_orders(
        traded["Close"],
        size=SWEEP_WEIGHT * signals.where(signals.diff() != 0).shift(),
        size_type="targetpercent",
        price=traded["Open"],
        val_price=traded["Close"].shift(),
        init_cash=CASH,
    )
    return portfolio.final_value()
