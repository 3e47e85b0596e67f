"""`trader leads`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from trader.cli.options import DEFAULT_DB, AsJson, Config, DatabasePath, Jobs, OpenReport, Overrides


def leads(
    config: Config = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a report, with charts, to this file.")
    ] = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Find which series help to predict which others.

    It also says whether each such lead could be traded.
    """
    from trader.cli.output import print_result, print_text
    from trader.cli.runs import write_report
    from trader.config.reader import read_config
    from trader.research.leads import leads

    found = leads(read_config(config, overrides), db=db, jobs=jobs)
    print_result(found, as_json)
    if output or open_report:
        path = write_report(found, output, open_report=open_report)
        logging.getLogger("trader").info("Wrote %s", path)
    elif not as_json:
        print_text("Charts: add --open, or --output leads.html")
