"""Month names in many languages."""

from collections.abc import Sequence
from functools import cache

from trader.data.files.headings import folded

_ENGLISH = "january february march april may june july august september october november december"
_LANGUAGES = "de de_AT fr es pt it nl sv da no fi pl cs sk hu ro tr ru uk el id ms"


def month_numbers(phrases: Sequence[str]) -> list[int]:
    """Return the month named in each phrase, such as "mon jan"; 0 where none is, or it is unclear.

    A file has one language: one that knows the most of its phrases.
    """
    english = [_month(phrase, "en") for phrase in phrases]
    if all(english):
        return english
    readings = [english, *([_month(p, code) for p in phrases] for code in _LANGUAGES.split())]
    fewest = min(reading.count(0) for reading in readings)
    best = [reading for reading in readings if reading.count(0) == fewest]
    return [months[0] if len(set(months)) == 1 else 0 for months in zip(*best, strict=True)]


def _month(phrase: str, language: str) -> int:
    # From the end, since a weekday comes first and may look like a month: Spanish "mar".
    names = _names(language)
    return next((names[word] for word in reversed(folded(phrase).split()) if word in names), 0)


@cache
def _names(language: str) -> dict[str, int]:
    """Return each name, and each start of one that no other month shares."""
    if language == "en":
        names = list(enumerate(_ENGLISH.split(), 1))
    else:
        from babel.dates import get_month_names

        names = [
            (month, word)
            for width in ("wide", "abbreviated")
            for context in ("format", "stand-alone")
            for month, name in get_month_names(width, context, language).items()
            for word in folded(name).split()
        ]
        if language == "de":
            names.append((3, "mrz"))  # as Excel writes it
    months: dict[str, set[int]] = {}
    for month, name in names:
        for length in range(3, len(name) + 1):
            months.setdefault(name[:length], set()).add(month)
    return {start: found.pop() for start, found in months.items() if len(found) == 1}
