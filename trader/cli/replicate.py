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

ONE_DRAW = " [one random draw: expect a likeness, not a match]"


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
    for section in sections.values():
        print_text(section.title + (ONE_DRAW if section.one_draw else ""), "bold")
        print_text(section.note)
        header = ["paper" if name.startswith("paper_") else name for name in section.columns]
        forms = section.columns.values()
        print_table(
            [name.replace("_pct", " %").replace("_", " ") for name in header],
            [
                [
                    "" if cell is None else format(cell, form)
                    for cell, form in zip(row, forms, strict=True)
                ]
                for row in section.rows
            ],
        )
