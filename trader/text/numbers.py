"""Numbers as people read them. An undefined one is a dash."""

import math

MISSING = "-"
MOST_DECIMALS = 3
# A fraction below this is what arithmetic leaves of zero.
ROUNDING = 1e-12


def number(value: float | None, spec: str = ".2f") -> str:
    return MISSING if value is None or math.isnan(value) else format(value, f"z{spec}")


def percent(value: float | None, decimals: int = 1, sign: str = "") -> str:
    """A small value gets more decimals, so that a loss never reads as 0.0%."""
    if value is None or math.isnan(value):
        return MISSING
    if abs(value) < ROUNDING:
        return format(0, f".{decimals}%")
    while decimals < MOST_DECIMALS and round(100 * value, decimals) == 0:
        decimals += 1
    return format(value, f"{sign},.{decimals}%")


def signed_percent(value: float | None) -> str:
    return percent(value, sign="+")


def money(value: float | None) -> str:
    return number(value, ",.2f")


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else number(value, ".3f")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], most: int = 3) -> str:
    more = len(items) - most
    return ", ".join(items[:most]) + (f" and {more} more" if more > 0 else "")


def shares(count: float) -> str:
    """With as many decimals as it has, up to four."""
    return number(count, ",.4f").rstrip("0").rstrip(".")
