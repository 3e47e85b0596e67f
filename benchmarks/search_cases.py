"""Real windows for judging the search of the plain criterion, its hardest task.

To renew the held-out ones' best known scores, which takes some minutes:
python -m benchmarks.search_cases
"""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.models.subset.samples import plain
from tests.shared import SHARED

HELD_OUT_SCORES = Path(__file__).with_suffix(".json")
# None of these panels was used to tune the search. Each is a folder, symbols and lags.
HELD_OUT_PANELS = [
    ("etfs", "DIA IWM EFA TLT SLV USO", 5),
    ("etfs", "QQQ XLY XLV XLU EEM GLD", 5),
    ("etfs", "SPY XLE XLB XLI XLP IYT EFA TLT", 3),
    ("stocks", "AAPL MSFT INTC CSCO ORCL IBM", 5),
    ("stocks", "JNJ PFE MRK UNH PG WMT MCD HD CAT BA", 2),
]
HELD_OUT_WINDOWS = (60, 120, 250, 500)
DATES_EACH = 4


class Case(NamedTuple):
    name: str
    returns: pd.DataFrame
    lags: int
    best_score: float


@functools.cache
def _panel_returns(files: tuple[str, ...]) -> pd.DataFrame:
    closes = {
        Path(file).stem: pd.read_csv(SHARED / "data" / file, index_col=0, parse_dates=True)[
            "Adj Close"
        ]
        for file in files
    }
    return pd.concat(closes, axis=1, join="inner").pct_change().dropna()


def _case(files: list[str], lags: int, window: int, end: str, scores: dict[str, float]) -> Case:
    returns = _panel_returns(tuple(files)).loc[:end].iloc[-window - lags :]
    name = f"{' '.join(returns)}, {window} days to {end}"
    return Case(name, returns, lags, scores.get(name, np.inf))


def reference_cases() -> list[Case]:
    """Sixteen windows with the best scores of long annealing runs; the search was tuned on them."""
    return [
        _case(case["files"], case["lags"], case["window"], case["end"], {})._replace(
            best_score=case["best_score"]
        )
        for case in json.loads((SHARED / "reference" / "search_cases.json").read_text())
    ]


def held_out_cases() -> list[Case]:
    """Eighty windows that end on random days from mid-2008 to mid-2024."""
    scores = json.loads(HELD_OUT_SCORES.read_text())
    random = np.random.default_rng(2010)
    days = pd.bdate_range("2008-07-01", "2024-06-28").strftime("%Y-%m-%d")
    return [
        _case([f"{folder}/{symbol}.csv" for symbol in symbols.split()], lags, window, end, scores)
        for folder, symbols, lags in HELD_OUT_PANELS
        for window in HELD_OUT_WINDOWS
        for end in sorted(random.choice(days, DATES_EACH))
    ]


def main() -> None:
    """Lower each best known score to that of three runs at 20 times the default effort."""
    scores = {}
    for case in held_out_cases():
        models = [plain(lags=case.lags, effort=20, seed=1000 + run) for run in range(3)]
        found = [round(model.fit(case.returns).score, 6) for model in models]
        scores[case.name] = min(case.best_score, *found)
        print(case.name, np.round(np.subtract(found, scores[case.name]), 2))
    HELD_OUT_SCORES.write_text(json.dumps(scores, indent=1) + "\n")


if __name__ == "__main__":
    main()
