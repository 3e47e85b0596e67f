"""How often the 95% bands of `trader fit` hold the outcome, for every kind of model.

Each model is refitted every 21 days. On every third day its bands are made as `trader fit` makes
them, from four earlier fits, with nothing after that day. A day is turbulent for a series if the
volatility of its last 20 returns is in the top tenth of its history.

    python -m benchmarks.bands [FILE ...] [--kinds var,arma] [--window 250] [--days 3000]

Without files, it uses the sample's two indices.
"""

import argparse
from pathlib import Path

import pandas as pd
from arch.data import nasdaq, sp500

import trader
from models.bands import (
    REFITS,
    ROWS_PER_REFIT,
    EarlierFit,
    forecast_errors,
    half_widths,
    past_forecasts,
)
from models.errors import ModelError
from models.forecaster import AnyForecaster
from trader.config.registry import BUILT_IN, forecaster_class

REFIT_EVERY, CHECK_EVERY, STEPS = 21, 3, 5


def covered(model: AnyForecaster, returns: pd.DataFrame, window: int) -> pd.Series:
    """Whether the band held the outcome, by day of the forecast, step and series."""
    values, length = returns.to_numpy(), window + model.presample
    fits, held = {}, {}
    for end in range(length, len(values) - STEPS - REFIT_EVERY, REFIT_EVERY):
        rows = slice(end - length, end)
        fits[end] = latest = EarlierFit(model.fit(returns[rows]), rows)
        before = range(end - REFITS * ROWS_PER_REFIT, end, ROWS_PER_REFIT)
        if before[0] < length:
            continue
        for known in range(end, end + REFIT_EVERY, CHECK_EVERY):
            past = past_forecasts(model, [fits[row] for row in before], values[:known], STEPS)
            errors = forecast_errors(past, values[:known])
            forecasts = model.forecast(latest.fit, values[rows.start : known], STEPS)
            inside = abs(values[known : known + STEPS] - forecasts) <= half_widths(errors)
            held[returns.index[known - 1]] = pd.DataFrame(inside, columns=returns.columns)
    return pd.concat(held, names=["day", "step"]).rename_axis(columns="series").stack()


def coverage(model: AnyForecaster, returns: pd.DataFrame, window: int) -> dict[str, float]:
    groups = [[name] for name in returns] if model.univariate else [list(returns)]
    held = pd.concat([covered(model, returns[names], window) for names in groups])
    turbulent = (returns.rolling(20).std().rank(pct=True) > 0.9).stack()
    next_day = held.xs(0, level="step")
    return {
        "all days": next_day.mean(),
        "turbulent days": next_day[turbulent[next_day.index]].mean(),
        f"{STEPS} days ahead": held.xs(STEPS - 1, level="step").mean(),
    }


def read_returns(files: list[Path]) -> pd.DataFrame:
    closes = {"SPX": sp500.load()["Close"], "IXIC": nasdaq.load()["Close"]} if not files else {}
    for file in files:
        closes |= {name: bars["close"] for name, bars in trader.read_price_file(file).items()}
    return pd.DataFrame(closes).dropna().pct_change()[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--kinds", default=",".join(BUILT_IN))
    parser.add_argument("--window", type=int, default=250)
    parser.add_argument("--days", type=int, default=3000)
    given = parser.parse_args()
    returns = read_returns(given.files).tail(given.days)
    print(f"{', '.join(returns)}: {returns.index[0]:%Y-%m-%d} to {returns.index[-1]:%Y-%m-%d}")
    for kind in given.kinds.split(","):
        try:
            shares = coverage(forecaster_class(kind)(), returns, given.window)
        except ModelError as error:
            print(f"{kind:12} {error}")
        else:
            print(f"{kind:12}", "  ".join(f"{name} {share:.1%}" for name, share in shares.items()))


if __name__ == "__main__":
    main()
