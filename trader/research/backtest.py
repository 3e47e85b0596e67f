"""A backtest: plan, fit, forecast, trade, store."""

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.config.reader import ConfigSource, read_config
from trader.data.dataset import Dataset, build_dataset
from trader.data.sources import Prices, load_listings
from trader.engine.executors import Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan
from trader.results.backtest import Result
from trader.results.judging import save_missing_evidence
from trader.results.saving import store_run, trading_task


def backtest(
    config: ConfigSource = None,
    prices: Prices | None = None,
    *,
    model: object = None,
    db: DatabaseSource = DEFAULT_DB,
    jobs: int | None = None,
) -> Result:
    """Run a walk-forward backtest, store it, and return its `Result`.

    `config` is a TOML file, a dict of the same shape, or None for the sample. `prices` replaces
    its files and symbols: a DataFrame of closes or bars, or a dict of them by symbol. With
    `db=None` nothing is written to disk. `jobs` is the cores to use, by default all.

    `model` replaces the config's: a scikit-learn regressor or pipeline, one of our models such as
    `trader.VAR(lags=1)`, or any object with `fit` and `forecast`.

        result = trader.backtest({"costs": {"slippage_bps": 2}}, model=trader.VAR(lags=1))
        print(result)
    """
    settings = read_config(config, model=model).settings()
    with Database(db) as database:
        dataset = build_dataset(load_listings(settings, database, prices), settings)
        return run_backtest(database, dataset, jobs)


def run_backtest(
    database: Database, dataset: Dataset, jobs: int | None, held_out_by: int | None = None
) -> Result:
    """`backtest`, on aligned prices. `held_out_by` is the run whose hold-out this one tests."""
    plan = checked_plan(dataset.settings, dataset.panel, dataset.settings.trading.start)
    fitter = Fitter(database, [plan], Workers(jobs))
    fitter.finish()
    traded = trading_task(plan, forecast(plan, database), dataset.notes)()
    save_missing_evidence(database)
    run = store_run(database, "backtest", plan, traded, held_out_by)
    result = Result(database, run, fitter.computed, fitter.cached, traded.history)
    result.panel = plan.panel  # It need not be read back.
    return result
