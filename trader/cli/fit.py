"""`trader fit`."""

from typing import Annotated

from typer import Option

from trader.cli.options import DEFAULT_DB, AsJson, Config, DatabasePath, Jobs, Overrides


def fit(
    config: Config = None,
    steps: Annotated[int, Option(min=1, max=250, help="Periods to forecast.")] = 10,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
) -> None:
    """Fit the latest window: model, diagnostics, forecasts."""
    from trader.cli.output import print_result
    from trader.config.reader import read_config
    from trader.research.fit import fit

    print_result(fit(read_config(config, overrides), steps=steps, db=db, jobs=jobs), as_json)
