"""Reads settings from a TOML file or a dict."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trader.config.fields import DATE_ADVICE, NUMBER_ADVICE
from trader.config.overrides import apply_overrides, with_values
from trader.config.registry import model_keys, resolve_model, with_model
from trader.config.settings import Settings
from trader.config.validation import validated
from trader.core.errors import InputError

MAX_CONFIG_BYTES = 1_000_000
# For a file that is not TOML: the first pattern found in the parser's message or the line decides.
ADVICE = (
    (r"^Cannot (declare|overwrite)", "Each section, and each key in it, may appear only once."),
    ("\xa0", "Replace the non-breaking space, which a web page leaves, with a plain one."),
    (r"= *\d+[-/.]\w+[-/.]\d+", f"{DATE_ADVICE.capitalize()}."),
    (r"= *[-+$]?\d[\d.]*(,\d| \d| ?%)|= *\.\d", f"{NUMBER_ADVICE.capitalize()}."),
    (r"(?i)= *(true|false|yes|no)\b", "Write true or false, in lower case."),
    (r"\\", "Put a path with backslashes in single quotes, as in 'C:\\prices\\SPY.csv'."),
    (r"\n.*=", 'Put text in straight quotes, as in symbols = ["SPY", "QQQ"].'),
    ("", "A config has [section] and key = value lines. Price files go in its data.files."),
)


@dataclass(frozen=True)
class Config:
    """Settings as the user wrote them, so that a sweep can vary them before defaults apply."""

    raw: dict[str, Any]
    folder: Path  # what relative paths start from
    sweep: dict[str, Any] = field(default_factory=dict)

    def settings(self, values: Mapping[str, Any] | None = None) -> Settings:
        """Validate, with any dotted keys replaced. Paths become absolute."""
        settings = validated(Settings, with_values(self.raw, values or {}), also=_model_keys())
        settings = settings.changed("data", files=list(map(self._absolute, settings.data.files)))
        if rate := settings.costs.rate_symbol:  # A yield can be 0, or jump tenfold: it is no price.
            settings = settings.changed("data", transform={rate: "level"} | settings.data.transform)
        if settings.paper.report:
            settings = settings.changed("paper", report=self._absolute(settings.paper.report))
        return settings.model_copy(update={"model": resolve_model(settings.model, self.folder)})

    def _absolute(self, path: str) -> str:
        return os.path.normpath(self.folder / os.path.expanduser(path))  # noqa: PTH111 (never raises)


ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Settings | Config | None


def read_config(
    source: ConfigSource, overrides: Iterable[str] | None = None, model: object = None
) -> Config:
    """`overrides` are texts of the form `section.key=value`. `model` replaces the config's."""
    folder = Path.cwd()
    if isinstance(source, Config):
        raw, folder = {**source.raw, "sweep": source.sweep}, source.folder
    elif isinstance(source, Settings):
        raw = source.model_dump()
    elif source is None or isinstance(source, Mapping):
        raw = dict(source or {})
    elif not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A config is a TOML file's path or a dict, not {type(source).__name__}."
            " Prices go second, or in prices=."
        )
    else:
        path = Path(source).absolute()
        raw, folder = {"name": path.stem, **_read_toml(path)}, path.parent
    raw = apply_overrides(raw, overrides or ())
    if model is not None:
        raw["model"] = with_model(raw.get("model", {}), model)
    sweep = raw.pop("sweep", {})
    if not isinstance(sweep, dict):
        raise InputError('sweep must be a table, such as [sweep] "schedule.window" = [60, 120].')
    return Config(raw, folder, sweep)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large for a config.")
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. `trader init` writes one."
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1][:80] if place else ""
        advice = next(words for sign, words in ADVICE if re.search(sign, f"{error}\n{line}"))
        where = f" The line is {line!a}." if line else ""
        raise InputError(f"{path} is not valid TOML: {error}.{where} {advice}") from None


def _model_keys() -> Iterable[str]:
    """Lazy, since listing them imports every model and only an error needs them."""
    yield from model_keys()
