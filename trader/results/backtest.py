"""The result of a backtest, or of one cell of a sweep."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from storage import runs
from storage.database import Database
from storage.fits import StoredFit, read_fits
from storage.runs import DailyRows, RunRow
from trader.analysis import wording
from trader.analysis.performance import period_returns
from trader.analysis.portfolio import Portfolio
from trader.results.plotting import equity_figure
from trader.results.run import RunResult
from trader.text.terminal import Page

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from trader.engine.strategy import SignStrategy


class Result(RunResult):
    """A backtest, or one cell of a sweep. Printing it gives its summary and verdict.

    `returns`, `equity`, `positions`, `weights` and `benchmark` are indexed by date, so pandas and
    quantstats take them as they are. `signals`, `trades`, `pnl`, `models` and `prices` are the
    tables that `trader export` prints, with the date as a column. `summary` is a dict with the
    verdict's `finding` and the `metrics`, and `settings` holds all that the run was made with.

        result = trader.backtest()
        result.summary["finding"], result.metrics["sharpe"]
        result.returns.resample("YE").std()
        result.plot()
    """

    exports: tuple[str, ...] = ("signals", "trades", "pnl", "models", "prices")

    def __init__(
        self,
        database: Database,
        stored: RunRow,
        fits: int = 0,
        cached_fits: int = 0,
        history: DailyRows | None = None,
    ):
        super().__init__(database, stored, fits, cached_fits)
        if history is None:
            with database.read() as transaction:
                history = runs.read_history(transaction, stored.id)
        self.history = history

    @cached_property
    def signals(self) -> pd.DataFrame:
        """Each day's `forecast` and `signal` (1, 0 or -1) per target, or the `reason` for none."""
        return self.history.signals[["date", "symbol", "forecast", "signal", "reason"]]

    @cached_property
    def trades(self) -> pd.DataFrame:
        """One row per fill, with its `quantity` (negative for a sale), `price` and `fee`."""
        return self.history.trades

    @cached_property
    def pnl(self) -> pd.DataFrame:
        """The ledger, with one row per day: closing `equity` and `cash`, `fees` and other flows."""
        return self.history.pnl

    @property
    def metrics(self) -> dict[str, Any]:
        """Return, risk and trading statistics, as fractions (not percent). None if undefined."""
        metrics: dict[str, Any] = self.summary["metrics"]
        return metrics

    @property
    def equity(self) -> pd.Series:
        """Cash plus holdings at each close, from the day of the first signal."""
        return self.portfolio.pnl["equity"]

    @property
    def returns(self) -> pd.Series:
        """Each period's simple return after costs. They compound to `metrics["total_return"]`."""
        return period_returns(self.equity, self.settings.trading.cash).rename("strategy")

    @property
    def benchmark(self) -> pd.Series:
        """The benchmark's returns, on the dates of `returns`."""
        held = self.portfolio.buy_and_hold
        return period_returns(held, self.settings.trading.cash).rename("benchmark")

    @cached_property
    def positions(self) -> pd.DataFrame:
        """The shares held at each close, with one column per traded symbol. Shorts are negative."""
        return self.portfolio.shares.copy()

    @property
    def weights(self) -> pd.DataFrame:
        """Each position's signed value at the close, as a fraction of equity."""
        return pd.DataFrame(self.portfolio.weights, self.equity.index, self.settings.traded)

    def plot(self) -> "Figure":
        """A plotly figure of equity and drawdown beside the benchmark's. `.show()` opens it."""
        curves = {"Strategy": self.equity, "Benchmark": self.portfolio.buy_and_hold}
        return equity_figure(pd.DataFrame(curves), self.page().title)

    def cerebro(self, strategy: "type[SignStrategy] | None" = None) -> Any:
        """A backtrader Cerebro with this run's feeds, broker and strategy, not yet run.

        No model is fitted again. `strategy` is a subclass of `trader.SignStrategy` to run instead.

            cerebro = result.cerebro()
            cerebro.addanalyzer(bt.analyzers.DrawDown)
            (strategy,) = cerebro.run()
        """
        from trader.engine.trading import cerebro_of

        portfolio = self.portfolio
        return cerebro_of(self.settings, self.panel, portfolio.start, portfolio.forecasts, strategy)

    @cached_property
    def portfolio(self) -> Portfolio:
        return Portfolio(self.settings, self.panel, self.history, self.terms)

    @property
    def models(self) -> pd.DataFrame:
        """One row per coefficient of each retraining. A fit that has none gets one row."""
        from trader.config.registry import load_fit

        rows: list[tuple[object, ...]] = []
        for day, stored in self.stored_fits():
            terms = load_fit(stored.kind, stored.data).terms() if stored.data else []
            rows += [(day, stored.kind, *term, None) for term in terms]
            if not terms:
                rows.append((day, stored.kind, None, None, None, stored.error))
        types = {"model": str, "equation": str, "term": str, "coefficient": float, "error": str}
        return pd.DataFrame(rows, columns=["date", *types]).astype(types)

    def stored_fits(self) -> Iterator[tuple[pd.Timestamp, StoredFit]]:
        retrainings = self.history.retrainings
        with self.database:
            fits = read_fits(self.database, retrainings["fit_key"].tolist())
            yield from zip(retrainings["date"], fits, strict=True)

    def page(self) -> Page:
        settings, summary = self.settings, self.summary
        named = f" ({self.row.label})" if self.row.label else ""
        return Page(
            f"Run {self.run}{named}: {wording.headline(settings, summary)}",
            wording.verdict(settings, summary),
            [wording.performance_table(summary), wording.trading_table(summary)],
            list(wording.caveats(settings, summary)),
        )
