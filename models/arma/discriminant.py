"""Quadratic discriminants that tell six ARMA classes apart by a series' correlations."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.arma.filters import FUSED, dot, total
from models.compiled import kernel
from models.forecaster import Floats
from models.serial_dependence import autocorrelations

CLASSES = ((1, 0), (2, 0), (0, 1), (0, 2), (1, 1), (2, 2))
LAGS = 5
SERIES_PER_CLASS = 250
BURN_IN = 100
# Errors are drawn from a pool, as drawing each afresh would cost several times the simulation.
POOL = 16_384


class Discriminant(NamedTuple):
    """A Gaussian for each class: means (classes, features), and a covariance matrix each."""

    means: Floats
    covariances: Floats

    @classmethod
    def train(cls, features: Floats) -> "Discriminant":
        """From (classes, series, features), by maximum likelihood."""
        means = features.mean(axis=1)
        centred = features - means[:, None]
        return cls(means, centred.mT @ centred / features.shape[1])

    def scores(self, features: Floats) -> Floats:
        """Each class's log density at one series' features, up to a common constant."""
        gaps = (features - self.means)[..., None]
        distances = (gaps * np.linalg.solve(self.covariances, gaps)).sum(axis=(1, 2))
        scores: Floats = -(distances + np.linalg.slogdet(self.covariances).logabsdet) / 2
        return scores


def to_features(acf: Floats) -> Floats:
    """From the ACF at lags 1 to 5 along the first axis, ACF 1-4 and PACF 2-5 along the last."""
    partials, ar = [], acf[:1]
    for order in range(1, LAGS):  # Durbin-Levinson, for all the series at once.
        known = acf[:order]
        partial = (acf[order] - (ar * known[::-1]).sum(axis=0)) / (1 - (ar * known).sum(axis=0))
        ar = np.concatenate((ar - partial * ar[::-1], [partial]))
        partials.append(partial)
    return np.stack([*acf[:4], *partials], axis=-1)


def draw_coefficients(order: int, count: int, generator: np.random.Generator) -> Floats:
    """AR coefficients (2, count) of order 0, 1 or 2, uniform over the stationary region."""
    second = 1 - 2 * np.sqrt(generator.random(count)) if order == 2 else np.zeros(count)
    first = (1 - second) * generator.uniform(-1, 1, count) if order else np.zeros(count)
    return np.array([first, second])


@kernel(fastmath=FUSED)
def simulate_acf(ar: Floats, ma: Floats, pool: Floats, offsets: NDArray[np.int64]) -> Floats:
    """The sample ACF (LAGS, count) of simulated ARMA(2,2) series, given coefficients (2, count).

    On day t, series s has the error pool[offsets[t] + s]. The first BURN_IN days are dropped.
    """
    acf, path = np.empty((LAGS, ar.shape[1])), np.zeros(len(offsets))
    kept = path[BURN_IN:]
    for series in range(ar.shape[1]):
        ar1, ar2, ma1, ma2 = ar[0, series], ar[1, series], ma[0, series], ma[1, series]
        x1 = x2 = e1 = e2 = 0.0
        for day in range(len(offsets)):
            error = pool[np.uint64(offsets[day] + series)]
            path[day] = value = error + ma1 * e1 + ma2 * e2 + ar2 * x2 + ar1 * x1
            x1, x2, e1, e2 = value, x1, error, e1
        mean = total(kept) / len(kept)
        for day in range(len(kept)):
            kept[day] -= mean
        squares = dot(kept, kept)
        for lag in range(LAGS):
            acf[lag, series] = dot(kept[lag + 1 :], kept) / squares
    return acf


@functools.lru_cache(maxsize=256)
def trained_discriminant(length: int, seed: int) -> Discriminant:
    """Train on Gaussian series of this length, with uniformly drawn coefficients."""
    generator = np.random.default_rng(seed)
    ar = np.hstack([draw_coefficients(p, SERIES_PER_CLASS, generator) for p, _ in CLASSES])
    ma = -np.hstack([draw_coefficients(q, SERIES_PER_CLASS, generator) for _, q in CLASSES])
    pool = generator.standard_normal(POOL + ar.shape[1])
    acf = simulate_acf(ar, ma, pool, generator.integers(POOL, size=BURN_IN + length))
    return Discriminant.train(to_features(acf).reshape(len(CLASSES), SERIES_PER_CLASS, -1))


def class_scores(series: Floats, seed: int) -> Floats:
    """The log probability of each of CLASSES, up to a common constant."""
    features = to_features(autocorrelations(series, LAGS))
    return trained_discriminant(len(series), seed).scores(features)
