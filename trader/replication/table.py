"""One replicated table, and what the two experiments share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from models.forecaster import Floats
from models.subset.bootstrap import bootstrap_errors
from models.subset.model import SubsetVAR
from models.subset.space import Mask

# An executor's `map`: it applies a function to each item, in parallel, and keeps the order.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

Cell = str | float | None


@dataclass(frozen=True)
class Sizes:
    """How much is computed."""

    simulations: int = 1000  # for each sample size of Table 4
    replications: int = 100  # of the paper's genetic algorithm, for Tables 5 and 8
    aic_replications: int = 20
    draws: int = 2000  # of the bootstrap
    effort: float = 10  # of our search


@dataclass(frozen=True)
class ReplicatedTable:
    """Columns that start with `paper_` hold the printed numbers."""

    title: str
    columns: dict[str, str]  # each column's name and format
    rows: list[tuple[Cell, ...]]
    note: str
    one_draw: bool = False  # whether it rests on one random draw, and so cannot match closely
    headline: dict[str, float] = field(default_factory=dict)

    def as_json(self) -> dict[str, object]:
        rows = [dict(zip(self.columns, row, strict=True)) for row in self.rows]
        text = {"title": self.title, "note": self.note, "one_draw": self.one_draw}
        return {**self.headline, **text, "rows": rows}


def plain_model(**settings: Any) -> SubsetVAR:
    """The criterion alone: no search charge, no weights and no averaging."""
    return SubsetVAR(search_charge=0, weighting="none", average=False, **settings)


def paper_model(**settings: Any) -> SubsetVAR:
    """The paper's way: raw units, the bias term as printed, and its plain genetic algorithm."""
    paper: dict[str, Any] = {"standardize": False, "bias_term": "printed", "search": "paper"}
    return plain_model(**paper | settings)


def one_step_mse(model: SubsetVAR, changes: pd.DataFrame, mask: Mask, draws: int) -> Floats:
    """Equation 9 for 100 steps, as (steps, equations, 2): subset, then saturated."""
    window, _, scorer = model.prepare(changes)
    errors = bootstrap_errors(window, scorer, mask, saturated=True, steps=100, draws=draws, seed=0)
    return np.stack([(each.one_step**2).mean(axis=0) for each in errors], axis=-1)
