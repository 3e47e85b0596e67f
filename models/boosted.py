"""A VAR whose equations are gradient-boosted trees (Isah, Doguwa, Dikko and Alhaji)."""

import functools
import importlib
import json
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from models.errors import ModelError, SetupError
from models.forecaster import Fit, Floats, Forecaster, Term
from models.lags import lag_matrix, latest_regressors, regressor_names

if TYPE_CHECKING:
    import xgboost

MIN_WINDOW, MAX_PREDICTORS = 30, 2000
# Boosting stops after this many rounds without a lower error on the tail.
PATIENCE = 20
STRATEGIES = {"joint": "multi_output_tree", "per-series": "one_output_per_tree"}


class BoostedFit(Fit):
    """Trees that forecast each series in standard deviations from its mean.

    `rounds` is the number of boosting rounds, and 0 if no tree beat the means on the window's last
    rows. `tail_error_ratio` is the squared error on those rows, over that of the means.
    """

    lags: int
    means: list[float]
    deviations: list[float]
    rounds: int
    tail_error_ratio: float
    # XGBoost's JSON model.
    trees: str = Field(repr=False)

    @property
    def rows_needed(self) -> int:
        return self.lags

    def gain_shares(self) -> list[Term]:
        """Each used predictor's share of its equation's gain. Joint trees are equation "all"."""
        model = json.loads(self.trees)["learner"]["gradient_booster"]["model"]
        names = regressor_names(self.series, self.lags)[1:]
        gains: dict[str, Floats] = {}
        for tree, target in zip(model["trees"], model["tree_info"], strict=True):
            is_joint = int(tree["tree_param"]["size_leaf_vector"]) > 1
            row = gains.setdefault("all" if is_joint else self.series[target], np.zeros(len(names)))
            is_split = np.array(tree["left_children"]) >= 0
            np.add.at(row, tree["split_indices"], np.where(is_split, tree["loss_changes"], 0))
        return [
            Term(equation, names[predictor], float(row[predictor] / row.sum()))
            for equation, row in gains.items()
            for predictor in np.flatnonzero(row)
        ]

    def terms(self) -> list[Term]:
        """Each series' mean as "const", and then the gain shares."""
        means = zip(self.series, self.means, strict=True)
        return [Term(name, "const", mean) for name, mean in means] + self.gain_shares()

    def overview(self) -> pd.DataFrame:
        shares = pd.DataFrame(self.gain_shares(), columns=["equation", "predictor", "gain_share"])
        return shares.sort_values("gain_share", ascending=False)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "Boosting": pd.DataFrame([self.model_dump(include={"rounds", "tail_error_ratio"})]),
            "Predictors": self.overview().sort_values("equation", kind="stable"),
        }


