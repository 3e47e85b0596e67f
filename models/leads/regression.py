"""One equation of a VAR by weighted least squares, with errors that allow for any volatility."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats

# RiskMetrics' decay for daily variance. The floor keeps a calm spell from outweighing the rest.
DECAY = 0.94
FLOOR = 0.1
# Above this, one row decides a coefficient by itself and its error cannot be estimated.
MOST_LEVERAGE = 0.99


def precision_weights(returns: Floats) -> Floats:
    """For each row of one series, one over the variance expected from the rows before it."""
    squares = returns**2 / np.mean(returns**2)
    expected: Floats = (
        pd.Series(np.append(1.0, squares[:-1])).ewm(alpha=1 - DECAY, adjust=False).mean().to_numpy()
    )
    return 1 / (expected + FLOOR)


@dataclass(frozen=True)
class Design:
    """Weighted regressors, ready to be fitted to any response. A row of weight 0 is left out."""

    regressors: Floats  # (n, K), unweighted
    weights: Floats  # (n,)
    solver: Floats  # (K, n): maps a response to its coefficients
    leverage: Floats  # (n,)

    @classmethod
    def of(cls, regressors: Floats, weights: Floats) -> Self:
        weighted = regressors.T * weights
        moments = weighted @ regressors
        scale = np.sqrt(np.outer(moments.diagonal(), moments.diagonal()))
        if not scale.all() or np.linalg.eigvalsh(moments / scale)[0] < 1e-10:
            raise ModelError(
                "One series is a combination of the others, so its lead cannot be told from"
                " theirs. Leave it out."
            )
        solver = np.linalg.inv(moments / scale) / scale @ weighted
        return cls(regressors, weights, solver, np.einsum("kn,nk->n", solver, regressors))

    @property
    def degrees_of_freedom(self) -> int:
        return int(np.count_nonzero(self.weights)) - len(self.solver)

    def fit(self, response: Floats) -> "Equation":
        coefficients = self.solver @ response
        residuals = response - self.regressors @ coefficients
        left_out = residuals / (1 - self.leverage.clip(max=MOST_LEVERAGE))
        return Equation(self, coefficients, residuals, self.solver * left_out)


@dataclass(frozen=True)
class Equation:
    design: Design
    coefficients: Floats  # (K,)
    residuals: Floats  # (n,)
    # (K, n): how far each row moves each coefficient. Its cross-product is the HC3 covariance
    # of MacKinnon and White (1985).
    influence: Floats

    def t_ratio(self, column: int) -> float:
        error = np.linalg.norm(self.influence[column])
        return float(self.coefficients[column] / error) if error else 0.0
