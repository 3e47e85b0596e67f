"""The record of the signals that were made before their fill, which alone show live skill."""

from typing import Any

import numpy as np

from trader.analysis import calls
from trader.analysis.performance import period_returns
from trader.analysis.portfolio import Portfolio


def on_time_record(portfolio: Portfolio) -> dict[str, Any]:
    timely = ~portfolio.history.signals.groupby("date")["late"].any()
    moves = portfolio.on_each_day(lambda terms: calls.tradable_returns(portfolio.days, terms))
    hit_rate, count = calls.hit_rate(portfolio.signals * timely.to_numpy()[:, None], moves)
    # A day's return comes from the signals of the two days before it.
    earned = timely.shift(1, fill_value=False) & timely.shift(2, fill_value=True)
    returns = period_returns(portfolio.pnl["equity"], portfolio.settings.trading.cash)
    return {
        "days": int(timely.sum()),
        "late_days": int((~timely).sum()),
        "total_return": float(np.prod(1 + returns[earned[1:]]) - 1),
        "hit_rate": hit_rate,
        "calls": count,
    }
