"""Which of six ARMA classes made a series: AR(1), AR(2), MA(1), MA(2), ARMA(1,1) or ARMA(2,2)."""

from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from models.arma.series import Sample, SeriesLike, read_sample
from models.errors import ModelError
from models.forecaster import Floats
from models.serial_dependence import UnitRootTest, dickey_fuller, ljung_box

if TYPE_CHECKING:
    from models.arma.exact_estimation import ExactMaximum

Method = Literal["confirmed", "iteration", "discriminant"]
LARGEST_CLASS = (2, 2)
SIGNIFICANCE = 0.05


class RankedClass(NamedTuple):
    p: int
    q: int
    # Given the fits, and given the discriminant's eight correlations alone.
    probability: float
    discriminant: float
    loglik: float
    bic: float
    # The p-value for no autocorrelation in the residuals.
    ljung_box: float
    converged: bool

    @property
    def passes(self) -> bool:
        return self.ljung_box > SIGNIFICANCE


class Identification(BaseModel):
    """The chosen `order` as (p, q), and the six `candidates` as the method ranks them.

    `white_noise` says whether no autocorrelation at all is more probable than any of them.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="strings")

    order: tuple[int, int]
    method: Method
    ranking: list[RankedClass]
    unit_root: UnitRootTest
    white_noise: bool

    @property
    def candidates(self) -> pd.DataFrame:
        """One row per model, best first."""
        return pd.DataFrame(self.ranking)

    @property
    def chosen(self) -> RankedClass:
        return next(each for each in self.ranking if (each.p, each.q) == self.order)

    @property
    def needs_differencing(self) -> bool:
        """Whether a unit root cannot be rejected, so that the classes may not apply."""
        return not self.unit_root.statistic < self.unit_root.critical_value


def identify_arma(
    series: SeriesLike, method: Method = "confirmed", seed: int = 0
) -> Identification:
    """Choose among AR(1), AR(2), MA(1), MA(2), ARMA(1,1) and ARMA(2,2); return the ranking.

    `series` is a Series, array or list, oldest first. The `method` "confirmed", the most accurate,
    ranks the models by their probability given their maximum-likelihood fits. "discriminant" ranks
    them by a classifier of autocorrelations, trained on series simulated from `seed`. "iteration"
    takes the first in that ranking whose residuals pass the Ljung-Box test.

        trader.identify_arma(returns["SPY"]).order
    """
    if method not in get_args(Method):
        raise ModelError(f"The method must be one of {get_args(Method)}, not {method!r}.")
    if seed < 0:
        raise ModelError(f"The seed must be 0 or more, not {seed}.")
    return identify_and_fit(read_sample(series, 2 + sum(LARGEST_CLASS)), method, seed)[0]


def identify_and_fit(
    sample: Sample, method: Method, seed: int
) -> tuple[Identification, "ExactMaximum"]:
    """The identification, and the chosen class's fit to the scaled series."""
    from models.arma.discriminant import CLASSES, class_scores
    from models.arma.exact_estimation import fit_orders, log_evidence

    series = sample.rounded
    noise, *maxima = fit_orders(series, [(0, 0), *CLASSES])
    evidence = np.array([log_evidence(series, maximum) for maximum in maxima])
    scores = class_scores(series, seed)
    classes = []
    for maximum, probability, discriminant in zip(
        maxima, _probabilities(evidence), _probabilities(scores), strict=True
    ):
        p, q, loglik = maximum.p, maximum.q, sample.in_own_units(maximum.loglik)
        bic = float(np.log(len(series))) * (2 + p + q) - 2 * loglik
        residual_check = residual_p_value(maximum)
        classes.append(
            RankedClass(
                p, q, probability, discriminant, loglik, bic, residual_check, maximum.converged
            )
        )

    places = np.argsort(-(evidence if method == "confirmed" else scores), kind="stable")
    passing = (place for place in places if method != "iteration" or classes[place].passes)
    chosen = next(passing, places[0])
    identification = Identification(
        order=CLASSES[chosen],
        method=method,
        ranking=[classes[place] for place in places],
        unit_root=dickey_fuller(series, "bic"),
        white_noise=bool(noise.loglik > evidence.max()),
    )
    return identification, maxima[chosen]


def residual_p_value(maximum: "ExactMaximum") -> float:
    """Ljung-Box over 20 lags or a fifth of a shorter series, and two more than were fitted."""
    terms = maximum.p + maximum.q
    lags = max(min(20, len(maximum.residuals) // 5), terms + 2)
    return ljung_box(maximum.residuals, lags, terms)[1]


def _probabilities(log_weights: Floats) -> list[float]:
    weights = np.exp(log_weights - log_weights.max())
    return [float(weight) for weight in weights / weights.sum()]
