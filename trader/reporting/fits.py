"""The stored fits of a run, and the settings under which each day was traded."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

import pandas as pd

from models.forecaster import Fit
from models.subset.fit import SubsetFit
from storage.fits import StoredFit, read_fits
from trader.config.registry import BUILT_IN, forecaster_class, load_fit
from trader.config.settings import Settings
from trader.data.panel import Panel
from trader.engine.schedule import retraining_dates
from trader.reporting.document import Choice
from trader.results.backtest import Result

if TYPE_CHECKING:
    from trader.accounts.statement import Statement

# The equations of terms that bear on every target: a user's own model's, and joint trees'.
SHARED_EQUATIONS = ("", "all")
TERM_NAMES = (
    "A term such as SPY(1) is that symbol's latest return, SPY(2) is the one before, and const is"
    " the intercept."
)


@dataclass(frozen=True)
class UsedFit:
    """One fit of a retraining, which has several for an ensemble or a univariate model."""

    stored: StoredFit
    model: str  # its kind, with its place in an ensemble that has that kind twice
    only: str  # the one series that a univariate model sees, or else ""

    @cached_property
    def fit(self) -> Fit | None:
        """None if it failed."""
        return None if self.stored.data is None else load_fit(self.stored.kind, self.stored.data)

    def shown_terms(self) -> Sequence[tuple[str, str, float, float | None]]:
        """Each one's equation, name, coefficient and any probability that it belongs.

        Most terms of an averaged fit are tiny, so only the likely ones are shown.
        """
        if isinstance(self.fit, SubsetFit):
            return [term[:4] for term in self.fit.likely_terms() if term.coefficient]
        return [(*term, None) for term in self.fit.terms() if term.coefficient] if self.fit else []


def retrainings(result: Result, dates: pd.DatetimeIndex) -> Iterator[list[UsedFit]]:
    """The fits of the retraining on each of `dates`. They are read as they are asked for."""
    keys: dict[pd.Timestamp, list[str]] = {day: [] for day in dates}
    table = result.history.retrainings
    for day, key in table.loc[table["date"].isin(dates), ["date", "fit_key"]].to_numpy():
        keys[day].append(key)
    stored = read_fits(result.database, list(itertools.chain(*keys.values())))
    for day, own in keys.items():
        yield _labelled(list(itertools.islice(stored, len(own))), terms_on(result, day)[0])


def retraining_days(result: Result) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(result.history.retrainings["date"].unique()).sort_values()


def terms_on(result: Result, day: pd.Timestamp) -> tuple[Settings, Panel]:
    """The settings and prices that made that day's signal. Only an account's can change."""
    if len(result.terms) > 1:
        return cast("Statement", result).terms_on(day.date())
    return result.settings, result.panel


def window_end(result: Result, day: pd.Timestamp) -> pd.Timestamp:
    """The last day that a retraining saw. An account dates one by its first use, often later."""
    if result.row.kind != "paper":
        return day
    settings, panel = terms_on(result, day)
    scheduled = retraining_dates(panel.dates, settings.schedule, 0)
    return scheduled[scheduled <= day][-1]


def targets_by_series(settings: Settings) -> dict[str, str]:
    """The target of each series that is forecast. A target may be split into night and day."""
    targets = settings.trading.targets
    return {series: target for target in targets for series in settings.data.parts_of(target)}


def choice(settings: Settings, model: str, series: str) -> Choice:
    """A menu's entry for one model's view of a series, or of them all."""
    if series in SHARED_EQUATIONS:
        return Choice(model, "", model)
    label = f"{series}, {model}" if "members" in settings.model else series
    return Choice(label, targets_by_series(settings)[series], model)


def target_choice(settings: Settings, target: str) -> Choice:
    """A menu's entry for what is traded on a target's forecast."""
    traded = settings.trading.instruments.get(target, target)
    return Choice(target if traded == target else f"{traded} (for {target})", target)


def _labelled(stored: list[StoredFit], settings: Settings) -> list[UsedFit]:
    """Fits come by member and then, for a univariate one, by series."""
    members, rest = [], iter(stored)
    for first in rest:
        univariate = first.kind in BUILT_IN and forecaster_class(first.kind).univariate
        series = list(targets_by_series(settings)) if univariate else [""]
        members.append(list(zip(series, itertools.chain([first], rest), strict=False)))
    kinds = [member[0][1].kind for member in members]
    return [
        UsedFit(fit, kind if kinds.count(kind) == 1 else f"{kind}, member {place}", series)
        for place, (kind, member) in enumerate(zip(kinds, members, strict=True), 1)
        for series, fit in member
    ]
