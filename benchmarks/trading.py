"""Our own way of running backtrader beside the way with orders: python -m benchmarks.trading.

Both trade the same stored forecasts, and must end on the same equity.
"""

import timeit

import pandas as pd

import trader
from tests.markets import quick, simulate
from trader.engine.horizon import stored_forecasts
from trader.engine.trading import trade

DAYS = 5000


def compare(targets: int) -> None:
    names = [f"S{number}" for number in range(max(2, targets))]
    prices = simulate(symbols=names, dates=pd.bdate_range("2004-01-05", periods=DAYS))
    result = trader.backtest(quick(trading={"targets": names[:targets]}), prices, db=None)
    settings, panel = result.settings, result.panel
    start, forecasts = panel.row(result.equity.index[0]), stored_forecasts(result.signals, settings)

    def without_orders() -> float:
        return trade(settings, panel, start, forecasts).book.equity

    def with_orders() -> float:
        return result.cerebro().run(stdstats=False)[0].broker.getvalue()

    assert abs(with_orders() / without_orders() - 1) < 1e-9
    ours, theirs = (
        min(timeit.repeat(way, number=1, repeat=3)) for way in (without_orders, with_orders)
    )
    print(f"{targets:>7}{ours:>19.3f}{theirs:>16.3f}{theirs / ours:>7.0f}")


if __name__ == "__main__":
    print(f"{DAYS:,} days\ntargets  without orders, s  with orders, s  ratio")
    for count in (1, 6):
        compare(count)
