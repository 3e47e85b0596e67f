"""The strategy in a user's Cerebro, and our broker under backtrader's analyzers."""

import logging
import math
from datetime import timedelta

import backtrader as bt
import numpy as np
import pandas as pd
import pytest

import trader
from tests.markets import ALL_COSTS, quick, simulate

CASH = 100_000.0
COMMISSION_BPS = 2
CONTROLS = {"rebalance_every": 3, "sizing": "forecast", "whole_shares": True}
CONTROLS |= {"stop_loss": 0.015, "max_drawdown": 0.015, "cool_off": 3}


def bars(days=110, symbols="ABC", **options):
    frames = simulate(days, symbols, dividends=False, **options)
    for frame in frames.values():
        frame.pop("Adj Close")
        frame["High"], frame["Low"] = frame.max(axis=1) * 1.001, frame.min(axis=1) * 0.999
    return frames


@pytest.fixture(scope="module")
def frames():
    """C is only a predictor. It lacks a day, and B lacks three."""
    frames = bars(seed=2)
    frames["B"] = frames["B"].drop(frames["B"].index[[60, 61, 80]])
    frames["C"] = frames["C"].drop(frames["C"].index[70])
    return frames


def config(fill="next-open", positions=None, costs=None, targets="AB"):
    costs = {"commission_bps": COMMISSION_BPS} if costs is None else costs
    trading = {"targets": list(targets), "fill": fill}
    return quick(trading=trading, costs=costs, positions=positions or {})


class Recorder(bt.Analyzer):
    def create_analysis(self):
        self.rets = {"equity": {}, "held": {}, "orders": []}

    def notify_order(self, order):
        self.rets["orders"].append((self.strategy.datetime.date(), order))

    def next(self):
        day = pd.Timestamp(self.strategy.datetime.date())
        self.rets["equity"][day] = self.strategy.broker.getvalue()
        self.rets["held"][day] = self.strategy.getposition().size

    def series(self, name):
        return pd.Series(self.rets[name])


def stock_cerebro(frames, leverage=100, feed=bt.feeds.PandasData, **options):
    cerebro = bt.Cerebro(stdstats=False, **options)
    for symbol, frame in frames.items():
        cerebro.adddata(feed(dataname=frame), name=symbol)
    cerebro.broker.setcash(CASH)
    cerebro.broker.setcommission(commission=COMMISSION_BPS / 1e4, leverage=leverage)
    return cerebro


def watch(cerebro, strategy=None, run=None, **params):
    if params:
        cerebro.addstrategy(strategy or trader.SignStrategy, **params)
    cerebro.addanalyzer(Recorder)
    return cerebro.run(**run or {})[0]


def assert_same_run(strategy, result):
    signals, expected = strategy.signals, result.signals
    columns = ["date", "symbol", "signal"]
    pd.testing.assert_frame_equal(signals[columns], expected[columns])
    np.testing.assert_allclose(signals["forecast"], expected["forecast"], rtol=1e-9)
    equity = strategy.analyzers.recorder.series("equity")[result.equity.index[0] :]
    np.testing.assert_allclose(equity, result.equity, rtol=1e-9)
    assert len(result.trades) > 10


class Live(bt.feeds.PandasData):
    """Delivers each day's bars one feed at a time, with polls between that bring nothing."""

    polls = 0

    def islive(self):
        return True

    def _load(self):
        self.polls += 1
        its_turn = self.polls % 4 == "ABC".index(self._name) + 1
        return super()._load() if its_turn or len(self) == len(self.p.dataname) else None


@pytest.mark.parametrize(
    ("fill", "positions"),
    [
        ("next-open", {}),
        ("next-close", {}),
        ("next-open", CONTROLS),
        ("next-close", {"neutral": 1}),
    ],
    ids=str,
)
def test_on_stock_feeds_and_the_stock_broker_it_equals_our_engine(frames, fill, positions):
    settings = config(fill, positions)
    strategy = watch(stock_cerebro(frames), config=settings)
    assert_same_run(strategy, trader.backtest(settings, frames, db=None))
    assert not strategy.refusals


def test_bar_by_bar_it_does_the_same(frames):
    settings = config(positions={"rebalance_every": 2, "volatility": 0.1})
    frames = {symbol: frame[:"2018-05-10"] for symbol, frame in frames.items()}
    strategy = watch(stock_cerebro(frames, preload=False, runonce=False), config=settings)
    assert_same_run(strategy, trader.backtest(settings, frames, db=None))


@pytest.mark.parametrize("preload", [True, False])
def test_feeds_may_stamp_a_days_bars_with_different_times(preload):
    frames = bars(60)
    stamped = {
        symbol: frame.set_axis(frame.index + timedelta(hours=hour))
        for hour, (symbol, frame) in enumerate(frames.items(), 15)
    }
    strategy = watch(stock_cerebro(stamped, preload=preload), config=config())
    assert_same_run(strategy, trader.backtest(config(), frames, db=None))


