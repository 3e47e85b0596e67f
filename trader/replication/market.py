"""Section 5.2: Tables 1 and 7 to 9, on point changes of six indices in the first half of 2002."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.forecaster import Floats
from models.lags import lag_matrix, regressor_names
from models.subset.fit import SubsetFit
from models.subset.scorer import fit_mask
from trader.replication import printed
from trader.replication.prices import SYMBOLS
from trader.replication.table import (
    Cell,
    Mapper,
    ReplicatedTable,
    Sizes,
    one_step_mse,
    paper_model,
    plain_model,
)

LAGS = 5
FITTED_ROWS = 60
TARGET = list(SYMBOLS).index("SPX")
PRINTED_COEFFICIENTS = (
    pd.DataFrame(printed.COEFFICIENTS).reindex(regressor_names(list(SYMBOLS), LAGS)).T
)
PRINTED_MASK = PRINTED_COEFFICIENTS.notna().to_numpy()
GAINS = {"in_sample_pct": "+.2f", "out_of_sample_pct": "+.2f"}


class PaperWindow(NamedTuple):
    """Daily point changes, and the S&P 500's gain on each day after the first five."""

    changes: pd.DataFrame
    gains: Floats

    @classmethod
    def of(cls, closes: pd.DataFrame, by_previous_close: bool = False) -> "PaperWindow":
        """The paper divides a change by that day's close; the usual divisor is the close before."""
        changes = closes.diff().iloc[1:]
        gains = changes["SPX"] / closes["SPX"].shift(int(by_previous_close)).iloc[1:]
        return cls(changes, gains.to_numpy()[LAGS:])

    @property
    def training(self) -> pd.DataFrame:
        return self.changes.iloc[: LAGS + FITTED_ROWS]

    def summed(self, positions: Floats | float) -> tuple[float, float]:
        """The uncompounded percentage gained in sample and out of sample."""
        gains = 100 * positions * self.gains
        return float(gains[:FITTED_ROWS].sum()), float(gains[FITTED_ROWS:].sum())

    def traded(self, coefficients: Floats) -> tuple[float, float]:
        """The same for trading each forecast's sign, at the close that it was made from."""
        regressors, _ = lag_matrix(self.changes.to_numpy(), LAGS)
        return self.summed(np.sign(regressors @ coefficients[TARGET]))


def table1(window: PaperWindow) -> ReplicatedTable:
    correlation = window.training.corr()
    pairs = zip(itertools.combinations(SYMBOLS, 2), printed.CORRELATIONS, strict=True)
    rows = [(f"{a}-{b}", correlation.loc[a, b], paper) for (a, b), paper in pairs]
    gap = max(abs(ours - paper) for _, ours, paper in rows)
    return ReplicatedTable(
        "Table 1: correlations of the 65 point changes",
        {"pair": "", "correlation": ".3f", "paper_correlation": ".3f"},
        list(rows),
        f"The largest gap is {gap:.4f}.",
        headline={"largest_gap": gap},
    )


def table7(window: PaperWindow, usual: PaperWindow) -> ReplicatedTable:
    score, coefficients = fit_mask(paper_model().prepare(window.training)[2], PRINTED_MASK)
    paper = PRINTED_COEFFICIENTS.stack().dropna()
    ours = coefficients[PRINTED_MASK]
    gains, paper_best = window.traded(coefficients), printed.BEST_SEVEN[0]
    gap = float(np.abs(ours - paper.to_numpy()).max())
    return ReplicatedTable(
        "Table 7: the paper's chosen terms, estimated again",
        {"equation": "", "term": "", "coefficient": ".3f", "paper_coefficient": ".3f"},
        [(*name, value, theirs) for (name, theirs), value in zip(paper.items(), ours, strict=True)],
        f"The largest gap is {gap:.3f}. Score {score:.2f} (paper: {paper_best[0]:.2f}).\n"
        f"In and out of sample, the model gains {_pair(gains)} (paper: {_pair(paper_best[1:])}) "
        f"and the index {_pair(window.summed(1.0))} (paper: {_pair(printed.INDEX_GAINS)}).\n"
        "The paper divides each change by that day's close, which flatters shorts. By the previous "
        f"close, the model gains {_pair(usual.traded(coefficients))} and the index "
        f"{_pair(usual.summed(1.0))}.\nAll gains here are before costs, and trade at the close "
        "that gave the signal, which nobody can do.",
        headline={"score": score, "largest_gap": gap} | dict(zip(GAINS, gains, strict=True)),
    )


def _pair(gains: tuple[float, float]) -> str:
    return f"{gains[0]:+.2f}% and {gains[1]:+.2f}%"


def _replicate(window: PaperWindow, criterion: str, count: int, each: Mapper) -> list[SubsetFit]:
    """Fits of the paper's genetic algorithm from `count` seeds, best first."""
    models = [paper_model(criterion=criterion, seed=seed) for seed in range(count)]
    return sorted(each(lambda model: model.fit(window.training), models), key=lambda fit: fit.score)


