import backtrader as bt
import pandas as pd

from benchmarks.rivals import CASH
from benchmarks.rivals.forecasting import read_bars, returns_of, walk_forward_signals


class Sign(bt.Strategy):
    params = (("signals", None),)

    def __init__(self):
        self.held, self.equity = 0, []

    def next(self):
        signal, value = self.p.signals[len(self) - 1], self.broker.getvalue()
        self.equity.append(value)
        if signal != self.held:
            self.order_target_size(target=signal * value / self.data.close[0])
            self.held = signal


def run(folder, symbols):
    bars = read_bars(folder, symbols)
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(bt.feeds.PandasData(dataname=bars[symbols[0]]))
    cerebro.addstrategy(Sign, signals=walk_forward_signals(returns_of(bars)))
    cerebro.broker.setcash(CASH)
    cerebro.broker.setcommission(leverage=100)  # or it drops orders after a gap
    (strategy,) = cerebro.run()
    return pd.Series(strategy.equity, bars[symbols[0]].index)