def test_on_live_feeds_it_uses_the_bars_that_have_arrived(monkeypatch):
    frames, fitted_on, fit = bars(65), [], trader.VAR.fit_values
    cerebro = stock_cerebro(frames, feed=Live)

    def spy(model, series, values):
        feed = cerebro.datas[0]
        fitted_on.append((values[-1, 0], feed.close[0] / feed.close[-1] - 1))
        return fit(model, series, values)

    with monkeypatch.context() as patch:
        patch.setattr(trader.VAR, "fit_values", spy)
        strategy = watch(cerebro, config=config())
    assert len(fitted_on) >= 3
    np.testing.assert_allclose(*zip(*fitted_on, strict=True))
    expected = trader.backtest(config(), frames, db=None).signals.drop(columns="reason")
    pd.testing.assert_frame_equal(strategy.signals, expected)
    orders = strategy.analyzers.recorder.rets["orders"]
    fills = [order for _, order in orders if order.status == order.Completed]
    assert len(fills) > 5
    for order in fills:  # None is filled at an open that came before its signal.
        day = pd.Timestamp(bt.num2date(order.executed.dt))
        signals = expected[(expected["symbol"] == order.data._name) & (expected["date"] < day)]
        assert np.sign(order.executed.psize) == signals["signal"].iloc[-1]


def test_a_feed_of_closes_is_traded_at_the_next_close(frames):
    closes = {symbol: frame[["Close"]] for symbol, frame in frames.items()}
    strategy = watch(stock_cerebro(closes), config=config())
    assert_same_run(strategy, trader.backtest(config(), closes, db=None))


def test_same_close_needs_cheat_on_close_and_then_matches_without_costs():
    frames, settings = bars(80), config("same-close", costs={})
    with pytest.raises(trader.InputError, match="set_coc"):
        watch(stock_cerebro(frames), config=settings)
    cerebro = stock_cerebro(frames)
    cerebro.broker.set_coc(True)
    cerebro.broker.setcommission(leverage=100)
    assert_same_run(watch(cerebro, config=settings), trader.backtest(settings, frames, db=None))


def test_a_broker_that_does_not_lend_still_holds_the_signals_side_every_day(frames, caplog):
    strategy = watch(stock_cerebro(frames, leverage=1), config=config(targets="A"))
    signals = strategy.signals.set_index("date")["signal"].shift()[1:]
    held = strategy.analyzers.recorder.series("held")[signals.index]
    assert (np.sign(held) == signals).all()
    assert caplog.text.count("purchases are cut") == 1


def test_an_order_that_is_refused_after_a_gap_is_reported_and_sent_again(caplog):
    frames = bars(50, "A")
    frames["A"].iloc[41:] *= 1.2
    settings = quick(trading={"start": frames["A"].index[40].date()}) | {"model": {"kind": "long"}}
    strategy = watch(stock_cerebro(frames, leverage=1), config=settings)
    held = strategy.analyzers.recorder.series("held")
    assert held.iloc[41] == 0
    assert held.iloc[42] * frames["A"]["Close"].iloc[41] == pytest.approx(CASH, rel=0.04)
    assert [order.getstatusname() for order in strategy.refusals] == ["Margin"]
    assert any(r.levelno == logging.WARNING and "refused" in r.message for r in caplog.records)


def test_it_takes_a_commission_scheme_for_each_share(frames):
    cerebro = stock_cerebro(frames)
    cerebro.broker.setcommission(
        0.02, commtype=bt.CommInfoBase.COMM_FIXED, stocklike=True, leverage=100
    )
    settings = config(costs={"per_share": 0.02})
    assert_same_run(watch(cerebro, config=settings), trader.backtest(settings, frames, db=None))


def test_futures_are_sized_by_their_multiplier(frames):
    cerebro = stock_cerebro(frames)
    cerebro.broker.setcommission(margin=100, mult=50)
    settings = config(costs={})
    assert_same_run(watch(cerebro, config=settings), trader.backtest(settings, frames, db=None))


def test_costs_that_the_broker_will_not_charge_are_pointed_out(frames, caplog):
    cerebro = stock_cerebro(frames)
    cerebro.broker.setcommission(leverage=100)
    watch(cerebro, config=config())
    assert "costs are not charged" in caplog.text


