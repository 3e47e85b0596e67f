"""The commands that fit models to a config's data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, AsJson, Config, DatabasePath, Jobs, OpenReport, Overrides
from trader.cli.runs import print_run
from trader.core.errors import InputError


def backtest(
    config: Config = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Run a walk-forward backtest and store it.

    The model is refitted on a schedule, and each forecast uses only the data known on its day.
    """
    from trader.config.reader import read_config
    from trader.research.backtest import backtest

    result = backtest(read_config(config, overrides), db=db, jobs=jobs)
    print_run(result, [str(result.run)], as_json, db, open_report)


def sweep(
    config: Config = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="SECTION.KEY=A,B", help="A setting and its values: model.lags=1,2. Repeatable."
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Fit the models on the Dask cluster with this scheduler."),
    ] = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Backtest every combination of some settings.

    It then tests whether the best of them is better than luck. Without --vary, it tries
    several window lengths and retraining intervals.
    """
    from trader.config.overrides import parse_values, split_assignment
    from trader.config.reader import read_config
    from trader.research.sweep import sweep

    axes: dict[str, list[object]] = {}
    for key, values in map(split_assignment, vary or []):
        axes.setdefault(key, []).extend(parse_values(values))
    result = sweep(read_config(config, overrides), vary=axes, db=db, jobs=jobs, cluster=cluster)
    print_run(result, [str(result.run)], as_json, db, open_report)


def compare(
    subjects: Annotated[
        list[str] | None,
        Argument(
            metavar="CONFIG|RUN",
            help="A TOML config whose models to compare, or two or more stored runs.",
        ),
    ] = None,
    models: Annotated[
        str, Option(metavar="A,B", help="Model kinds, or tables such as {kind=var,lags=1}.")
    ] = "subset-var,var,arma",
    horizons: Annotated[
        str, Option(metavar="A,B", help="How many periods ahead errors are measured.")
    ] = "1,5,20",
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Compare models on the same dates, or stored runs.

    Given a config, it backtests each of --models and ranks their forecasts. Given stored runs, it
    sets their settings and results side by side.
    """
    if subjects and len(subjects) > 1:
        if overrides:
            raise InputError("--set changes a config. Stored runs are compared as they are.")
        from trader.runlog.side_by_side import compare_runs

        print_run(compare_runs(*subjects, db=db), subjects, as_json, db, open_report)
        return
    config = Path(subjects[0]) if subjects else None
    if config and config.name.isdecimal() and not config.exists():
        raise InputError(f"Name a second run to compare run {config} with, or give a config.")
    from trader.config.overrides import parse_values
    from trader.config.reader import read_config
    from trader.research.compare import compare

    result = compare(
        read_config(config, overrides),
        models=parse_values(models),
        horizons=parse_values(horizons),
        db=db,
        jobs=jobs,
    )
    print_run(result, [str(result.run)], as_json, db, open_report)
