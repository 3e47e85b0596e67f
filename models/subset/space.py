"""The masks that a search may visit: which equations exist, and which terms are fixed."""

import difflib
import fnmatch
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import ModelError
from models.lags import regressor_names

Mask = NDArray[np.bool_]


class Space(NamedTuple):
    """A gene is one free term or, if `symmetric`, one free regressor in all equations."""

    series: int
    responses: list[int]  # the series that have an equation
    forced: Mask  # (p, K)
    free: Mask  # (p, K): neither forced nor forbidden
    symmetric: bool

    @property
    def genes(self) -> NDArray[np.int64]:
        """The flat position of each gene's first term."""
        return np.flatnonzero(self.free[0] if self.symmetric else self.free)

    def without(self, series: list[int]) -> "Space":
        """The same space with no lag of these series, even a forced one."""
        if not series:
            return self
        usable = np.ones(self.free.shape[1], bool)
        usable[1:].reshape(-1, self.series)[:, series] = False
        return self._replace(forced=self.forced & usable, free=self.free & usable)

    def masks(self, chromosomes: Mask) -> Mask:
        """Turn (count, genes) bits into (count, p, K) masks."""
        masks = np.tile(self.forced, (len(chromosomes), 1, 1))
        masks[:, self.free] = np.tile(chromosomes, len(self.free) if self.symmetric else 1)
        return masks


def term_names(equations: list[str], regressors: list[str]) -> list[str]:
    """Name a flat mask's terms: "SPY:const", "SPY:SPY(1)", ..."""
    return [f"{equation}:{regressor}" for equation in equations for regressor in regressors]


def find_responses(series: list[str], predictors: Sequence[str]) -> list[int]:
    """The positions of the series that get an equation."""
    for name in predictors:
        if name not in series:
            raise ModelError(
                f"model.predictors names {name}, which is not among the series: "
                f"{', '.join(series)}."
            )
    responses = [place for place, name in enumerate(series) if name not in predictors]
    if not responses:
        raise ModelError("No series is left to forecast. Give one that is not in model.predictors.")
    return responses


def make_space(
    series: list[str],
    responses: list[int],
    lags: int,
    forced: Sequence[str],
    forbidden: Sequence[str],
    symmetric: bool,
) -> Space:
    """Resolve patterns such as "SPY:QQQ(1)" and "*:const"."""
    shape = (len(responses), 1 + len(series) * lags)
    if not (forced or forbidden):
        return Space(len(series), responses, np.zeros(shape, bool), np.ones(shape, bool), symmetric)
    names = term_names([series[place] for place in responses], regressor_names(series, lags))
    kept = _matches(forced, names, "forced").reshape(shape)
    banned = _matches(forbidden, names, "forbidden").reshape(shape)
    if symmetric:
        kept[:], banned[:] = kept.any(axis=0), banned.any(axis=0)
    if (kept & banned).any():
        note = " (with model.symmetric, both apply to every equation)" if symmetric else ""
        raise ModelError(
            f"{names[(kept & banned).argmax()]} is both forced and forbidden{note}. "
            "Remove it from model.forced or model.forbidden."
        )
    return Space(len(series), responses, kept, ~(kept | banned), symmetric)


def _matches(patterns: Sequence[str], names: list[str], setting: str) -> Mask:
    matched: set[str] = set()
    for pattern in patterns:
        # Only * is special: a symbol may hold any other character.
        found = fnmatch.filter(names, pattern.replace("[", "[[]").replace("?", "[?]"))
        if not found:
            nearest = difflib.get_close_matches(pattern, names, n=1, cutoff=0)[0]
            raise ModelError(
                f'model.{setting}: "{pattern}" matches no term. Write EQUATION:REGRESSOR, '
                f'such as "{nearest}"; * stands for any text.'
            )
        matched.update(found)
    return np.array([name in matched for name in names])
