"""The HTML templates' environment, which notebooks and reports share."""

import functools
import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rich.style import Style

from trader.text.terminal import Styled


@functools.cache
def templates(*packages: str) -> Environment:
    """The templates of `packages` and of this one. Every value is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "trader.text")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda view: type(view).__name__,
        "css": _css,
        "commands": commands,
    }
    return environment


def commands(text: str) -> Markup:
    """Escape `text`, and set the commands that it quotes as code."""
    return Markup(re.sub(r"`(trader [\w -]+)`", r"<code>\1</code>", str(escape(text))))


def _css(cell: str) -> str:
    return Style.parse(cell.style).get_html_style() if isinstance(cell, Styled) else ""
