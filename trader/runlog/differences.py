"""Which settings tell stored runs apart."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from storage.runs import RunRow
from trader.config.settings import Settings
from trader.config.stored import EARLIER_VALUES

# These say how a run is operated, and change none of its figures.
IGNORED = ("paper.", "data.offline")
# Their first day is not chosen: it is the first on which all of a grid's runs can start.
SHARED_START = ("cell", "sweep", "comparison")
DATES = ("data.start", "data.end", "trading.start")


def differing_settings(rows: Sequence[RunRow]) -> dict[str, list[Any]]:
    """For each dotted key on which the runs disagree, each run's value.

    The value is `...` where a run has no such key, as a VAR has no `model.criterion`. Runs that
    agree on every setting and still used other prices differ under the key `prices`.
    """
    table: dict[str, list[Any]] = defaultdict(lambda: [...] * len(rows))
    panels: dict[str, set[int]] = defaultdict(set)
    defaults = Settings().model_dump(mode="json")
    for position, row in enumerate(rows):
        panels[repr(row.settings)].add(row.panel_id)
        for section, values in row.settings.items():
            if isinstance(values, dict):
                # A run stored before a key existed behaves as it would with the earlier value.
                earlier = EARLIER_VALUES.get(values.get("kind", section), {})
                for key, value in (defaults[section] | earlier | values).items():
                    table[f"{section}.{key}"][position] = value
        for key, varied in row.summary.get("axes", {}).items():
            table[key][position] = varied
        if row.kind in SHARED_START:
            table["trading.start"][position] = ...
    alike = [len(panels[repr(row.settings)]) > 1 for row in rows]
    if any(alike):
        table["prices"] = [
            f"set {row.panel_id}" if each else ... for row, each in zip(rows, alike, strict=True)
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
                own.append(f"{_short_key(key)}={setting_text(value)}")
    return [" ".join(own) for own in parts]


def setting_text(value: Any) -> str:
    """A setting's value, much as `--set` takes it. A path is cut to its last two parts."""
    if value is ... or value is None:
        return "-" if value is ... else "unset"
    if isinstance(value, list):
        return f"[{','.join(setting_text(item) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{name}={setting_text(item)}" for name, item in value.items() if item is not None)
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, str):
        return "/".join(PurePath(value).parts[-2:]) if PurePath(value).is_absolute() else value
    return json.dumps(value).removesuffix(".0")


def _disagree(values: list[Any]) -> bool:
    present = [value for value in values if value is not ...]
    return bool(present) and present.count(present[0]) < len(present)


def _short_key(key: str) -> str:
    """`start` alone would not say which of the two it is."""
    return key if key.endswith(".start") else key.rpartition(".")[2]
