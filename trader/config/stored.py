"""Reads stored settings, so that a run or an account keeps the behaviour that it had.

Stored settings name every key that their version knew. A key that they lack was added later, and
takes its default, unless the default changes results: such a key must be listed here, with the
value that gives the behaviour from before it existed.
"""

from collections.abc import Mapping
from typing import Any

from trader.config.settings import Settings

# By table, such as "trading", and for the [model] table by kind.
EARLIER_VALUES: dict[str, dict[str, Any]] = {
    "subset-var": {"search_charge": 0, "weighting": "none", "average": False},
}


def stored_settings(stored: Mapping[str, Any]) -> Settings:
    """The settings of a stored run, or of a paper account's terms."""
    tables = {
        name: EARLIER_VALUES[name] | stored.get(name, {})
        for name in Settings.model_fields
        if name in EARLIER_VALUES
    }
    return Settings.model_validate({**stored, **tables, "model": _model(stored["model"])})


def _model(stored: Mapping[str, Any]) -> dict[str, Any]:
    if "members" in stored:
        return {**stored, "members": [_model(member) for member in stored["members"]]}
    return EARLIER_VALUES.get(stored["kind"], {}) | dict(stored)