class BoostedVAR(Forecaster[BoostedFit]):
    """A VAR whose equations are XGBoost's gradient-boosted trees, on the lags of every series.

    `fit` returns the estimates, and `forecast` uses them:

        trader.BoostedVAR(lags=2).fit(returns).rounds
    """

    kind: ClassVar[str] = "xgboost-var"
    fit_type: ClassVar[type[Fit]] = BoostedFit

    lags: int = Field(default=5, ge=1, le=100, description="Past days of each series to use.")
    trees: Literal["joint", "per-series"] = Field(
        default="joint", description="A round adds one tree for all series, or one for each."
    )
    max_rounds: int = Field(default=500, ge=1, le=10_000, description="Most boosting rounds.")
    max_depth: int = Field(default=3, ge=1, le=12, description="Most splits from root to leaf.")
    learning_rate: float = Field(default=0.05, gt=0, le=1, description="Each tree's weight.")
    subsample: float = Field(default=0.8, ge=0.1, le=1, description="Share of rows a tree sees.")
    leaf_penalty: float = Field(default=1, ge=0, le=1e9, description="Shrinks leaves (lambda).")
    split_penalty: float = Field(default=0, ge=0, le=1e9, description="A split's cost (gamma).")
    tail_share: float = Field(
        default=0.2, ge=0.05, le=0.5, description="Latest share of the window, to stop boosting."
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="Seeds the rows that each tree sees.")

    @property
    def presample(self) -> int:
        return self.lags

    def check(self, series: list[str], window: int) -> None:
        if window < MIN_WINDOW:
            raise ModelError(
                f"A boosted VAR needs a window of at least {MIN_WINDOW} rows, not {window}. "
                "Use a longer window."
            )
        if len(series) * self.lags > MAX_PREDICTORS:
            raise ModelError(
                f"{len(series)} series at {self.lags} lags make {len(series) * self.lags} "
                f"predictors, and the limit is {MAX_PREDICTORS}. Use fewer lags or series."
            )

    def fit_values(self, series: list[str], values: Floats) -> BoostedFit:
        """Choose the number of rounds on the window's tail, then fit the whole window with it."""
        errors = self._tail_errors(values)
        rounds = int(errors.argmin())
        means, deviations = _moments(values)
        rows = self._rows((values - means) / deviations)
        booster = _xgboost().train(self._parameters(), rows, rounds)
        return BoostedFit(
            series=series,
            lags=self.lags,
            means=means.tolist(),
            deviations=deviations.tolist(),
            rounds=rounds,
            tail_error_ratio=errors[rounds] / errors[0] if rounds else 1.0,
            trees=booster.save_raw("json").decode(),
        )

    def forecast_each(self, fit: BoostedFit, returns: Floats, days: int, steps: int) -> Floats:
        """Each step's forecast is a lag of the next."""
        means, deviations = np.array(fit.means), np.array(fit.deviations)
        lagged = latest_regressors((returns - means) / deviations, fit.lags, days)[:, 1:]
        scaled = np.zeros((days, steps, len(means)))
        for step in range(steps if fit.rounds else 0):
            scaled[:, step] = _booster(fit.trees).inplace_predict(lagged).reshape(days, -1)
            lagged = np.hstack([scaled[:, step], lagged[:, : -len(means)]])
        forecasts: Floats = means + deviations * scaled
        return forecasts

    def _tail_errors(self, values: Floats) -> Floats:
        """The tail's mean squared error after 0, 1, 2, ... rounds fitted to the rows before it."""
        tail_rows = round(self.tail_share * (len(values) - self.lags))
        means, deviations = _moments(values[:-tail_rows])
        scaled = (values - means) / deviations
        history: dict[str, Any] = {}
        _xgboost().train(
            self._parameters(),
            self._rows(scaled[:-tail_rows]),
            self.max_rounds,
            evals=[(self._rows(scaled[-tail_rows - self.lags :]), "tail")],
            early_stopping_rounds=PATIENCE,
            evals_result=history,
            verbose_eval=False,
        )
        return np.append(np.mean(scaled[-tail_rows:] ** 2), np.square(history["tail"]["rmse"]))

    def _rows(self, scaled: Floats) -> "xgboost.DMatrix":
        regressors, responses = lag_matrix(scaled, self.lags)
        rows: xgboost.DMatrix = _xgboost().DMatrix(regressors[:, 1:], responses, nthread=1)
        return rows

    def _parameters(self) -> dict[str, Any]:
        return {
            "multi_strategy": STRATEGIES[self.trees],
            "max_depth": self.max_depth,
            "learning_rate": self.learning_rate,
            "subsample": self.subsample,
            "reg_lambda": self.leaf_penalty,
            "gamma": self.split_penalty,
            "seed": self.seed,
            "tree_method": "hist",
            "max_bin": 64,
            "min_child_weight": 5,
            "base_score": 0.0,
            "nthread": 1,
        }


def _xgboost() -> ModuleType:
    """The library, which the other models do without."""
    try:
        return importlib.import_module("xgboost")
    except (ImportError, ValueError) as error:  # The second is XGBoost's, for a missing OpenMP.
        raise SetupError(
            'The kind "xgboost-var" needs XGBoost 3.2 or later: pip install xgboost-cpu, or on '
            f"macOS, pip install xgboost and brew install libomp. The import failed with: {error}"
        ) from None


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """Each series' mean and standard deviation; 1 for a series that never changes."""
    return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


@functools.lru_cache(maxsize=16)
def _booster(trees: str) -> "xgboost.Booster":
    """Parsing costs far more than a forecast, and a fit serves many days in a row."""
    library = _xgboost()
    with library.config_context(nthread=1):
        booster: xgboost.Booster = library.Booster(
            {"nthread": 1}, model_file=bytearray(trees, "utf-8")
        )
    return booster
