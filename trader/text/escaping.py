"""Keeps users' text from acting as commands to a terminal."""

import re

# Control characters other than a line break or a tab, and those that reverse the text's direction.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text, with each control character spelled out as Python would write it."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
