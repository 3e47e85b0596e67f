"""A comparison's result, and its verdict in words."""

from typing import Any

import pandas as pd

from trader.analysis.verdict import SIGNIFICANCE, standing
from trader.results.grid import GridResult
from trader.text.numbers import (
    listed,
    money,
    number,
    p_clause,
    p_value,
    percent,
    plural,
    signed_percent,
)
from trader.text.terminal import Page, Table


class Comparison(GridResult):
    """`cells` has a row a model, and `accuracy` a row a model and horizon."""

    exports = (*GridResult.exports, "accuracy")

    @property
    def names(self) -> list[str]:
        return [member.varied["model"] for member in self.feasible]

    @property
    def accuracy(self) -> pd.DataFrame:
        by_model = zip(self.names, self.summary["accuracy"], strict=True)
        return pd.DataFrame([{"model": name, **row} for name, rows in by_model for row in rows])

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
        return plain | {"verdict": self.verdict(), "models": models}

    def verdict(self) -> str:
        """The tests are made stricter by the number of models, since each is one more try."""
        nearest = [rows[0] for rows in self.summary["accuracy"]]
        ahead = f"{plural(nearest[0]['horizon'], 'period')} ahead"
        better = [
            name
            for name, row in zip(self.names, nearest, strict=True)
            if (row.get("dm_statistic") or 0) < 0
            and row["dm_p_value"] < SIGNIFICANCE / len(nearest)
        ]
        forecasting = f"No model forecasts better than zero does, {ahead}."
        if better:
            forecasting = f"Better than the zero forecast, {ahead}: {listed(better, 6)}."
        top = max(self.feasible, key=lambda member: standing(member.run))
        if top.metrics["sharpe_low"] is None:
            return forecasting
        luck = (
            "which could be luck"
            if top.metrics["sharpe_low"] <= 0
            else f"as the best of {len(nearest)} tries"
        )
        return (
            f"{forecasting} The highest Sharpe ratio is {top.varied['model']}'s,"
            f" {number(top.metrics['sharpe'])}, {luck}."
        )

    def page(self) -> Page:
        summary = self.summary
        title = (
            f"Comparison {self.run}: {listed(self.settings.traded, 6)},"
            f" {summary['first_day']} to {summary['last_day']}"
        )
        agreement = Table(
            ["", *self.names],
            [
                [name, *(percent(share, 0) for share in row)]
                for name, row in zip(self.names, summary["agreement"], strict=True)
            ],
            "Same signal, on days when neither is flat",
        )
        tables = [self._trading_table(), self._accuracy_table(), agreement]
        return Page(title, self.verdict(), tables, list(self.common_notes()))

    def _trading_table(self) -> Table:
        runs = [member.run for member in self.feasible if member.run]
        rows = [
            [
                name,
                str(run.id),
                money(metrics["total_return"] * self.settings.trading.cash),
                signed_percent(metrics["total_return"]),
                number(metrics["sharpe"]),
                number((run.summary["at_2bp"] or {}).get("sharpe")),
                percent(metrics["hit_rate"]),
                percent(metrics["days_flat"], 0),
                number(run.summary["fit_seconds"], ",.1f"),
            ]
            for name, run in zip(self.names, runs, strict=True)
            for metrics in [run.summary["metrics"]]
        ]
        held = runs[0].summary["buy_and_hold"]
        gain = money(held["total_return"] * self.settings.trading.cash)
        rows.append(
            [
                "buy-and-hold",
                "",
                gain,
                signed_percent(held["total_return"]),
                number(held["sharpe"]),
                *[""] * 4,
            ]
        )
        header = [
            "Model",
            "Run",
            "Net P&L",
            "Return",
            "Sharpe",
            "At 2 bp",
            "Hit rate",
            "Flat",
            "Fit s",
        ]
        if not self.settings.costs.free_to_trade:
            for row in (header, *rows):
                del row[5]
        return Table(header, rows, "Trading")

    def _accuracy_table(self) -> Table:
        rows = [
            [
                row["model"],
                str(row["horizon"]),
                *(number(row.get(name), ".4g") for name in ("mse", "rmse", "mae")),
                number(row.get("mse_over_zero"), "#.4g"),
                _against_zero(row),
                p_value(row.get("dm_p_value_against_first")),
            ]
            for row in self.accuracy.sort_values("horizon", kind="stable").to_dict("records")
        ]
        header = [
            "Model",
            "Ahead",
            "MSE",
            "RMSE",
            "MAE",
            "MSE / zero's",
            "Against zero",
            "p, first",
        ]
        title = "Forecast errors, with Diebold-Mariano p-values against zero and the first model"
        return Table(header, rows, title)


def _against_zero(row: dict[str, Any]) -> str:
    if pd.isna(row.get("dm_p_value")):
        return p_value(None)
    return f"{'better' if row['dm_statistic'] < 0 else 'worse'}, {p_clause(row['dm_p_value'])}"
