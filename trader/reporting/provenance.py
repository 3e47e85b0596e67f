"""The foot of every report: what the run was made from."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from trader.analysis.wording import period_name
from trader.core import clock
from trader.reporting.document import Block, Section
from trader.results.run import RunResult
from trader.text.numbers import plural
from trader.text.settings import setting_text
from trader.text.terminal import Table


def settings_section(run: RunResult) -> Section:
    panel, stored = run.panel, run.row
    spans = []
    for symbol, bar_dates in zip(panel.symbols, panel.bar_date.T, strict=True):
        known = bar_dates[~np.isnat(bar_dates)]
        if len(known):
            count = 1 + np.count_nonzero(known[1:] != known[:-1])
            spans.append([symbol, str(known[0]), str(known[-1]), f"{count:,}"])
    versions = [
        ["Run stored", stored.created_at],
        ["Page written", clock.stamp()],
        ["Versions", ", ".join(map(" ".join, stored.versions.items()))],
    ]
    by_section = defaultdict(list)
    for key, value in _file_names(run.settings.flat() | run.summary.get("axes", {})).items():
        section, _, name = key.partition(".")
        if not _is_unset(value):
            by_section[section].append(
                f"{name}={setting_text(value)}" if name else setting_text(value)
            )
    settings = [[section, ",\N{EN SPACE}".join(values)] for section, values in by_section.items()]
    caption = "Defaults are filled in, and settings that have no value are left out."
    if stored.kind == "sweep":
        caption += " A setting that was varied lists all its values."
    elif stored.kind == "comparison":
        caption += " The model is the first of those compared."
    else:
        caption += f" `trader init --from {run.run}` writes them as a config."
    return Section(
        "Settings",
        [
            Block("Settings used", caption, Table(["", ""], settings, left=2)),
            Block(
                "Data",
                f"{plural(len(panel), period_name(panel.periods_per_year))} of trading, at"
                f" {panel.periods_per_year} a year.",
                Table(["Symbol", "First", "Last", "Bars"], spans),
                half=True,
            ),
            Block("Made with", "", Table(["", ""], versions, left=2), half=True),
        ],
    )


def _is_unset(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_unset, value.values()))
    return value is None or value == []


def _file_names(value: Any) -> Any:
    """A page may be published, and a path tells of the machine."""
    if isinstance(value, dict):
        return {key: _file_names(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_file_names, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
