"""A whole VAR, tested for leads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from models.errors import ModelError
from models.forecaster import Floats
from models.lags import lag_matrix
from models.leads.duration import Span, active_span
from models.leads.granger import GrangerTest, granger_test, q_values
from models.leads.regression import Design, Equation, precision_weights
from models.leads.responses import impulse_responses

MAX_REGRESSORS = 501
# With fewer rows per regressor, the robust errors are themselves too uncertain.
ROWS_PER_REGRESSOR = 3
DRAWS = 200
RESPONSE_PERIODS = 10
BAND = (0.025, 0.975)


class Pair(NamedTuple):
    """One series' lead on another, at the lag with the most evidence. Series are positions."""

    leader: int
    follower: int
    test: GrangerTest
    coefficient: float
    t_ratio: float
    span: Span
    parts: dict[str, tuple[float, float]]  # the coefficient and t-ratio of each part of the day


class Banded(NamedTuple):
    estimate: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class LeadSystem:
    pairs: list[Pair]
    coefficients: Floats  # (p, K)
    draws: Floats  # (DRAWS, p, K), from the coefficients' robust distribution
    covariance: Floats  # of the residuals

    @property
    def q_values(self) -> Floats:
        """By pair."""
        return q_values(np.array([pair.test.p_value for pair in self.pairs]))

    def responses(self) -> tuple[Banded, Banded]:
        """`impulse_responses`, with 95% bands."""
        estimates = impulse_responses(self.coefficients, self.covariance, RESPONSE_PERIODS)
        drawn = impulse_responses(self.draws, self.covariance, RESPONSE_PERIODS)
        responses, shares = (
            Banded(estimate, *np.quantile(draws, BAND, axis=0))
            for estimate, draws in zip(estimates, drawn, strict=True)
        )
        return responses, shares


def fit_leads(
    returns: pd.DataFrame,
    lags: int,
    followers: list[int] | None = None,
    usable: NDArray[np.bool_] | None = None,
    parts: dict[str, Floats] | None = None,
) -> LeadSystem:
    """Test every other series for a lead on each of `followers` (default: all).

    `usable` marks the returns that may be explained. `parts` are named parts of the returns, such
    as the overnight one, which are regressed on the same lags. Both have the shape of `returns`.
    """
    values = returns.to_numpy(dtype=float)
    series = values.shape[1]
    usable = np.ones(values.shape, bool) if usable is None else usable
    _check_size(returns, lags)
    regressors, responses = lag_matrix(values, lags)
    multipliers = np.random.default_rng(0).standard_normal((len(responses), DRAWS))
    pairs: list[Pair] = []
    coefficients, draws, residuals = [], [], []
    for follower in range(series):
        weights = precision_weights(values[:, follower])[lags:]
        tested = followers is None or follower in followers
        if tested:
            weights = weights * usable[lags:, follower]
            _check_rows(returns.columns[follower], int((weights > 0).sum()), regressors.shape[1])
        design = Design.of(regressors, weights)
        equation = design.fit(responses[:, follower])
        if tested:
            own_parts = {
                name: design.fit(part[lags:, follower]) for name, part in (parts or {}).items()
            }
            pairs += _pairs(equation, follower, series, own_parts)
        coefficients.append(equation.coefficients)
        draws.append(equation.coefficients + (equation.influence @ multipliers).T)
        residuals.append(equation.residuals)
    return LeadSystem(pairs, np.array(coefficients), np.stack(draws, axis=1), np.cov(residuals))


def _pairs(
    equation: Equation, follower: int, series: int, parts: dict[str, Equation]
) -> Iterator[Pair]:
    for leader in range(series):
        if leader == follower:
            continue
        test = granger_test(equation, leader, series)
        column = test.column
        yield Pair(
            leader,
            follower,
            test,
            float(equation.coefficients[column]),
            equation.t_ratio(column),
            active_span(equation, column),
            {
                name: (float(part.coefficients[column]), part.t_ratio(column))
                for name, part in parts.items()
            },
        )


def _check_size(returns: pd.DataFrame, lags: int) -> None:
    series = returns.shape[1]
    if series < 2:
        raise ModelError("A lead needs two series, and the data has one. Add another.")
    if 1 + series * lags > MAX_REGRESSORS:
        raise ModelError(
            f"{series} series at {lags} lags are over the limit of {MAX_REGRESSORS - 1} lagged"
            " series in a test of leads. Lower model.lags, or leave series out."
        )
    _check_rows("The data", len(returns) - lags, 1 + series * lags)


def _check_rows(subject: str, rows: int, regressors: int) -> None:
    needed = max(ROWS_PER_REGRESSOR * regressors, 30)
    if rows < needed:
        raise ModelError(
            f"{subject} has {max(rows, 0):,} usable returns, and testing these series for leads"
            f" needs {needed:,}. Add data, lower model.lags, or leave series out."
        )
