"""What `trader leads` found."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from trader.text.numbers import number, p_value, percent, plural
from trader.text.terminal import Page, Readable, Table

FALSE_DISCOVERY_RATE = 0.05
LEADS_SHOWN = 15
NEAR_MISSES_SHOWN = 3

KEY = (
    "Effect is the follower's move, in basis points (bp), after a move of one standard deviation"
    " in the leader, with all else equal.",
    "The q-value is the share of false leads to expect if that pair and all stronger ones were"
    " accepted. A lead needs 0.05 or less.",
)
TIMINGS = {
    "tradable": "the part of the effect in brackets comes after an order could fill."
    " Costs are not counted.",
    "overnight": "the follower has moved by the time that an order could fill.",
    "untradable": "the follower has no open that an order could get, and the move is over by the"
    " next close.",
    "unclear": "the data cannot place the move before or after the open.",
    "misdated": "the leader moves with the follower's later day as two markets do on the same day."
    " Check the dates of both, and see data.delay.",
}


@dataclass(repr=False)
class Leads(Readable):
    """Which series lead which. `leads` has the pairs that pass, and `tests` has every pair.

    `inclusion` has one row per rolling window and one column per (leader, follower): the subset
    VAR's probability of that lead. Pure noise exceeds `noise_level` 1% of the time. `responses`
    has each follower's move in the periods after a shock of one standard deviation to each leader,
    with 95% bands. `span` is the first and last day of the returns.
    """

    tests: pd.DataFrame
    inclusion: pd.DataFrame
    noise_level: float
    responses: pd.DataFrame
    span: tuple[date, date]
    lags: int
    window: int
    data_notes: list[str]

    @property
    def leads(self) -> pd.DataFrame:
        """The rows of `tests` that pass at a false discovery rate of 5%, the clearest first."""
        return self.tests[self.tests["q_value"] <= FALSE_DISCOVERY_RATE]

    def as_dict(self) -> dict[str, Any]:
        return {
            "first_day": self.span[0],
            "last_day": self.span[1],
            "lags": self.lags,
            "verdict": self.verdict(),
            "leads": [
                lead | {"inclusion": self._history(lead["leader"], lead["follower"])}
                for lead in self.leads.to_dict("records")
            ],
            "noise_level": self.noise_level,
            "tests": self.tests.to_dict("records"),
            "notes": self.data_notes,
        }

    def verdict(self) -> str:
        pairs, leads = plural(len(self.tests), "pair"), self.leads
        if leads.empty:
            return f"No lead was found. Luck explains the strongest of the {pairs} tested."
        first, tradable = leads.iloc[0], int((leads["timing"] == "tradable").sum())
        return (
            f"{plural(len(leads), 'lead')} among the {pairs} tested. The clearest is from"
            f" {first['leader']} to {first['follower']}."
            f" {tradable or 'None'} could be traded{', before costs' if tradable else ''}."
        )

    def page(self) -> Page:
        series = {*self.tests["leader"], *self.tests["follower"]}
        title = (
            f"Leads among {len(series)} series, {self.span[0]} to {self.span[1]};"
            f" at up to {plural(self.lags, 'lag')}"
        )
        shown = self.leads[:LEADS_SHOWN]
        if shown.empty:
            return Page(title, self.verdict(), [self._near_misses()], [*KEY, *self.data_notes])
        notes = self.explanations(shown)
        if more := len(self.leads) - len(shown):
            notes.insert(0, f"The report and --json have {plural(more, 'more lead')}.")
        return Page(title, self.verdict(), [self.table(shown)], notes + self.data_notes)

    def table(self, leads: pd.DataFrame) -> Table:
        header = ["Leader", "Follower", "Timing", "When", "Lag", "Effect", "q-value"]
        header.append("Share of windows")
        rows = [
            [
                lead.leader,
                lead.follower,
                lead.timing + f" ({_bps(lead.tradable_bps)})" * (lead.timing == "tradable"),
                _when(lead.since, lead.until),
                str(lead.lag),
                _bps(lead.effect_bps),
                p_value(lead.q_value),
                percent(self._share_above_noise(lead.leader, lead.follower), 0),
            ]
            for lead in leads.itertuples()
        ]
        return Table(header, rows, left=4)

    def explanations(self, leads: pd.DataFrame) -> list[str]:
        return [
            *KEY,
            f"The subset VAR is also fitted to rolling windows of {self.window:,} periods. Share of"
            " windows says in how many it finds the lead more probable than noise would make it.",
            *(f"{name.capitalize()}: {TIMINGS[name]}" for name in leads["timing"].unique()),
        ]

    def _near_misses(self) -> Table:
        rows = [
            [
                pair.leader,
                pair.follower,
                str(pair.lag),
                _bps(pair.effect_bps),
                p_value(pair.q_value),
            ]
            for pair in self.tests[:NEAR_MISSES_SHOWN].itertuples()
        ]
        return Table(
            ["Leader", "Follower", "Lag", "Effect", "q-value"], rows, "The strongest pairs", 2
        )

    def _share_above_noise(self, leader: str, follower: str) -> float:
        return float((self.inclusion[leader, follower].dropna() > self.noise_level).mean())

    def _history(self, leader: str, follower: str) -> dict[date, float]:
        probabilities = self.inclusion[leader, follower]
        return dict(zip(probabilities.index.date, probabilities.tolist(), strict=True))


def _when(since: date | None, until: date | None) -> str:
    if since:
        return f"since {since:%Y-%m}"
    return f"until {until:%Y-%m}" if until else "throughout"


def _bps(value: float) -> str:
    return "-" if pd.isna(value) else f"{number(value, ',.1f')} bp"
