from backtesting import Backtest, Strategy

from benchmarks.rivals import CASH
from benchmarks.rivals.forecasting import read_bars, walk_forward_signals


class Sign(Strategy):
    def init(self):
        self.held = 0

    def next(self):
        signal = self.data.Signal[-1]
        if signal != self.held:
            self.position.close()
            (self.buy if signal > 0 else self.sell)(size=int(self.equity / self.data.Close[-1]))
            self.held = signal


def run(folder, symbols):
    bars = read_bars(folder, symbols)
    data = bars[symbols[0]].assign(Signal=walk_forward_signals(bars))
    return Backtest(data, Sign, cash=CASH, margin=0.01).run()["_equity_curve"]["Equity"]
