"""What a search hands back."""

from typing import NamedTuple

from models.forecaster import Floats
from models.subset.space import Mask


class Found(NamedTuple):
    """The best distinct feasible models, best first, and the course of the search."""

    masks: Mask  # (count, p, K)
    scores: Floats
    history: Floats  # the best score after each generation
    scored: int
    exhaustive: bool = False
    work: int = 0  # of the memetic search, in about one processor cycle each
