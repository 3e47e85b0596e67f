"""The dashboard's templates, which extend those of the reports."""

from typing import Any

from trader.reporting.html import environment
from trader.text import numbers


def render(template: str, **values: Any) -> str:
    return environment("trader.web").get_template(template).render(numbers=numbers, **values)
