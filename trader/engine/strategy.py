"""The strategy and its forecast line, as a user adds them to a Cerebro."""

import logging
from typing import Any

import backtrader as bt
import pandas as pd

from strategies.outlook import ForecastLine, Outlook
from strategies.strategy import ForecastStrategy
from trader.config.reader import read_config
from trader.config.settings import Settings
from trader.config.validation import nearest
from trader.core.errors import InputError
from trader.engine.feeds import FeedOutlook

log = logging.getLogger("trader")

_PARAMS = (("config", None), ("db", None), ("jobs", 1))


class SignStrategy(ForecastStrategy):
    """The strategy of every backtest and account, for a Cerebro of your own.

    Name each feed by its symbol. `config` is a TOML file's path or a dict; the feeds replace its
    prices, and the broker's cash and commission schemes replace its cash and costs. Models are
    retrained as bars arrive, on `jobs` cores, and cached in the file `db` if one is named.

        cerebro = bt.Cerebro()
        cerebro.adddata(bt.feeds.PandasData(dataname=bars), name="SPY")
        cerebro.addstrategy(trader.SignStrategy, config={"model": {"kind": "var"}})
        cerebro.broker.setcommission(commission=0.0002, leverage=100)
        (strategy,) = cerebro.run()

    `forecast` is the first target's forecast as a line, and `forecasts` has each target's by
    symbol. `refusals` lists the orders that the broker refused. A subclass can override `adjust`.
    """

    params: Any = _PARAMS

    def create_outlook(self) -> Outlook:
        if self.p.outlook is not None:
            return super().create_outlook()
        outlook = FeedOutlook(
            read_config(self.p.config).settings(), self.env, self.p.db, self.p.jobs
        )
        if isinstance(self.broker, bt.brokers.BackBroker):
            _check_stock_broker(self.broker, outlook.settings)
        return outlook

    @property
    def signals(self) -> pd.DataFrame:
        """Each day's `forecast` and `signal` so far, with `date` and `symbol`, as in a Result."""
        rows = []
        for day, signals in self.daily_signals.items():
            if found := self.outlook.find(day):
                market, row = found
                each = zip(self.outlook.targets, market.forecast[row], signals, strict=True)
                rows += [(day, *values) for values in each]
        table = pd.DataFrame(rows, columns=["date", "symbol", "forecast", "signal"])
        return table.astype({"date": "datetime64[s]"})


class Forecast(ForecastLine):
    """The walk-forward forecast of one target, as an indicator for a strategy of your own.

    It reads every feed of the Cerebro, as SignStrategy does, and takes the same `config`, `db` and
    `jobs`. `target` defaults to the config's first. The line is NaN until the first model.

        class Mine(bt.Strategy):
            def __init__(self):
                self.forecast = trader.Forecast(config="etfs.toml", target="SPY")

            def next(self):
                self.order_target_percent(target=0.9 * (self.forecast[0] > 0))
    """

    params: Any = (*_PARAMS, ("target", None))

    def __init__(self) -> None:
        settings, target = read_config(self.p.config).settings(), self.p.target
        if target and not settings.trading.targets:
            settings = settings.changed("trading", targets=[target])
        outlook = FeedOutlook(settings, self.data.getenvironment(), self.p.db, self.p.jobs)
        if target and target not in outlook.targets:
            raise InputError(
                f"{target} is not in trading.targets. {nearest(target, outlook.targets)}"
            )
        super().__init__(outlook=outlook, target=target or outlook.targets[0])


def _check_stock_broker(broker: Any, settings: Settings) -> None:
    """The fill decides which bars a forecast may use, so the broker must keep to it."""
    fill = settings.trading.fill
    if broker.p.coc != (fill == "same-close"):
        raise InputError(
            f'trading.fill is "{fill}", and the broker\'s cheat-on-close is'
            f" {'on' if broker.p.coc else 'off'}. Use cerebro.broker.set_coc(True) together with"
            ' trading.fill = "same-close", or neither.'
        )
    schemes = broker.comminfo.values()
    free = all(type(each) is bt.CommInfoBase and not each.p.commission for each in schemes)
    if free and not (settings.costs.free_to_trade or broker.p.slip_perc or broker.p.slip_fixed):
        log.warning(
            "The config's costs are not charged by backtrader's broker, which has none. Give it"
            " a commission scheme, as in cerebro.broker.setcommission(commission=0.0002)."
        )
