"""Set the subset VAR's forecasts beside those of a lasso and a Bayesian VAR, out of sample.

    python -m benchmarks.forecasts [--windows 60,250,500] [--panels TEXT] [--plain] [--wide]

A model's gain is the share of the zero forecast's squared error that it removes, averaged over
the series. Every model has its default settings and is refitted every 42 days. Nothing is traded.
"""

import argparse
import functools
import resource
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.measure import DATA
from models.forecaster import AnyForecaster, Floats
from models.lags import var_forecasts
from models.shrinkage import BayesianVAR, LassoVAR
from models.subset.model import SubsetVAR
from tests.models.subset.samples import plain, sparse_var

LAGS, REFIT_EVERY = 5, 42
SIMULATIONS, SIMULATED_DAYS = 8, 1100
PEERS: dict[str, AnyForecaster] = {"lasso-var": LassoVAR(lags=LAGS), "bvar": BayesianVAR(lags=LAGS)}


class Sample(NamedTuple):
    returns: pd.DataFrame
    truth: Floats | None = None  # the coefficients of a simulation


def market(files: str, start: str | None = None, end: str | None = None) -> list[Sample]:
    """Returns on the dates shared by `files`, such as "etfs: SPY QQQ; world: HSI"."""
    closes = {}
    for folder, symbols in (part.split(":") for part in files.split(";")):
        for symbol in symbols.split():
            bars = pd.read_csv(DATA / folder.strip() / f"{symbol}.csv", index_col=0)
            closes[symbol] = bars["Adj Close" if bars["Adj Close"].notna().all() else "Close"]
    joined = pd.concat(closes, axis=1, join="inner").dropna().sort_index()
    return [Sample(joined.loc[start:end].pct_change().dropna())]  # type: ignore[misc]


def simulated(terms: int, sizes: tuple[float, float] = (0, 0)) -> list[Sample]:
    """Half of the samples share one volatility; in the others each series has its own."""
    seeds = range(1000 * terms, 1000 * terms + SIMULATIONS)
    return [
        Sample(*sparse_var(SIMULATED_DAYS, 6, LAGS, terms, sizes, seed, shared=seed % 2 == 0))
        for seed in seeds
    ]


# The defaults were chosen on the panels marked *, and on simulations with other seeds.
PANELS: dict[str, Callable[[], list[Sample]]] = {
    "world: six indices *": lambda: market("world: FCHI FTSE GDAXI GSPC HSI N225"),
    "world: four to 2009 *": lambda: market(
        "world: GDAXI HSI N225; indices: DJT_1928_2017", end="2009-12-31"
    ),
    "world: with gold miners": lambda: market(
        "world: FTSE HSI N225; indices: NDX RUT XAU", start="2010"
    ),
    "world: six to 2009": lambda: market(
        "world: GDAXI HSI N225; indices: GSPC NDX XAU", end="2009-12-31"
    ),
    "funds: broad *": lambda: market("etfs: SPY QQQ IWM MDY TLT GLD"),
    "funds: sectors": lambda: market("etfs: XLB XLE XLF XLK XLP XLU", start="2005"),
    "funds: mixed": lambda: market("etfs: DIA EEM EFA IYT SLV USO"),
    "stocks: six *": lambda: market("stocks: AAPL JPM XOM KO PFE CAT", start="2005"),
    "stocks: six others": lambda: market("stocks: MSFT BAC CVX WMT MRK BA", start="2005"),
    "coins *": lambda: market("world/crypto: ADA-USD BNB-USD BTC-USD ETH-USD LTC-USD XRP-USD"),
    "simulated: noise": lambda: simulated(0),
    "simulated: 6 terms of 0.3": lambda: simulated(6, (0.3, 0.3)),
    "simulated: 5 terms of 0.2": lambda: simulated(5, (0.2, 0.2)),
    "simulated: 10 of 0.05 to 0.3": lambda: simulated(10, (0.05, 0.3)),
}


def windows_of(returns: pd.DataFrame, rows: int) -> Iterator[tuple[pd.DataFrame, int]]:
    """Each window, and the row after it."""
    for end in range(rows + LAGS, len(returns), REFIT_EVERY):
        yield returns.iloc[end - rows - LAGS : end], end


