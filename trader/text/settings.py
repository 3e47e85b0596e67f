"""Settings as people read them."""

import json
from pathlib import PurePath


def short_key(key: str) -> str:
    """A dotted key without its section. `start` alone would not say which of the two it is."""
    return key if key.endswith(".start") else key.rpartition(".")[2]


def setting_text(value: object) -> str:
    """A setting's value, much as `--set` takes it. A path is cut to its last two parts."""
    if value is ... or value is None:
        return "-" if value is ... else "unset"
    if isinstance(value, list | tuple):
        return f"[{','.join(setting_text(item) for item in value)}]"
    if isinstance(value, dict):
        pairs = (f"{name}={setting_text(item)}" for name, item in value.items() if item is not None)
        return f"{{{','.join(pairs)}}}"
    if isinstance(value, str):
        return "/".join(PurePath(value).parts[-2:]) if PurePath(value).is_absolute() else value
    return json.dumps(value).removesuffix(".0")
