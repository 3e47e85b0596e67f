from backtesting import Backtest, Strategy

from benchmarks.rivals import CASH, LAGS, SWEEP_WEIGHT, WINDOW
from benchmarks.rivals.forecasting import (
    longest_history,
    read_bars,
    returns_of,
    walk_forward_signals,
)


class Sign(Strategy):
    lags, window, first_row, weight = LAGS, WINDOW, LAGS + WINDOW, 1.0

    def init(self):
        returns = self.data.df.filter(like="Return")
        self.signal = self.I(walk_forward_signals, returns, self.lags, self.window, self.first_row)
        self.held = 0

    def next(self):
        signal = self.signal[-1]
        if signal != self.held:
            self.position.close()
            size = int(self.weight * self.equity / self.data.Close[-1])
            (self.buy if signal > 0 else self.sell)(size=size)
            self.held = signal


def backtest(folder, symbols):
    bars = read_bars(folder, symbols)
    data = bars[symbols[0]].join(returns_of(bars).add_prefix("Return"))
    return Backtest(data, Sign, cash=CASH, margin=0.01)


def run(folder, symbols):
    return backtest(folder, symbols).run()["_equity_curve"]["Equity"]


def sweep(folder, symbols, grid):
    """`optimize` uses every core."""
    fixed = {"first_row": [longest_history(grid)], "weight": [SWEEP_WEIGHT]}
    _, equity = backtest(folder, symbols).optimize(
        **grid, **fixed, maximize="Equity Final [$]", return_heatmap=True
    )
    return equity.droplevel(list(fixed))
