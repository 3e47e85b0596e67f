"""ARMA identification: accuracy on simulated series, speed against statsmodels, and Box-Jenkins.

python -m benchmarks.identification [--quick]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA
from threadpoolctl import threadpool_limits

from models.arma.discriminant import CLASSES, draw_coefficients, trained_discriminant
from models.arma.identification import identify_arma
from models.forecaster import Floats
from tests.shared import SHARED

METHODS = ("discriminant", "iteration", "confirmed")
# Each series, and how often it is differenced.
BOX_JENKINS = (("A", 0), ("A", 1), ("B", 0), ("B", 1), ("C", 0), ("C", 1), ("D", 0), ("D", 1))
BOX_JENKINS += (("E", 0), ("F", 0))


def draw_polynomials(order: tuple[int, int], design: str, generator: np.random.Generator) -> list:
    """The AR and MA lag polynomials of one process.

    "uniform" covers the stationary, invertible region. "separated" has partial autocorrelations of
    size 0.3 to 0.9, and inverse AR and MA roots at least 0.3 apart.
    """
    if design == "uniform":
        return [np.append(1, -draw_coefficients(lags, 1, generator)[:lags]) for lags in order]
    while True:
        polynomials = []
        for lags in order:
            first, second = generator.uniform(0.3, 0.9, 2) * generator.choice([-1, 1], 2)
            coefficients = [first * (1 - second), second] if lags == 2 else [first][:lags]
            polynomials.append(np.append(1, np.negative(coefficients)))
        if (np.abs(np.subtract.outer(*map(np.roots, polynomials))) >= 0.3).all():
            return polynomials


def simulate(design: str, length: int, count: int) -> list[tuple[tuple[int, int], Floats]]:
    """Series of each class in turn, with their orders."""
    generator, cases = np.random.default_rng([length, design == "uniform"]), []
    for number in range(count):
        order = CLASSES[number % len(CLASSES)]
        ar, ma = draw_polynomials(order, design, generator)
        cases.append((order, lfilter(ma, ar, generator.standard_normal(500 + length))[500:]))
    return cases


def statsmodels_bic_search(series: Floats) -> tuple[int, int]:
    def bic(order: tuple[int, int]) -> float:
        try:
            return ARIMA(series, order=(order[0], 0, order[1])).fit(cov_type="none").bic
        except np.linalg.LinAlgError:
            return np.inf

    with warnings.catch_warnings(action="ignore"):
        return min(CLASSES, key=bic)


def accuracy(design: str, length: int, count: int) -> dict[str, object]:
    right = []
    for order, series in simulate(design, length, count):
        result = identify_arma(series, "iteration")  # Its ranking holds the other methods' choices.
        most_probable = max(result.ranking, key=lambda each: each.probability)
        choices = (result.ranking[0][:2], result.order, most_probable[:2])
        right.append([choice == order for choice in choices])
    shares = dict(zip(METHODS, 100 * np.mean(right, axis=0), strict=True))
    return {"design": design, "length": length, "series": count, **shares}


def against_statsmodels(length: int, count: int) -> dict[str, object]:
    """Both on the same uniform series. Our discriminants are trained afresh for every series."""
    seconds, right = np.zeros(2), np.zeros((count, 2), dtype=bool)
    searches = (lambda series: identify_arma(series).order, statsmodels_bic_search)
    for number, (order, series) in enumerate(simulate("uniform", length, count)):
        trained_discriminant.cache_clear()
        for side, search in enumerate(searches):
            started = time.process_time()
            right[number, side] = search(series) == order
            seconds[side] += time.process_time() - started
    ours, theirs = right.T
    return {
        "length": length,
        "series": count,
        "ours %": 100 * ours.mean(),
        "statsmodels %": 100 * theirs.mean(),
        "only ours right": (ours & ~theirs).sum(),
        "only theirs": (theirs & ~ours).sum(),
        "ours ms": 1000 * seconds[0] / count,
        "statsmodels ms": 1000 * seconds[1] / count,
        "times as fast": seconds[1] / seconds[0],
    }


def box_jenkins(name: str, differences: int) -> dict[str, object]:
    values = pd.read_csv(SHARED / f"data/textbook/boxjenkins_{name}.csv")["value"]
    results = {method: identify_arma(np.diff(values, differences), method) for method in METHODS}
    confirmed = results["confirmed"]
    return {
        "series": name,
        "differences": differences,
        **{method: result.order for method, result in results.items()},
        "probability %": 100 * confirmed.chosen.probability,
        "residuals pass": confirmed.chosen.passes,
        "needs differencing": confirmed.needs_differencing,
        "white noise": confirmed.white_noise,
    }


def show(title: str, rows: list[dict[str, object]]) -> None:
    print(title, pd.DataFrame(rows).round(1).to_string(index=False), "", sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a fiftieth of the series")
    share = 50 if parser.parse_args().quick else 1
    cells = [(design, length) for design in ("uniform", "separated") for length in (200, 1000)]
    show("Right class first, %", [accuracy(*cell, 2400 // share) for cell in cells])
    statsmodels_bic_search(simulate("uniform", 200, 1)[0][1])  # Its first call is slower.
    rows = [against_statsmodels(length, 600 // share) for length in (200, 1000)]
    show("Against statsmodels' BIC search (target: as accurate, 20 times as fast)", rows)
    if SHARED.is_dir():
        show("Box and Jenkins' series", [box_jenkins(*case) for case in BOX_JENKINS])


if __name__ == "__main__":
    with threadpool_limits(1):  # Idle BLAS threads spin, which would count against statsmodels.
        main()
