"""Time the subset VAR's scorer and bootstrap: python -m benchmarks.scoring [--quick]."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import scoring_in_plain_numba
from models.subset.analysis import analyse
from models.subset.model import SubsetVAR
from tests.models.subset.literal import design, literal_fit
from tests.models.subset.samples import noise, plain, planted

RETURNS = noise(65, 6)  # the paper's size: 60 rows, 6 series, 5 lags
PAPER_SIZE = 38
TARGET_RATIO = 150


def quick_mode(description: str | None) -> bool:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="do less, to check that it runs")
    return bool(parser.parse_args().quick)


def best_seconds(action: Callable[[], object], repeats: int) -> float:
    """The fastest of several runs, after one to compile and warm up."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def random_masks(count: int, size: int) -> np.ndarray:
    kept = np.tile(np.arange(6 * 31) < size, (count, 1))
    return np.random.default_rng(0).permuted(kept, axis=1).reshape(count, 6, 31)


def literal_seconds(size: int = PAPER_SIZE, repeats: int = 5) -> float:
    """The yardstick: one score in plain NumPy, with dense Kronecker products, on one thread."""
    x, y = design(RETURNS.to_numpy(), 5)
    masks = random_masks(40, size)
    with threadpool_limits(1):
        return best_seconds(lambda: [literal_fit(x, y, m) for m in masks], repeats) / len(masks)


def kernel_seconds(size: int, repeats: int) -> float:
    masks = random_masks(5000, size)
    return best_seconds(lambda: plain().score_masks(RETURNS, masks), repeats) / len(masks)


def plain_numba_seconds(size: int, repeats: int) -> float:
    """The same scores, by the same method, without the pointers and vectors of `simd.py`."""
    masks, model = random_masks(5000, size), plain()
    window, _, scorer = model.prepare(RETURNS)
    arguments = window.cross_products(), scorer.rows, scorer.size_charges, masks
    scores = scoring_in_plain_numba.score_masks(*arguments)
    np.testing.assert_allclose(scores, model.score_masks(RETURNS, masks), rtol=1e-9)
    seconds = best_seconds(lambda: scoring_in_plain_numba.score_masks(*arguments), repeats)
    return seconds / len(masks)


def main() -> None:
    repeats = 1 if quick_mode(__doc__) else 9
    print("coefficients  literal (us)  score_masks (us)  ratio")
    for size in (10, PAPER_SIZE, 93):
        literal, ours = literal_seconds(size, repeats), kernel_seconds(size, repeats)
        target = f"  (target: {TARGET_RATIO})" if size == PAPER_SIZE else ""
        print(
            f"{size:12}  {literal * 1e6:12.0f}  {ours * 1e6:16.2f}  {literal / ours:5.0f}{target}"
        )

    slower = plain_numba_seconds(PAPER_SIZE, repeats) / kernel_seconds(PAPER_SIZE, repeats)
    print(f"\nWith {PAPER_SIZE} coefficients, plain Numba takes {slower:.1f} times as long.")

    model, returns = SubsetVAR(), planted(255, 6)
    fit = model.fit(returns)
    seconds = best_seconds(lambda: analyse(model, fit, returns, steps=100), min(repeats, 3))
    print(f"\n2,000 bootstrap draws of 250 rows and 100 steps: {seconds:.2f} s (target: 1)")


if __name__ == "__main__":
    main()
