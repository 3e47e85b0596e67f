"""The residuals, tests and forecast bands of one fitted window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from models import bands, diagnostics
from models.forecaster import AnyForecaster, Fit, Floats


@dataclass(frozen=True, repr=False)
class FitDiagnostics:
    """A fit's residuals, tests and forecasts, each computed when it is first asked for.

    `fit` is what `model` made of `window`. `history` has all the returns up to the window's end,
    and `earlier` the fits to them whose errors give the bands. No model is fitted here.
    """

    model: AnyForecaster
    fit: Fit
    window: pd.DataFrame
    steps: int
    history: Floats
    earlier: Sequence[bands.EarlierFit]

    def __repr__(self) -> str:
        return f"<FitDiagnostics of {self.model.kind} on {', '.join(self.window)}>"

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """The one-step errors within the window, with one column per equation."""
        values = self.window.to_numpy()
        # A model without lags of its own still needs some days to start from.
        first = max(self.model.presample, len(values) // 20, 1)
        fitted = self.model.forecast_each(self.fit, values, len(values) + 1 - first, 1)
        return (self.window[first:] - fitted[:-1, 0]).dropna(axis=1)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """One row per series and step: `forecast`, and the 95% band from `lower` to `upper`.

        The band is NaN where there are too few earlier errors.
        """
        ahead = self.model.forecast(self.fit, self.window, self.steps)
        widths = bands.half_widths(bands.forecast_errors(self.past(self.steps), self.history))
        columns = {"forecast": ahead, "lower": ahead - widths, "upper": ahead + widths}
        if hasattr(self.model, "forecast_volatility"):
            columns["volatility"] = self.model.forecast_volatility(
                self.fit, self.window, self.steps
            )
        keys = [self.window.columns, range(1, self.steps + 1)]
        table = pd.DataFrame(
            {name: values.T.ravel() for name, values in columns.items()},
            pd.MultiIndex.from_product(keys, names=["series", "step"]),
        )
        return table.dropna(subset="forecast").reset_index()

    def past(self, steps: int) -> Floats:
        """The earlier fits' forecasts, out of sample, as (days, steps, series)."""
        return bands.past_forecasts(self.model, self.earlier, self.history, steps)

    def model_tables(self) -> dict[str, pd.DataFrame]:
        return self.model.tables(self.fit, self.window)

    def tests(self, series: Sequence[str] | None = None) -> dict[str, pd.DataFrame]:
        """Tests of the model's assumptions. `series` limits those that are run on each series."""
        residuals, inputs = (
            table if series is None else table.filter(series)
            for table in (self.residuals, self.window)
        )
        results = {
            "Normality of residuals (Mardia)": diagnostics.mardia(self.residuals),
            "Autocorrelation of residuals (Ljung-Box)": diagnostics.autocorrelation(residuals),
            "Heteroskedasticity of residuals (ARCH)": diagnostics.heteroskedasticity(residuals),
            "Unit root in inputs (ADF)": diagnostics.unit_root(inputs),
        }
        return {title: table.reset_index(names="of") for title, table in results.items()}
