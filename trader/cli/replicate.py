"""`trader replicate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from trader.cli.options import AsJson, Jobs

Prices = Annotated[
    Path | None,
    Option(
        "--prices",
        metavar="FILE",
        help="Closes of DJ20, MID, NDX, RUT, SPX and XAU from 2001-12-21 to 2002-06-28. "
        "Default: download them from Yahoo.",
    ),
]

INTRODUCTION = (
    "Each column headed paper has the published value of the column before it. A score is the"
    " information complexity (ICOMP) of a model, where lower is better, and a size is its number of"
    " coefficients. The subset model keeps some terms, and the full model all of them."
)
ONE_DRAW = " [one random draw: expect similar values, not the same]"


def replicate(prices: Prices = None, jobs: Jobs = None, as_json: AsJson = False) -> None:
    """Reproduce the published study behind the default model.

    It recomputes the tables of Howe and Bozdogan (2010), and prints them beside the published ones.
    """
    from trader.cli.output import print_json, print_table, print_text
    from trader.replication.prices import load_closes
    from trader.replication.run import replicate_paper
    from trader.replication.table import Sizes

    sections = replicate_paper(load_closes(prices), Sizes(), jobs)
    if as_json:
        print_json({name: section.as_json() for name, section in sections.items()})
        return
    print_text(INTRODUCTION)
    print_text()
    for section in sections.values():
        print_text(section.title + (ONE_DRAW if section.one_draw else ""), "bold")
        print_text(section.note)
        forms = section.columns.values()
        rows = [
            [
                "" if cell is None else format(cell, form)
                for cell, form in zip(row, forms, strict=True)
            ]
            for row in section.rows
        ]
        print_table([_heading(name) for name in section.columns], rows)


def _heading(column: str) -> str:
    if column.startswith("paper_"):
        return "paper"
    return column.replace("saturated", "full model").replace("_pct", " %").replace("_", " ")
