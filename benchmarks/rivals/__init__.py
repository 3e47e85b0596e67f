"""One job written for each engine: a VAR(5) on 250 days, refitted monthly, trades its sign.

Each module's `run(folder, symbols)` trades the first symbol at the next open, and returns the
daily equity. `sweep(folder, symbols, grid)` runs every pair of the grid's lags and windows, from
the first day on which all have a model, and returns the last equity by `lags` and `window`.
"""

LAGS = 5
WINDOW = 250
CASH = 1e8  # so large that whole shares are as good as fractions
GRID = {"lags": [1, 2, 3, 4, 5], "window": list(range(120, 520, 20))}
SWEEP_WEIGHT = 0.5  # vectorbt cannot borrow, so it would cut a full position after a gap
