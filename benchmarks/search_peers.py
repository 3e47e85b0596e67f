"""Set the subset search beside other ways to choose terms: python -m benchmarks.search_peers

Every method's mask is scored by the plain criterion, which the lasso and R's vars::restrict do
not try to minimise. The gaps say how good a search of it they are, not how well they forecast.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.linear_model import LassoLarsIC
from threadpoolctl import threadpool_limits

from benchmarks.scoring import quick_mode
from benchmarks.search_cases import Case, reference_cases
from models.lags import lag_matrix
from tests.models.subset.samples import plain
from tests.shared import SHARED

# A method gives its mask and the seconds it took, or None if it fails on that window.
Method = Callable[[Case], tuple[np.ndarray, float] | None]


def timed(choose: Callable[[Case], np.ndarray]) -> Method:
    def method(case: Case) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        return choose(case), time.perf_counter() - start

    return method


def subset_search(search: str) -> Method:
    return timed(
        lambda case: plain(lags=case.lags, search=search).fit(case.returns).mask.to_numpy()
    )


def lasso(case: Case) -> np.ndarray:
    """A lasso for each equation, with its penalty chosen by BIC; the constant is a term too."""
    x, y = lag_matrix((case.returns / case.returns.std()).to_numpy(), case.lags)
    return np.array(
        [LassoLarsIC("bic", fit_intercept=False).fit(x, each).coef_ != 0 for each in y.T]
    )


def has_r_vars() -> bool:
    command = ["Rscript", "-e", "library(vars)"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def restrict(case: Case) -> tuple[np.ndarray, float] | None:
    """R drops the smallest t-ratio until all reach 2. It fails if that empties an equation."""
    command = ["Rscript", str(Path(__file__).with_name("search_restrict.R")), str(case.lags)]
    done = subprocess.run(
        command, input=case.returns.to_csv(index=False), capture_output=True, text=True
    )
    if "No significant regressors" in done.stderr:
        return None
    if done.returncode:
        sys.exit(done.stderr)
    seconds, *bits = map(float, done.stdout.split())
    return np.reshape(bits, (case.returns.shape[1], -1)) == 1, seconds


def main() -> None:
    quick = quick_mode(__doc__)
    if not SHARED.is_dir():
        sys.exit("This benchmark needs the real prices in ../shared.")
    cases = reference_cases()[:: 5 if quick else 1]
    methods = {
        "memetic (default)": subset_search("memetic"),
        "the paper's GA": subset_search("paper"),
    }
    methods["lasso VAR, BIC"] = timed(lasso)
    if has_r_vars():
        methods["R vars::restrict"] = restrict
    else:
        print("No Rscript with the package vars is on PATH, so vars::restrict is skipped.")
    methods["memetic (default)"](cases[0])  # Compile.

    print("method              windows  median gap  worst gap  ms each")
    for name, method in methods.items():
        with threadpool_limits(1):
            results = [(case, *result) for case in cases if (result := method(case))]
        gaps = [
            plain(lags=case.lags).score_masks(case.returns, [mask])[0] - case.best_score
            for case, mask, _ in results
        ]
        milliseconds = 1e3 * np.mean([seconds for *_, seconds in results])
        print(
            f"{name:18}  {len(gaps):2} of {len(cases):2}  {np.median(gaps):9.1f}  {max(gaps):9.1f}"
            f"  {milliseconds:7.1f}"
        )


if __name__ == "__main__":
    main()
