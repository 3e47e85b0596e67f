"""One job written for each engine: a VAR(5) on 250 days, refitted monthly, trades its sign.

Each module's `run(folder, symbols)` trades the first symbol at the next open, and returns the
daily equity.
"""

LAGS = 5
WINDOW = 250
CASH = 1e8  # so large that whole shares are as good as fractions
