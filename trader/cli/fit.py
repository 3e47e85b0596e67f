"""`trader fit`."""

from typing import Annotated

from typer import Option

from trader.cli.options import DEFAULT_DB, AsJson, Config, DatabasePath, Jobs, Overrides


def fit(
    config: Config = None,
    steps: Annotated[int | None, Option(help="Also forecast each of this many periods.")] = None,
    details: Annotated[
        bool, Option("--details", help="Add every estimate, and tests of the residuals.")
    ] = False,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Fit the latest data and print a forecast.

    The forecast is of the next return that could be traded, with a band that should hold it
    95% of the time.
    """
    from trader.cli.output import print_result
    from trader.config.reader import read_config
    from trader.research.fit import fit

    result = fit(read_config(config, overrides), steps=steps, details=details, db=db, jobs=jobs)
    print_result(result, as_json)
