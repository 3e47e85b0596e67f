"""The bars that each row of a panel takes in: none on a holiday, several after a weekend."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.forecaster import Floats

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Spans:
    """Row i takes in the bars after `previous[i]`, up to `latest[i]`. One follows another."""

    previous: Rows
    latest: Rows

    @property
    def lengths(self) -> Rows:
        return self.latest - self.previous

    @property
    def first(self) -> Rows:
        """The first bar of each span; for an empty one, the latest."""
        return np.minimum(self.previous + 1, self.latest)

    def reduce(self, operation: np.ufunc, values: Floats, empty: float) -> Floats:
        """Combine the bars' `values` within each span, starting from `empty`."""
        results = np.full(len(self.latest), empty)
        if len(results):
            owners = np.repeat(np.arange(len(results)), self.lengths)
            operation.at(results, owners, values[self.previous[0] + 1 : self.latest[-1] + 1])
        return results
