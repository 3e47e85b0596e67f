"""The time, from one place, so that tests can set it."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def stamp() -> str:
    """The time as it is stored."""
    return now().isoformat(timespec="seconds")