class LongOnly(trader.SignStrategy):
    def __init__(self):
        super().__init__()
        self.smoothed, self.seen = bt.ind.SMA(self.forecast, period=2), {}

    def adjust(self, forecasts):
        return {symbol: max(value, 0) for symbol, value in forecasts.items()}

    def notify_order(self, order):
        """Replacing this must not disturb the strategy."""

    def next(self):
        super().next()
        self.seen[pd.Timestamp(self.datetime.date())] = (self.forecast[0], self.smoothed[0])


def test_a_subclass_can_read_the_forecast_line_and_change_what_is_traded(frames):
    strategy = watch(stock_cerebro(frames), LongOnly, config=config())
    result = trader.backtest(config(positions={"sides": "long"}), frames, db=None)
    assert_same_run(strategy, result)
    forecasts = result.signals.query("symbol == 'A'").set_index("date")["forecast"]
    seen = pd.DataFrame(strategy.seen).T.loc[forecasts.index]
    np.testing.assert_allclose(seen, pd.concat([forecasts, forecasts.rolling(2).mean()], axis=1))


@pytest.mark.parametrize("options", [{}, {"runonce": False}], ids=str)
def test_the_forecast_is_an_indicator_for_any_strategy(options):
    class Own(bt.Strategy):
        def __init__(self):
            self.forecast = trader.Forecast(config=quick(), target="B")

    frames = bars(50)
    cerebro = stock_cerebro(frames, **options)
    cerebro.addstrategy(Own)
    line = cerebro.run()[0].forecast.array
    expected = trader.backtest(quick(trading={"targets": "B"}), frames, db=None).signals
    np.testing.assert_allclose(line, [math.nan] * 40 + list(expected["forecast"]))


@pytest.mark.parametrize(("cores", "light_results"), [(1, True), (2, False)])
def test_it_runs_under_optstrategy(frames, cores, light_results):
    configs = [config(), config(positions={"sides": "long"})]
    cerebro = stock_cerebro(frames, maxcpus=cores, optreturn=light_results)
    cerebro.optstrategy(trader.SignStrategy, config=configs)
    cerebro.addanalyzer(bt.analyzers.Returns)
    found = [math.expm1(run.analyzers.returns.rets["rtot"]) for (run,) in cerebro.run()]
    ours = [trader.backtest(each, frames, db=None).metrics["total_return"] for each in configs]
    assert found == pytest.approx(ours, rel=1e-9)


def test_it_stops_before_the_holdout(frames):
    settings = config()
    settings["trading"]["holdout"] = frames["A"].index[92].date()
    strategy = watch(stock_cerebro(frames), config=settings)
    assert_same_run(strategy, trader.backtest(settings, frames, db=None))


def test_feeds_that_cannot_be_used_are_refused_with_the_remedy(frames):
    for name, options, remedy in [
        (None, {}, "name="),
        ("A", {"timeframe": bt.TimeFrame.Minutes}, "resampledata"),
        ("X", {}, "trading.targets names A"),
    ]:
        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=frames["A"], **options), name)
        with pytest.raises(trader.InputError, match=remedy):
            watch(cerebro, config=config())


def round_trips(trades):
    """The profit after fees of each position from its opening to its closing, in order."""
    profits, held, cash = [], {}, {}
    for trade in trades.itertuples():
        before = held.get(trade.symbol, 0.0)
        after = held[trade.symbol] = before + trade.quantity
        unit = trade.price + trade.fee / trade.quantity
        if before and before * after <= 1e-6:
            profits.append(cash.pop(trade.symbol) + before * unit)
            before = 0.0
        cash[trade.symbol] = cash.get(trade.symbol, 0.0) - (after - before) * unit
    return np.array(profits)


@pytest.mark.parametrize("broker", ["stock", "next-open", "next-close", "same-close"])
def test_backtraders_analyzers_agree_with_our_figures(frames, broker):
    if broker == "stock":
        result, cerebro = trader.backtest(config(), frames, db=None), stock_cerebro(frames)
        cerebro.addstrategy(trader.SignStrategy, config=config())
    else:
        settings = config(broker, costs=ALL_COSTS | {"cash_rate": 0})
        result = trader.backtest(settings, simulate(110, "ABC", seed=2), db=None)
        cerebro = result.cerebro()
    daily = {"timeframe": bt.TimeFrame.Days}
    cerebro.addanalyzer(bt.analyzers.DrawDown)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, **daily)
    cerebro.addanalyzer(bt.analyzers.TradeAnalyzer)
    cerebro.addanalyzer(
        bt.analyzers.SharpeRatio, riskfreerate=0, annualize=True, stddev_sample=True, **daily
    )
    found = cerebro.run()[0].analyzers

    assert found.drawdown.rets.max.drawdown == pytest.approx(-100 * result.metrics["max_drawdown"])
    returns = pd.Series(found.timereturn.rets)
    np.testing.assert_allclose(CASH * (1 + returns).cumprod()[result.equity.index], result.equity)
    # backtrader also counts the days up to the first signal, on which nothing was at risk.
    count, ours = len(returns), len(result.returns)
    ratio = result.metrics["sharpe"] / math.sqrt(252)
    spread = ((ours - 1) + ratio**2 * ours * (1 - ours / count)) / (count - 1)
    diluted = result.metrics["sharpe"] * ours / count / math.sqrt(spread)
    tolerance = 0.02 if broker == "same-close" else 1e-9  # we move its first fee a day on
    assert found.sharperatio.rets["sharperatio"] == pytest.approx(diluted, rel=tolerance)
    trades, profits = found.tradeanalyzer.rets, round_trips(result.trades)
    assert (trades.total.closed, trades.won.total) == (len(profits), (profits > 0).sum())
    assert trades.pnl.net.total == pytest.approx(profits.sum())


