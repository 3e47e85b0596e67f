"""Section 5.1: Tables 3 to 6, on a simulated VAR of two series and two lags, fitted with four."""

import functools
import itertools

import numpy as np
import pandas as pd

from models.forecaster import Floats
from models.lags import regressor_names
from models.subset.bootstrap import simulate
from models.subset.scorer import fit_mask, score_masks
from trader.replication import printed
from trader.replication.table import Cell, Mapper, ReplicatedTable, Sizes, one_step_mse, paper_model

SERIES = ["X1", "X2"]
LAGS = 4
BURN_IN = 1000
TRUE_MASK = np.tile([False] + [True] * 4 + [False] * 4, (2, 1))
# The 511 masks that keep the same regressors, at least one, in both equations.
SYMMETRIC_MASKS = np.array([[bits] * 2 for bits in itertools.product([False, True], repeat=9)][1:])


def samples(count: int, rows: int, seed: int) -> list[pd.DataFrame]:
    """Independent samples of equation 19, each with `rows` rows to fit."""
    shocks = np.random.default_rng([seed, rows]).multivariate_normal(
        [0, 0], printed.TRUE_COVARIANCE, (count, BURN_IN + rows), method="cholesky"
    )
    system = np.column_stack((np.zeros(2), printed.TRUE_COEFFICIENTS))
    paths = simulate(np.zeros((count, 2, 2)), system, shocks)
    return [pd.DataFrame(path[-rows - LAGS :], columns=SERIES) for path in paths]


def table3() -> ReplicatedTable:
    rows: list[tuple[Cell, ...]] = []
    for size, paper in printed.ESTIMATES.items():
        scorer = paper_model(lags=LAGS, criterion="aic").prepare(samples(1, size, seed=3)[0])[2]
        rows += [
            (size, equation, term, true, ours, theirs)
            for (equation, term), true, ours, theirs in zip(
                itertools.product(SERIES, regressor_names(SERIES, 2)[1:]),
                np.ravel(printed.TRUE_COEFFICIENTS),
                fit_mask(scorer, TRUE_MASK)[1][TRUE_MASK],
                np.ravel(paper),
                strict=True,
            )
        ]
    columns = {"rows": "d", "equation": "", "term": ""}
    return ReplicatedTable(
        "Table 3: estimates when the true terms are known",
        columns | dict.fromkeys(["true", "estimate", "paper_estimate"], ".3f"),
        rows,
        "Both sets of estimates scatter around the true values, less so with more rows.",
        one_draw=True,
    )


def _choices(sample: pd.DataFrame, extra_charges: Floats) -> list[int]:
    """Each criterion's choice among the symmetric masks.

    The criteria differ from AIC or from ICOMP only in what they charge for size, so two passes
    serve all five.
    """
    scores = {
        base: score_masks(
            paper_model(lags=LAGS, criterion=base).prepare(sample)[2], SYMMETRIC_MASKS
        )
        for base in ("aic", "icomp")
    }
    return [
        int((scores[_base(name)] + extra).argmin())
        for name, extra in zip(printed.CRITERIA, extra_charges, strict=True)
    ]


def _base(criterion: str) -> str:
    return "icomp" if criterion.startswith("icomp") else "aic"


def _size_charges(criterion: str, rows: int) -> Floats:
    charges = paper_model(criterion=criterion).criterion_for(rows, 2).size_charges(TRUE_MASK.size)
    return np.asarray(charges[SYMMETRIC_MASKS.sum(axis=(1, 2))])


def table4(sizes: Sizes, each: Mapper) -> ReplicatedTable:
    rows: list[tuple[Cell, ...]] = []
    gaps: list[float] = []
    for size, paper_hits in printed.HIT_RATES.items():
        extra = [_size_charges(c, size) - _size_charges(_base(c), size) for c in printed.CRITERIA]
        choose = functools.partial(_choices, extra_charges=np.array(extra))
        chosen = SYMMETRIC_MASKS[list(each(choose, samples(sizes.simulations, size, seed=4))), 0]
        hits = 100 * (chosen == TRUE_MASK[0]).all(axis=2).mean(axis=0)
        kept, paper_kept = chosen.sum(axis=2).mean(axis=0), printed.AVERAGE_SIZES[size]
        cells = zip(printed.CRITERIA, hits, paper_hits, kept, paper_kept, strict=True)
        rows += [(size, *row) for row in cells]
        gaps.extend(abs(hits - paper_hits))
    columns = {"rows": "d", "criterion": "", "hit_pct": ".1f", "paper_hit_pct": ".1f"}
    return ReplicatedTable(
        "Table 4: how often each criterion picks the true model, of size 4",
        columns | {"size": ".2f", "paper_size": ".2f"},
        rows,
        f"{sizes.simulations:,} simulations per row. The largest gap is {max(gaps):.1f} points.",
        headline={"largest_gap": max(gaps)},
    )


def tables5_and_6(sizes: Sizes, each: Mapper) -> tuple[ReplicatedTable, ReplicatedTable]:
    model = paper_model(lags=LAGS, criterion="icomp")
    data = samples(sizes.replications, 200, seed=5)
    ranked = sorted(zip(each(model.fit, data), data, strict=True), key=lambda pair: pair[0].score)
    rows: list[tuple[Cell, ...]] = []
    for (fit, sample), paper in zip(ranked, printed.TOP_FIVE, strict=False):
        saturated = model.score_masks(sample, [np.ones_like(TRUE_MASK)])[0]
        dropped = 100 * (1 - len(fit.positions) / TRUE_MASK.size)
        rows.append((fit.score, paper[0], saturated, paper[1], dropped, paper[2]))
    table5 = ReplicatedTable(
        f"Table 5: the five lowest ICOMP scores of {sizes.replications} simulations",
        dict.fromkeys(["score", "paper_score", "saturated", "paper_saturated"], ".2f")
        | dict.fromkeys(["dropped_pct", "paper_dropped_pct"], ".1f"),
        rows,
        "Each score comes from a different sample, so the quietest samples score lowest.",
        one_draw=True,
    )

    fit, sample = ranked[0]
    mse = one_step_mse(model, sample, fit.mask.to_numpy(), sizes.draws)
    names = [f"{series.lower()}_{kind}" for series in SERIES for kind in ("subset", "saturated")]
    table6 = ReplicatedTable(
        "Table 6: bootstrap mean squared errors of Table 5's first model",
        {"step": "d"} | {prefix + name: ".4f" for name in names for prefix in ("", "paper_")},
        [
            (step, *np.column_stack((mse[step - 1].ravel(), paper)).ravel())
            for step, paper in printed.SIMULATION_MSE.items()
        ],
        "Most of the error is that sample's residual variance; the full model adds a few percent.",
        one_draw=True,
    )
    return table5, table6
