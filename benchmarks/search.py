"""Judge and time the subset search on real windows: python -m benchmarks.search [--quick]."""

import sys
import time

import numpy as np

from benchmarks.scoring import literal_seconds, quick_mode
from benchmarks.search_cases import Case, held_out_cases, reference_cases
from models.subset.model import SubsetVAR
from tests.models.subset.samples import plain
from tests.shared import SHARED


def judge(name: str, cases: list[Case], effort: float, seeds: int, yardstick: float) -> None:
    start = time.perf_counter()
    gaps = np.array(
        [
            plain(lags=case.lags, effort=effort, seed=seed).fit(case.returns).score
            - case.best_score
            for case in cases
            for seed in range(seeds)
        ]
    )
    seconds = (time.perf_counter() - start) / len(gaps)
    print(
        f"{name:9}  {effort:6}  {len(gaps):5}  {np.mean(gaps <= 1):10.1%}"
        f"  {np.mean(gaps < -1e-3):8.1%}  {gaps.max():9.2f}  {seconds * 1e3:7.1f}"
        f"  {seconds / yardstick:14.1f}"
    )


def compare_default(cases: list[Case]) -> None:
    """The default model's search against itself at ten times the effort, and its time."""
    seconds = {}
    for name, make in {"plain": plain, "default": SubsetVAR}.items():
        start = time.perf_counter()
        scores = [make(lags=case.lags).fit(case.returns).score for case in cases]
        seconds[name] = (time.perf_counter() - start) / len(cases)
    best = [SubsetVAR(lags=case.lags, effort=10, seed=1).fit(case.returns).score for case in cases]
    print(
        f"Default model: within 1.0 of effort 10 in {np.mean(np.subtract(scores, best) <= 1):.1%}"
        f" of {len(cases)} windows; {seconds['default'] * 1e3:.1f} ms a fit, which is"
        f" {seconds['default'] / seconds['plain']:.2f} of a plain fit's time (target: 0.5)"
    )


def main() -> None:
    quick = quick_mode(__doc__)
    if not SHARED.is_dir():
        sys.exit("This benchmark needs the real prices in ../shared.")
    sets = {"reference": reference_cases(), "held out": held_out_cases()}
    SubsetVAR(effort=0.01).fit(sets["reference"][0].returns)  # Compile.
    yardstick = literal_seconds()
    print(f"One literal score: {yardstick * 1e3:.2f} ms. Target: 80% within 1.0 in 40 of them.")
    print("The plain criterion:")
    print("windows    effort   fits  within 1.0  below it  worst gap  ms each  literal scores")
    for effort in (1,) if quick else (0.25, 1, 4):
        for name, cases in sets.items():
            judge(name, cases, effort, 1 if quick else 10, yardstick)
    print()
    compare_default(sets["reference"] + sets["held out"])


if __name__ == "__main__":
    main()