@pytest.mark.parametrize(
    ("fill", "options"),
    [("next-open", {}), ("same-close", {}), ("same-close", {"runonce": False}),
     ("next-close", {"preload": False}), ("next-open", {"quicknotify": True})],
    ids=str,
)  # fmt: skip
def test_a_results_cerebro_repeats_the_run_with_an_order_for_each_trade(fill, options):
    frames = simulate(130, "ABC", seed=6)
    frames["B"] = frames["B"].drop(frames["B"].index[[60, 61, 80]])
    result = trader.backtest(config(fill, CONTROLS, ALL_COSTS), frames, db=None)
    strategy = watch(result.cerebro(), run=options)
    assert isinstance(strategy, trader.SignStrategy)
    assert_same_run(strategy, result)
    filled = [
        (order.data._name, order.executed.size, order.executed.price, order.executed.comm)
        for _, order in strategy.analyzers.recorder.rets["orders"]
        if order.status == order.Completed
    ]
    expected = result.trades[["symbol", "quantity", "price", "fee"]]
    pd.testing.assert_frame_equal(pd.DataFrame(filled, columns=expected.columns), expected)
    np.testing.assert_allclose(strategy.analyzers.recorder.series("held"), result.positions["A"])
    np.testing.assert_allclose(strategy.data.close.array, frames["A"]["Close"][40:])


def test_at_ruin_our_broker_closes_the_position_with_an_order_and_the_run_ends():
    frames = bars(60, "A")
    frames["A"].iloc[50:] *= 0.85
    settings = {"model": {"kind": "long"}, "schedule": {"window": 5}}
    result = trader.backtest(settings | {"positions": {"weights": {"A": 20}}}, frames, db=None)
    strategy = watch(result.cerebro())
    assert result.summary["ruined"]
    np.testing.assert_allclose(strategy.analyzers.recorder.series("equity"), result.equity)
    assert not strategy.position


def test_our_broker_serves_a_strategy_of_the_users_own(frames):
    class Own(bt.Strategy):
        def next(self):
            if len(self) == 1:
                self.buy(size=10, note="first")
                self.cancel(self.buy(size=99))
                self.buy(size=1, price=1, exectype=bt.Order.Limit)
            elif len(self) == 2:
                self.close()
                self.sell(size=4)

    cerebro = trader.backtest(config(costs={}), frames, db=None).cerebro(Own)
    cerebro.broker.setcash(1000)
    cerebro.broker.setcommission(commission=0.01)
    cerebro.addanalyzer(bt.analyzers.PyFolio)
    for _ in range(2):  # A second run starts afresh.
        strategy = watch(cerebro)
    ended = [order for _, order in strategy.analyzers.recorder.rets["orders"] if not order.alive()]
    assert [(order.size, order.getstatusname()) for order in ended] == [
        (99, "Canceled"), (1, "Rejected"), (10, "Completed"), (-10, "Completed"), (-4, "Completed"),
    ]  # fmt: skip
    assert ended[2].info.note == "first"
    bought, sold = frames["A"]["Open"].iloc[41:43]
    assert (strategy.position.size, strategy.position.price) == (-4, sold)
    assert cerebro.broker.getcash() == pytest.approx(1000 - 10.1 * bought + 14 * 0.99 * sold)
    assert cerebro.broker.getvalue([strategy.data]) == -4 * frames["A"]["Close"].iloc[-1]


def test_a_results_cerebro_plots_the_forecasts(frames):
    import backtrader.plot  # noqa: F401 (it chooses a backend that needs a screen)
    import matplotlib

    matplotlib.use("agg")
    cerebro = trader.backtest(config(), frames, db=None).cerebro()
    cerebro.run()
    ((figure,),) = cerebro.plot(iplot=False)
    figure.savefig("plot.png")
    texts = [text.get_text() for text in figure.findobj(matplotlib.text.Text)]
    assert any("Forecast of B" in text for text in texts)
