"""False and missed leads, beside statsmodels and tigramite: python -m benchmarks.leads [PANELS]

Panels have six series of GARCH noise with t(6) shocks and a correlation of 0.5. Every method's
p-values by pair get the same Benjamini-Hochberg correction at 5%.
"""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
from statsmodels.tsa.api import VAR

from models.leads.granger import q_values
from models.leads.system import fit_leads

SERIES, ROWS, LAGS = 6, 2000, 5
PAIRS = [
    (leader, follower)
    for follower in range(SERIES)
    for leader in range(SERIES)
    if leader != follower
]
# The lag of each planted lead.
DESIGNS = {"noise": (), "lag 1": (1, 1, 1, 1), "lags 1 to 4": (1, 2, 3, 4)}
STRENGTH = 0.12
PCMCI_PANELS = 40  # It takes over a second a panel.


def simulate(seed: int, lags: tuple[int, ...], rows: int = ROWS) -> tuple[pd.DataFrame, np.ndarray]:
    """Returns, and whether each of PAIRS is a lead."""
    random = np.random.default_rng(seed)
    mixing = np.linalg.cholesky(np.full((SERIES, SERIES), 0.5) + 0.5 * np.eye(SERIES))
    shocks = random.standard_t(6, (rows, SERIES)) / 1.5**0.5 @ mixing.T
    planted = random.choice(len(PAIRS), len(lags), replace=False)
    signs = random.choice([-1, 1], len(lags))
    returns, variance = np.zeros((rows, SERIES)), np.ones(SERIES)
    for row in range(rows):
        returns[row] = shocks[row] * np.sqrt(variance)
        squares = returns[row] ** 2
        variance = 0.02 + 0.05 * (squares + squares.mean()) + 0.88 * variance
        for pair, lag, sign in zip(planted, lags, signs, strict=True):
            leader, follower = PAIRS[pair]
            returns[row, follower] += sign * STRENGTH * returns[row - lag, leader]
    return pd.DataFrame(returns / 100), np.isin(np.arange(len(PAIRS)), planted)


def ours(returns: pd.DataFrame) -> list[float]:
    return [pair.test.p_value for pair in fit_leads(returns, LAGS).pairs]


def statsmodels(returns: pd.DataFrame) -> list[float]:
    fit = VAR(returns.to_numpy()).fit(LAGS)
    return [fit.test_causality(follower, leader).pvalue for leader, follower in PAIRS]


def pcmci(returns: pd.DataFrame) -> list[float]:
    """A pair's p-value is its smallest over the lags, times their number."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    found = PCMCI(DataFrame(returns.to_numpy()), ParCorr()).run_pcmci(tau_min=1, tau_max=LAGS)
    return [min(1, LAGS * found["p_matrix"][pair][1:].min()) for pair in PAIRS]


def main() -> None:
    panels = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    methods = [ours, statsmodels] + [pcmci] * bool(find_spec("tigramite"))
    print(f"{panels} panels of {ROWS} rows; false and missed leads are means a panel")
    print(f"{'design':<13}{'method':<13}{'any false':>10}{'false':>7}{'missed':>8}{'errors':>8}")
    for design, lags in DESIGNS.items():
        cases = [simulate(seed, lags) for seed in range(panels)]
        for method in methods:
            tried = cases[:PCMCI_PANELS] if method is pcmci else cases
            found = np.array([q_values(np.array(method(data))) <= 0.05 for data, _ in tried])
            real = np.array([truth for _, truth in tried])
            false, missed = (found & ~real).sum(axis=1), (real & ~found).sum(axis=1)
            print(
                f"{design:<13}{method.__name__:<13}{(false > 0).mean():>10.1%}"
                f"{false.mean():>7.2f}{missed.mean():>8.2f}{(false + missed).mean():>8.2f}"
            )


if __name__ == "__main__":
    main()
