"""The information criteria: what each charges for a model's size, and which sizes it allows.

With n rows, p equations and q kept coefficients, a model has m = q + p(p+1)/2 parameters.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from models.forecaster import Floats

CriterionName = Literal["aic", "sbc", "icomp", "icomp-peu", "icomp-misp", "icomp-misp-peu"]
BiasTerm = Literal["stacked", "printed"]


class Criterion(NamedTuple):
    """A criterion applied to a window of a given shape."""

    name: CriterionName
    bias_term: BiasTerm
    rows: int
    equations: int

    @property
    def has_complexity(self) -> bool:
        """Whether twice the complexity C1 of the inverse Fisher matrix is added."""
        return self.name.startswith("icomp")

    @property
    def regressor_limit(self) -> int:
        """The most distinct regressors; with more, a mix of the equations can fit exactly."""
        return self.rows - self.equations - 1

    def parameter_charges(self, largest: int) -> Floats:
        """The charge that is proportional to m, for q = 0 to `largest`."""
        rates = {"aic": 2.0, "sbc": math.log(self.rows), "icomp-peu": 1.0, "icomp-misp-peu": 1.0}
        return rates.get(self.name, 0.0) * self._parameters(largest)

    def bias_charges(self, largest: int) -> Floats:
        """The bias term 2Nm / (N - m - 2), for q = 0 to `largest`; inf where infeasible.

        N is np, the rows of the stacked regression. The paper prints n, and goes past the pole.
        """
        parameters = self._parameters(largest)
        if "misp" not in self.name:
            return np.zeros_like(parameters)
        printed = self.bias_term == "printed"
        observations = self.rows if printed else self.rows * self.equations
        slack = observations - parameters - 2
        return np.divide(
            2 * observations * parameters,
            slack,
            out=np.full_like(parameters, np.inf),
            where=slack != 0 if printed else slack > 0,
        )

    def size_charges(self, largest: int) -> Floats:
        """All that the criterion charges for size alone, for q = 0 to `largest`."""
        return self.parameter_charges(largest) + self.bias_charges(largest)

    def _parameters(self, largest: int) -> Floats:
        return np.arange(largest + 1.0) + self.equations * (self.equations + 1) // 2
