import pybroker
from pybroker import PriceType, Strategy, StrategyConfig

from benchmarks.rivals import CASH
from benchmarks.rivals.forecasting import read_bars, returns_of, walk_forward_signals


def trade_sign(context):
    signal = context.signal[-1]
    if signal != context.session.get("held", 0):
        shares = int(float(context.total_market_value) / context.close[-1])
        if signal > 0:
            context.buy_fill_price = PriceType.OPEN
            context.buy_shares = shares + (context.short_pos().shares if context.short_pos() else 0)
        else:
            context.sell_fill_price = PriceType.OPEN
            context.sell_shares = shares + (context.long_pos().shares if context.long_pos() else 0)
        context.session["held"] = signal


def run(folder, symbols):
    pybroker.disable_logging()
    pybroker.register_columns("signal")
    bars = read_bars(folder, symbols)
    data = bars[symbols[0]].assign(signal=walk_forward_signals(returns_of(bars)), symbol=symbols[0])
    data = data.reset_index().rename(columns=str.lower)
    first, last = data["date"].iloc[[0, -1]]
    strategy = Strategy(data, first, last, StrategyConfig(initial_cash=CASH, leverage=2))
    strategy.add_execution(trade_sign, symbols[0])
    return strategy.backtest(calc_bootstrap=False).portfolio["market_value"]
