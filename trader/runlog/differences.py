"""Which settings tell stored runs apart."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from storage.runs import RunRow
from trader.config.settings import Settings
from trader.config.stored import EARLIER_VALUES
from trader.text.settings import setting_text, short_key

# These say how a run is operated, and change none of its figures.
IGNORED = ("paper.", "data.offline")
# Their first day is not chosen: it is the first on which all of a grid's runs can start.
SHARED_START = ("cell", "sweep", "comparison")
DATES = ("data.start", "data.end", "trading.start")


def settings_table(rows: Sequence[RunRow]) -> dict[str, list[Any]]:
    """For each dotted key, each run's value. A sweep has the list of the values that it tried.

    The value is `...` where a run has no such key, as a VAR has no `model.criterion`.
    """
    table: dict[str, list[Any]] = defaultdict(lambda: [...] * len(rows))
    defaults = Settings().model_dump(mode="json")
    for position, row in enumerate(rows):
        for section, values in row.settings.items():
            if isinstance(values, dict):
                # A run stored before a key existed behaves as it would with the earlier value.
                earlier = EARLIER_VALUES.get(values.get("kind", section), {})
                for key, value in (defaults[section] | earlier | values).items():
                    table[f"{section}.{key}"][position] = value
        for key, varied in row.summary.get("axes", {}).items():
            table[key][position] = varied
    return table


def differing_settings(rows: Sequence[RunRow]) -> dict[str, list[Any]]:
    """The part of `settings_table` on which the runs disagree.

    Runs that agree on every setting and still used other prices differ under the key `prices`.
    """
    table = settings_table(rows)
    written = [repr(row.settings) for row in rows]
    panels: dict[str, set[int]] = defaultdict(set)
    for position, row in enumerate(rows):
        if row.kind != "paper":  # An account always keeps a copy of its own.
            panels[written[position]].add(row.panel_id)
        if row.kind in SHARED_START:
            table["trading.start"][position] = ...
    alike = [len(panels[settings]) > 1 for settings in written]
    if any(alike):
        table["prices"] = [
            f"dataset {row.panel_id}" if each else ...
            for row, each in zip(rows, alike, strict=True)
        ]
    # File names alone are shorter to read, where they tell the runs apart as well as paths do.
    files = [row.settings["data"]["files"] for row in rows]
    names = [[PurePath(path).stem for path in paths] for paths in files]
    if table["data.files"] == files and len(set(map(tuple, names))) == len(set(map(tuple, files))):
        table["data.files"] = names
    return {
        key: values
        for key, values in table.items()
        if not key.startswith(IGNORED) and _disagree(values)
    }


def distinguishing_settings(rows: Sequence[RunRow], shown: Sequence[str] = ()) -> list[str]:
    """For each run, its settings that are not the commonest among `rows`, as text.

    Keys in `shown` are left out, because the reader sees them elsewhere.
    """
    parts: list[list[str]] = [[] for _ in rows]
    for key, values in differing_settings(rows).items():
        if key in shown:
            continue
        written = list(map(repr, values))
        usual = Counter(text for text in written if text != repr(...)).most_common(1)[0][0]
        for own, value, text in zip(parts, values, written, strict=True):
            # The list has each run's dates, so the lack of a limit on them goes without saying.
            if text != usual and value is not ... and (value is not None or key not in DATES):
                own.append(f"{short_key(key)}={setting_text(value)}")
    for own, row in zip(parts, rows, strict=True):
        if test := row.summary.get("holdout"):  # Its dates follow from those of the run tested.
            own[:] = [part for part in own if not part.startswith(("holdout=", "trading.start="))]
            own.append(f"hold-out test of run {test['of']}")
    return [" ".join(own) for own in parts]


def _disagree(values: list[Any]) -> bool:
    present = [value for value in values if value is not ...]
    return bool(present) and present.count(present[0]) < len(present)
