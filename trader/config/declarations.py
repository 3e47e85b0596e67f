"""What a user can declare about a bar that the data screen refuses."""

from typing import Annotated

from pydantic import BeforeValidator

from trader.config.fields import as_day

REAL, BAD, BAD_DIVIDEND = "real", "bad", "bad-dividend"


def split_ratio(declaration: str) -> float | None:
    """Return the new shares for one old share: 2.0 for "2:1". Other text gives None."""
    try:
        new, old = map(float, declaration.split(":"))
    except ValueError:
        return None
    return new / old if all(1e-9 < term < 1e9 for term in (new, old)) else None


def _declaration(value: object) -> str:
    text = str(value)
    if text not in (REAL, BAD, BAD_DIVIDEND) and split_ratio(text) is None:
        raise ValueError(
            f'write "{REAL}", "{BAD}", "{BAD_DIVIDEND}", or a split as new:old shares, like "2:1"'
        )
    return text


def _iso_date(value: object) -> str:
    return as_day(value).isoformat()


# By symbol, then by date. The dates stay text, since TOML and JSON have no other kind of key.
Declarations = dict[
    str,
    dict[Annotated[str, BeforeValidator(_iso_date)], Annotated[str, BeforeValidator(_declaration)]],
]
