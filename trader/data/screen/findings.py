"""What the screen reports, and how it words a refusal."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from trader.config.declarations import BAD, BAD_DIVIDEND, REAL
from trader.core.errors import InputError
from trader.text.numbers import plural

# Repairs of one kind that are no more than a year of bars apart are reported together.
STRETCH_ROWS = 250
POSSIBLE_SPLIT = "possible split"

_MEANINGS = {
    REAL: "it really happened",
    BAD: "the bar is wrong: leave it out",
    BAD_DIVIDEND: "nothing was paid: leave the dividend out",
}


class Finding(NamedTuple):
    """Something wrong or odd in one symbol's bars, from `first` to `last`."""

    symbol: str
    problem: str
    first: date
    last: date
    detail: str
    # For a suspect: the values of `data.declare` that would settle it, the likeliest first.
    choices: tuple[str, ...] = ()
    # Whether a backtest lets this suspect pass, so that only a paper account waits on it.
    strict_only: bool = False

    def __str__(self) -> str:
        when = f"on {self.first}" if self.first == self.last else f"{self.first} to {self.last}"
        return f"{self.symbol} {when}: {self.detail}."


@dataclass
class Findings:
    """Collects what the screen finds in one symbol's bars, which it addresses by row."""

    symbol: str
    dates: pd.DatetimeIndex
    repairs: list[Finding] = field(default_factory=list)
    suspects: dict[date, Finding] = field(default_factory=dict)

    def repaired(self, row: int, problem: str, detail: str) -> None:
        day = self.dates[row].date()
        self.repairs.append(Finding(self.symbol, problem, day, day, detail))

    def repaired_all(
        self, flagged: np.ndarray, problem: str, detail: str, within: int = STRETCH_ROWS
    ) -> None:
        """Report each stretch of flagged rows once. `detail` may hold `{bars}`, their count."""
        for first, last, count in stretches(self.dates, flagged, within):
            text = detail.format(bars=plural(count, "bar"))
            self.repairs.append(Finding(self.symbol, problem, first, last, text))

    def suspect(
        self,
        row: int,
        problem: str,
        detail: str,
        *choices: str,
        strict_only: bool = False,
        bars: int = 1,
    ) -> None:
        """A bar has one suspect finding: the first that a backtest would refuse, else the first."""
        day, last = self.dates[[row, row + bars - 1]].date
        if day not in self.suspects or self.suspects[day].strict_only > strict_only:
            found = Finding(self.symbol, problem, day, last, detail, choices, strict_only)
            self.suspects[day] = found


def stretches(
    dates: pd.DatetimeIndex, flagged: np.ndarray, within: int
) -> Iterator[tuple[date, date, int]]:
    """Group flagged days no more than `within` rows apart: first, last and count."""
    rows = np.flatnonzero(flagged)
    if len(rows):
        for group in np.split(rows, np.flatnonzero(np.diff(rows) > within) + 1):
            yield dates[group[0]].date(), dates[group[-1]].date(), len(group)


def declaration_lines(suspect: Finding) -> list[str]:
    """Return the lines for the `[data]` table of a config, of which one settles this suspect."""
    key = f"declare.{_toml_key(suspect.symbol)}.{suspect.first}"
    lines = {choice: f'{key} = "{choice}"' for choice in suspect.choices}
    width = max(map(len, lines.values()), default=0)
    return [
        f"{line:{width}}  # {_MEANINGS.get(choice, 'a split, as new:old shares')}"
        for choice, line in lines.items()
    ]


def refusal(suspects: Sequence[Finding]) -> InputError:
    """Return the error that names the first of these suspects, and the ways to settle it."""
    first, *others = suspects
    lines = [
        f"{first} The rest of the data neither confirms nor corrects this, and it would change"
        " the result.",
        "Correct the prices, or add the line that is true under [data] in the config:",
        *(f"  {line}" for line in declaration_lines(first)),
    ]
    if first.problem in (POSSIBLE_SPLIT, "jump", "zero price"):
        lines.append(
            "If the series is not a price, and is not traded, add"
            f' transform.{_toml_key(first.symbol)} = "difference" or "level" instead.'
        )
    if others:
        lines.append(f"`trader data check` lists {plural(len(others), 'more suspect bar')}.")
    return InputError("\n".join(lines))


def _toml_key(symbol: str) -> str:
    bare = re.fullmatch(r"[\w-]+", symbol, re.ASCII)
    return symbol if bare else json.dumps(symbol, ensure_ascii=False)
