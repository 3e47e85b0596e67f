"""Stored runs side by side: what differs in their settings, their figures and their equity."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from storage.database import DEFAULT_DB, Database, DatabaseSource
from trader.analysis import wording
from trader.core.errors import InputError
from trader.results.plotting import equity_figure
from trader.results.run import RunResult
from trader.runlog.differences import differing_settings
from trader.runlog.lookup import open_run, single_run
from trader.text.numbers import number, percent, signed_percent
from trader.text.settings import setting_text
from trader.text.terminal import Page, Readable, Table

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MAX_RUNS = 20


def compare_runs(*runs: RunResult | int | str, db: DatabaseSource = DEFAULT_DB) -> "SideBySide":
    """Set stored backtests, sweep cells or accounts side by side. Nothing is fitted or stored.

    Each of `runs` is a result, an id or a name. Returns them as a `SideBySide`.

        both = trader.compare_runs("baseline", trader.backtest({"model": {"kind": "var"}}))
        both.differences, both.metrics, both.equity
    """
    if all(isinstance(run, RunResult) for run in runs):
        db = None
    with Database(db, create=db is None) as database:
        return SideBySide(
            [run if isinstance(run, RunResult) else open_run(database, run) for run in runs]
        )


class SideBySide(Readable):
    """Stored runs side by side. Each table has one column per run, under its name or id."""

    def __init__(self, results: Sequence[RunResult]) -> None:
        if not 2 <= len(results) <= MAX_RUNS:
            raise InputError(f"Name from 2 to {MAX_RUNS} runs to compare, not {len(results)}.")
        self.results = list(map(single_run, results))
        self.labels = [
            result.name if result.row.label or result.row.kind == "paper" else f"Run {result.run}"
            for result in results
        ]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each setting on which the runs disagree, as text."""
        found = differing_settings([result.row for result in self.results])
        texts = {key: list(map(setting_text, values)) for key, values in found.items()}
        return pd.DataFrame.from_dict(texts, orient="index", columns=self.labels)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row per metric, each over its own run's dates."""
        return pd.DataFrame([result.metrics for result in self.results], self.labels).T

    @cached_property
    def equity(self) -> pd.DataFrame:
        """By date, as a multiple of each run's equity on the first day that all share.

        Runs that share no day each start at 1 on their own first day.
        """
        curves = [result.equity for result in self.results]
        table = pd.concat(curves, axis=1, keys=self.labels, sort=True)
        shared = table.dropna()
        return table / (shared if len(shared) else table.bfill()).iloc[0]

    def plot(self) -> "Figure":
        """A plotly figure of `equity` and its drawdowns."""
        return equity_figure(self.equity, self.page().title)

    def as_dict(self) -> dict[str, Any]:
        found = differing_settings([result.row for result in self.results])
        return {
            "differences": {
                key: [None if value is ... else value for value in values]
                for key, values in found.items()
            },
            "runs": [result.as_dict() for result in self.results],
        }

    def page(self) -> Page:
        differences = [[str(key), *values] for key, *values in self.differences.itertuples()]
        tables = [Table(["", *self.labels], self._figures(), "Results")]
        if differences:
            tables.insert(0, Table(["", *self.labels], differences, "Settings that differ"))
        notes = [] if differences else ["The runs have the same settings."]
        spans = {(each.summary["first_day"], each.summary["last_day"]) for each in self.results}
        if len(spans) > 1:
            notes.append("The runs cover different dates, and each is measured over its own.")
        notes += [
            f"{label} changed its settings on the way, and is compared by its latest."
            for label, each in zip(self.labels, self.results, strict=True)
            if len(each.terms) > 1
        ]
        notes += [
            f"{label}: {each.note}"
            for label, each in zip(self.labels, self.results, strict=True)
            if each.note
        ]
        return Page(f"Side by side: {', '.join(self.labels)}", "", tables, notes)

    def _figures(self) -> list[list[str]]:
        summaries = [result.summary for result in self.results]
        metrics = [result.metrics for result in self.results]
        return [
            ["Finding", *(wording.FINDINGS[each["finding"]] for each in summaries)],
            ["From", *(each["first_day"] for each in summaries)],
            ["To", *(each["last_day"] for each in summaries)],
            ["Total return", *(signed_percent(each["total_return"]) for each in metrics)],
            ["Annual return", *(signed_percent(each["annual_return"]) for each in metrics)],
            ["Annual volatility", *(percent(each["volatility"]) for each in metrics)],
            ["Sharpe ratio", *map(wording.judged_sharpe, metrics)],
            ["Annual alpha", *(signed_percent(each.get("alpha")) for each in metrics)],
            ["Maximum drawdown", *(percent(each["max_drawdown"]) for each in metrics)],
            ["Hit rate", *(percent(each["hit_rate"]) for each in metrics)],
            ["Trades", *(number(each["trades"], ",.0f") for each in metrics)],
        ]