def gain(returns: pd.DataFrame, rows: int, estimate: Callable[[pd.DataFrame], Floats]) -> float:
    """`estimate` turns a window into the coefficients that forecast until the next refit."""
    values, forecasts = returns.to_numpy(), []
    for window, end in windows_of(returns, rows):
        days = min(REFIT_EVERY, len(values) - end)
        forecasts.append(var_forecasts(estimate(window), values[: end + days - 1], days, 1)[:, 0])
    outcomes = values[rows + LAGS :]
    errors = outcomes - np.concatenate(forecasts)
    return float(1 - np.mean(np.square(errors).sum(axis=0) / np.square(outcomes).sum(axis=0)))


def model_gain(model: AnyForecaster, samples: list[Sample], rows: int) -> float:
    def estimate(window: pd.DataFrame) -> Floats:
        return np.asarray(model.fit(window).lag_weights())

    return float(np.mean([gain(sample.returns, rows, estimate) for sample in samples]))


def true_gain(samples: list[Sample], rows: int) -> float:
    """The gain of the true coefficients, which no model can expect to beat."""
    gains = [gain(returns, rows, lambda _, known=truth: known) for returns, truth in samples]  # type: ignore[misc]
    return float(np.mean(gains))


def print_gains(names: list[str], rows: int, with_plain: bool) -> None:
    models = {"subset-var": SubsetVAR(lags=LAGS), **PEERS}
    if with_plain:
        models["plain"] = plain(lags=LAGS)
    headings = [*models, "truth", "over peer"]
    print(f"\nGain at {rows} rows".ljust(31), *(f"{heading:>10}" for heading in headings))
    for name in names:
        samples = samples_of(name)
        gains = {kind: model_gain(model, samples, rows) for kind, model in models.items()}
        best_peer = max(gains[kind] for kind in PEERS)
        cells = [f"{each:.2%}" for each in gains.values()]
        cells.append("" if samples[0].truth is None else f"{true_gain(samples, rows):.2%}")
        cells.append(f"{gains['subset-var'] / best_peer:.2f}" if best_peer > 0.005 else "")
        print(name.ljust(30), *(f"{cell:>10}" for cell in cells), flush=True)


def print_recovery(names: list[str], rows: int) -> None:
    """The size of the best mask in each simulation, then the share of real terms by probability."""
    probabilities, real = [], []
    print()
    for name in names:
        sizes = []
        for returns, truth in samples_of(name):
            for window, _ in windows_of(returns, rows):
                fit = SubsetVAR(lags=LAGS).fit(window)
                sizes.append(len(fit.best_models[0].positions))
                probabilities.append(fit.inclusion_matrix().ravel())
                real.append(np.ravel(truth != 0))
        print(f"{name}: {np.mean(sizes):.2f} terms in the best mask")
    terms = pd.DataFrame({"said": np.concatenate(probabilities), "real": np.concatenate(real)})
    bins = pd.cut(terms["said"], [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], include_lowest=True)
    table = terms.groupby(bins.rename("probability"), observed=True).agg(
        terms=("real", "size"), said=("said", "mean"), real=("real", "mean")
    )
    print(table.round(3))


def print_wide_panel() -> None:
    SubsetVAR().fit(sparse_var(255, 6, LAGS, 0)[0])  # Compile.
    returns, truth = sparse_var(502, 100, 2, 20, (0.3, 0.3))
    started = time.perf_counter()
    mask = SubsetVAR(lags=2).fit(returns).mask.to_numpy()
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"100 series, 2 lags, 500 rows: {mask[truth != 0].sum()} of 20 planted terms and "
        f"{mask[truth == 0].sum()} others in {seconds:.1f} s (target: 5) and "
        f"{peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB (target: 1,000)"
    )


@functools.cache
def samples_of(name: str) -> list[Sample]:
    return PANELS[name]()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", default="60,250,500", help="the rows of each fit")
    parser.add_argument("--panels", default="", help="only the panels whose name holds this text")
    parser.add_argument("--plain", action="store_true", help="add the plain criterion")
    parser.add_argument("--wide", action="store_true", help="only time a fit of 100 series")
    options = parser.parse_args()
    if options.wide:
        print_wide_panel()
        return
    names = [name for name in PANELS if options.panels in name]
    simulations = [name for name in names if name.startswith("simulated")]
    if not DATA.is_dir():
        print("The real prices of ../shared are absent, so only the simulations are run.")
        names = simulations
    for rows in map(int, options.windows.split(",")):
        print_gains(names, rows, options.plain)
        if simulations:
            print_recovery(simulations, rows)


if __name__ == "__main__":
    main()
