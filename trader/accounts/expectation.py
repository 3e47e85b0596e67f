"""Where an account's return falls among the backtest's periods of the same length."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import AnyForecaster
from storage.database import Database
from storage.errors import StorageError
from trader.accounts.replay import Span
from trader.config.registry import runs_user_code
from trader.core.errors import InputError
from trader.engine.executors import Outcome, Workers
from trader.engine.fitting import Fitter
from trader.engine.forecasts import forecast
from trader.engine.plan import checked_plan
from trader.engine.trading import trade

# The longest that a status spends on fitting. The fits are kept, so the next one goes further.
PATIENCE_SECONDS = 15.0
TOO_SLOW = (
    "not all models of the earlier days are fitted yet. Each `trader paper status` fits more, and a"
    " backtest of the same model over those days fits them all"
)
TOO_SHORT = "the history before the account is shorter than the account"


class _UnrankedError(InputError):
    """Says why an account has no rank."""


class _Impatient(Workers):
    """Gives up after PATIENCE_SECONDS. The clock starts once the model's libraries are loaded."""

    def run(
        self, tasks: Iterable[Callable[[], Outcome]], models: list[AnyForecaster]
    ) -> Generator[Outcome, None, None]:
        deadline = None
        with closing(super().run(tasks, models)) as outcomes:
            for outcome in outcomes:
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                yield outcome
                if time.monotonic() > deadline:
                    raise _UnrankedError(TOO_SLOW)


def among_backtest_periods(
    database: Database, spans: list[Span], own_return: float, workers: Workers | None = None
) -> dict[str, Any]:
    """Backtest the days before the account opened. Without a rank, `reason` says why.

    Each period runs through the account's own sequence of terms. Without `workers` nothing is
    fitted or written, and no user's forecaster is run.
    """
    days = [len(span.days) for span in spans]
    days[0] -= 1  # The first day has a signal, and no return yet.
    if not sum(days):
        return {"reason": "the account has no return yet"}
    opened, curves = spans[0].days[0], {}
    try:
        for span in spans:
            if (key := span.settings.model_dump_json()) not in curves:
                curves[key] = _past_equity(database, span, opened, workers)
    except (_UnrankedError, StorageError) as error:
        return {"reason": str(error).rstrip(".")}
    shared = pd.DataFrame(curves).dropna()
    count = len(shared) - sum(days)
    if count < 1:
        return {"reason": TOO_SHORT}
    periods, first = np.ones(count), 0
    for span, length in zip(spans, days, strict=True):
        equity = shared[span.settings.model_dump_json()].to_numpy()
        periods *= equity[first + length :][:count] / equity[first:][:count]
        first += length
    periods -= 1
    low, median, high = np.quantile(periods, [0.05, 0.5, 0.95]).tolist()
    rank = float(((periods < own_return).mean() + (periods <= own_return).mean()) / 2)
    return {"rank": rank, "periods": count, "low": low, "median": median, "high": high}


def _past_equity(
    database: Database, span: Span, opened: pd.Timestamp, workers: Workers | None
) -> pd.Series:
    settings = span.settings
    if workers is None and runs_user_code(settings.model):
        raise _UnrankedError("only `trader paper status CONFIG` runs your own forecaster")
    past = span.panel[: span.panel.row(opened)]
    # A predictor that was added later may have a shorter history.
    begun = np.flatnonzero(np.isfinite(past.change).all(axis=1))
    try:
        plan = checked_plan(settings, past[max(0, begun[0] - 1) :], None)
    except (InputError, IndexError):
        raise _UnrankedError(TOO_SHORT) from None
    fitter = Fitter(database, [plan], _Impatient(workers.jobs if workers else None))
    if fitter.computed and workers is None:
        raise _UnrankedError("run `trader paper status`, which fits the earlier days' models")
    fitter.finish()
    ledger = trade(settings, plan.panel, plan.start, forecast(plan, database).traded)
    if ledger.book.ruined:
        raise _UnrankedError("the backtest of the days before the account is ruined")
    return pd.Series([day.equity for day in ledger.pnl], plan.panel.dates[plan.start :])
