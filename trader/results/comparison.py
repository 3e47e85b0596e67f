"""A comparison's result, and its verdict in words."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from trader.analysis import wording
from trader.analysis.significance import SIGNIFICANCE
from trader.results.grid import GridCell, GridResult
from trader.text.numbers import listed, number, p_value, percent, plural, signed_percent
from trader.text.terminal import Page, Table

Row = dict[str, Any]

HOW_TO_READ = (
    "Squared error saved is measured against always forecasting zero. Where it is negative, zero"
    " does better.",
    "A p-value below 0.05 is evidence that a model's forecasts point the right way (Clark-West"
    " test), or that it is worse than the best (Diebold-Mariano test). The summary at the top asks"
    " for stronger evidence, since several models were tried.",
)


class Comparison(GridResult):
    """Models on the same dates and targets.

    `cells` has each model's trading results, and `accuracy` its forecast errors.

        comparison = trader.compare(models=["var", "bvar"])
        comparison.forecasters[0]["model"]  # the least squared error
        comparison.accuracy.pivot(index="model", columns="horizon", values="mse_over_zero")
    """

    exports = (*GridResult.exports, "accuracy")

    @property
    def names(self) -> list[str]:
        """Those of the models that could be run."""
        return [member.varied["model"] for member in self.feasible]

    @property
    def accuracy(self) -> pd.DataFrame:
        """Forecast errors, with one row per model and horizon. `long` forecasts nothing."""
        columns = None if self._errors else ["model", "horizon", "days"]
        return pd.DataFrame(self._errors, columns=columns)

    @property
    def forecasters(self) -> list[Row]:
        """The rows of `accuracy` at the nearest horizon, least squared error first."""
        return [row for row in self._ranked_errors if row["horizon"] == self._errors[0]["horizon"]]

    def as_dict(self) -> dict[str, Any]:
        accuracy = iter(self.summary["accuracy"])
        models = [
            {"model": member.varied["model"], **row}
            | (
                {"accuracy": next(accuracy), "fit_seconds": member.run.summary["fit_seconds"]}
                if member.run
                else {}
            )
            for member, row in zip(self.members, self.cell_dicts(), strict=True)
        ]
        plain = {key: value for key, value in super().as_dict().items() if key != "accuracy"}
        best = next((row["model"] for row in self.forecasters), None)
        return plain | {"verdict": self.verdict(), "best_forecaster": best, "models": models}

    def verdict(self) -> str:
        """Which model forecasts best, and then whether trading any of them had an edge."""
        member = self.judged
        subject = f"The model {member.varied['model']}"
        if member is self.best and len(self.feasible) > 1:
            subject += ", which has the highest Sharpe ratio,"
        trading = self._verdict_on(subject)
        forecasting = " ".join(self._forecasting())
        return f"{forecasting}\nThe verdict on trading: {trading}" if forecasting else trading

    def page(self) -> Page:
        summary = self.summary
        title = (
            f"Comparison {self.run}: {listed(self.best.settings.traded, 6)},"
            f" {summary['first_day']} to {summary['last_day']}"
        )
        tables = [self.accuracy_table(), self.trading_table(), self.agreement_table()]
        notes = [*(HOW_TO_READ if self.forecasters else ()), *self.common_notes()]
        return Page(title, self.verdict(), [table for table in tables if table.rows], notes)

    def accuracy_table(self) -> Table:
        least = {row["horizon"]: row for row in reversed(self._ranked_errors)}
        rows = [
            [
                row["model"],
                str(row["horizon"]),
                number(row["rmse"], ".4g"),
                number(row["mae"], ".4g"),
                percent(1 - row["mse_over_zero"], 2, "+"),
                p_value(row.get("cw_p_value")),
                "best"
                if row is least[row["horizon"]]
                else p_value(row.get("dm_p_value_against_best")),
            ]
            for row in self._ranked_errors
        ]
        header = ["Model", f"{self._period.capitalize()}s ahead", "Root mean squared error"]
        header += ["Mean absolute error", "Squared error saved"]
        header += ["p-value: points the right way", "p-value: worse than the best"]
        return Table(header, rows, "Forecast errors, best first")

    def trading_table(self) -> Table:
        columns: dict[str, Callable[[GridCell], str]] = {
            "Model": lambda each: each.varied["model"],
            "Finding": lambda each: each.stored.summary["finding"],
            "Run": lambda each: str(each.stored.id),
            "Return": lambda each: signed_percent(each.metrics["total_return"]),
            "Sharpe ratio": lambda each: number(each.metrics["sharpe"]),
            "Sharpe at 2 bp": lambda each: number(
                (each.stored.summary["at_2bp"] or {}).get("sharpe")
            ),
            "Hit rate": lambda each: percent(each.metrics["hit_rate"]),
            "Time flat": lambda each: percent(wording.time_flat(each.stored.summary), 0),
            "Time to fit": lambda each: f"{each.stored.summary['fit_seconds']:,.1f} s",
        }
        if not any(each.stored.summary["at_2bp"] for each in self.feasible):
            del columns["Sharpe at 2 bp"]
        rows = [[text(each) for text in columns.values()] for each in self.ranked]
        best = self.best.stored.summary
        held = {
            "Model": best["benchmark_name"],
            "Return": signed_percent(best["buy_and_hold"]["total_return"]),
            "Sharpe ratio": number(best["buy_and_hold"]["sharpe"]),
        }
        rows.append([held.get(name, "") for name in columns])
        return Table(list(columns), rows, "Trading, best first", left=2)

    def agreement_table(self) -> Table:
        rows = [
            [name, *(percent(share, 0) for share in row)]
            for name, row in zip(self.names, self.summary["agreement"], strict=True)
        ]
        title = f"How often two models take the same side, on {self._period}s when neither is flat"
        return Table(["", *self.names], rows, title)

    def _forecasting(self) -> Iterator[str]:
        """The best was picked from several, so its tests allow for that many tries."""
        if not self.forecasters:
            return
        best, *others = ranked = self.forecasters
        gain = 1 - best["mse_over_zero"]
        yield (
            f"The best forecaster, {plural(best['horizon'], self._period)} ahead, is"
            f" {best['model']}, {'with' if gain > 0 else 'but even it has'}"
            f" {percent(abs(gain), 2)} {'less' if gain > 0 else 'more'} squared error than a"
            " forecast of zero."
        )
        if "cw_p_value" not in best:  # Release 0.1.0 made neither test.
            return
        if others:
            pairs = math.comb(len(ranked), 2)
            beaten = _below(others, "dm_p_value_against_best", SIGNIFICANCE / pairs)
            level = [row["model"] for row in others if row["model"] not in beaten]
            claims = [f"clearly better than {listed(beaten, 6)}"] * bool(beaten)
            claims += [f"not clearly better than {listed(level, 6)}"] * bool(level)
            yield f"It is {', but '.join(claims)}."
        informative = _below(ranked, "cw_p_value", SIGNIFICANCE / len(ranked))
        yield (
            f"Forecasts that point the right way more than luck explains: {listed(informative, 6)}."
            if informative
            else "No model's forecasts point the right way more than luck explains."
        )

    @cached_property
    def _errors(self) -> list[Row]:
        by_model = zip(self.feasible, self.summary["accuracy"], strict=True)
        return [
            {"model": member.varied["model"], **row}
            for member, rows in by_model
            if member.stored.settings["model"]["kind"] != "long"
            for row in rows
        ]

    @cached_property
    def _ranked_errors(self) -> list[Row]:
        measured = [row for row in self._errors if row.get("mse_over_zero") is not None]
        return sorted(measured, key=lambda row: (row["horizon"], row["mse"], row["model"]))

    @property
    def _period(self) -> str:
        return wording.period_name(self.best.stored.summary["periods_per_year"])


def _below(rows: list[Row], test: str, level: float) -> list[str]:
    return [row["model"] for row in rows if row[test] is not None and row[test] < level]