def table8_and_spread(
    window: PaperWindow, sizes: Sizes, each: Mapper
) -> tuple[ReplicatedTable, ReplicatedTable]:
    fits = _replicate(window, "icomp-misp-peu", sizes.replications, each)
    gains = np.array([window.traded(fit.coefficient_matrix()) for fit in fits])
    ours = np.column_stack(([fit.score for fit in fits], gains))
    at_pole = sum(len(fit.positions) == PRINTED_MASK.sum() for fit in fits)
    columns = {"score": ".2f"} | GAINS
    table8 = ReplicatedTable(
        f"Table 8: the best seven of {len(fits)} runs of the paper's genetic algorithm",
        {prefix + name: form for name, form in columns.items() for prefix in ("", "paper_")},
        [
            tuple(np.column_stack(pair).ravel())
            for pair in zip(ours, printed.BEST_SEVEN, strict=False)
        ],
        f"{at_pole} of {len(fits)} runs end at the paper's {PRINTED_MASK.sum()} coefficients: "
        "the criterion as printed divides by zero just below that size, and so picks it whatever "
        "the data.",
        one_draw=True,
        headline={"runs_at_pole": at_pole},
    )

    beat, lost = 100 * (gains > window.summed(1.0)).mean(axis=0), 100 * (gains < 0).mean(axis=0)
    shares = (float(beat[0]), float(beat[1]), float(lost[1]))
    quantiles = {"lowest": 0, "5%": 0.05, "median": 0.5, "95%": 0.95, "highest": 1}
    spread = ReplicatedTable(
        f"The spread of profit over those {len(fits)} runs",
        {"quantile": ""} | GAINS,
        [(name, *np.quantile(gains, share, axis=0)) for name, share in quantiles.items()],
        "{:.0f}% beat the index in sample and {:.0f}% out of sample, where {:.0f}% lose money "
        "(paper: {}%, {}% and {}%). The runs differ only in their seed.".format(
            *shares, *printed.REPLICATION_COUNTS
        ),
        one_draw=True,
        headline={"losing_out_of_sample_pct": shares[2]},
    )
    return table8, spread


def table9(window: PaperWindow, sizes: Sizes) -> ReplicatedTable:
    mse = one_step_mse(paper_model(), window.training, PRINTED_MASK, sizes.draws)[:, TARGET]
    subset, saturated = mse.mean(axis=0)
    return ReplicatedTable(
        "Table 9: bootstrap mean squared errors for the S&P 500",
        {"step": "d"}
        | dict.fromkeys(["subset", "paper_subset", "saturated", "paper_saturated"], ".1f"),
        [
            (step, mse[step - 1, 0], paper[0], mse[step - 1, 1], paper[1])
            for step, paper in printed.INDEX_MSE.items()
        ],
        f"Over all 100 steps: {subset:.0f} against {saturated:.0f}. The {sizes.draws:,} draws are "
        "simulated from the subset model, so they favour it by construction.",
        headline={"subset": subset, "saturated": saturated},
    )


def searches(
    window: PaperWindow, sizes: Sizes, each: Mapper
) -> tuple[ReplicatedTable, ReplicatedTable]:
    """Our search of the printed criterion, with our default beside it; and both searches of AIC."""
    ours = {"search": "memetic", "effort": sizes.effort}
    models = [paper_model(**ours), paper_model(criterion="aic", **ours)]
    best, best_aic = each(lambda model: model.fit(window.training), models)
    plain_aic = _replicate(window, "aic", sizes.aic_replications, each)[0]
    default = plain_model().fit(window.training)

    def row(name: str, fit: SubsetFit) -> tuple[Cell, ...]:
        return name, fit.score, len(fit.positions), *window.traded(fit.coefficient_matrix())

    columns = {"model": "", "score": ".2f", "size": "d"} | GAINS
    paper_score, *paper_gains = printed.BEST_SEVEN[0]
    search = ReplicatedTable(
        "Our search, on the criterion as the paper prints it",
        columns,
        [
            ("paper, best of 100", paper_score, int(PRINTED_MASK.sum()), *paper_gains),
            row("our search", best),
            row("our default criterion", default),
        ],
        "Our default criterion scales the data and favours no size, so its score is not "
        "comparable. "
        "Where it leaves the S&P 500's equation empty, it stays flat and gains nothing.",
        headline={"score": best.score, "size": len(best.positions)},
    )
    aic = ReplicatedTable(
        "The size of the best model by Akaike's criterion (AIC)",
        columns,
        [
            ("paper, best of 100", None, printed.AIC_SIZE, None, None),
            row(f"the paper's algorithm, best of {sizes.aic_replications}", plain_aic),
            row("our search", best_aic),
        ],
        "The paper's algorithm starts from about 93 terms and stops short of AIC's minimum, so the "
        "size that it ends at depends on details of it that the paper leaves open.",
        one_draw=True,
        headline={"size": len(plain_aic.positions)},
    )
    return search, aic
