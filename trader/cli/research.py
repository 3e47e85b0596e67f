"""The commands that fit models to a config's data."""

import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trader.cli.options import DEFAULT_DB, AsJson, Config, DatabasePath, Jobs, OpenReport, Overrides
from trader.core.errors import InputError

if TYPE_CHECKING:
    from trader.results.run import RunResult
    from trader.runlog.side_by_side import SideBySide

log = logging.getLogger("trader")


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
    _finish(result, [str(result.run)], as_json, db, open_report)


def sweep(
    config: Config = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="SECTION.KEY=A,B", help="A setting and its values: model.lags=1,2. Repeatable."
        ),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit on this Dask scheduler's workers.")
    ] = None,
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Backtest every combination of some settings.

    It then tests whether the best of them is better than luck. For example:
    trader sweep --vary schedule.window=60,250
    """
    from trader.config.overrides import parse_values, split_assignment
    from trader.config.reader import read_config
    from trader.research.sweep import sweep

    axes: dict[str, list[object]] = {}
    for key, values in map(split_assignment, vary or []):
        axes.setdefault(key, []).extend(parse_values(values))
    result = sweep(read_config(config, overrides), vary=axes, db=db, jobs=jobs, cluster=cluster)
    _finish(result, [str(result.run)], as_json, db, open_report)


def compare(
    subjects: Annotated[
        list[str] | None,
        Argument(
            metavar="[CONFIG | RUN RUN...]",
            help="A TOML config whose models to compare, or two or more stored runs.",
        ),
    ] = None,
    models: Annotated[
        str, Option(help="Models, separated by commas: var,{kind=arma,order=[1,0]}.")
    ] = "subset-var,var,arma",
    horizons: Annotated[str, Option(help="Periods ahead at which errors are measured.")] = "1,5,20",
    overrides: Overrides = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Compare models on the same dates, or stored runs."""
    if subjects and len(subjects) > 1:
        if overrides:
            raise InputError("--set changes a config. Stored runs are compared as they are.")
        _compare_runs(subjects, as_json, db, open_report)
        return
    config = Path(subjects[0]) if subjects else None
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
    _finish(result, [str(result.run)], as_json, db, open_report)


def _compare_runs(names: list[str], as_json: bool, db: Path, open_report: bool) -> None:
    from trader.runlog.side_by_side import compare_runs

    _finish(compare_runs(*names, db=db), names, as_json, db, open_report)


def _finish(
    result: "RunResult | SideBySide", names: list[str], as_json: bool, db: Path, open_report: bool
) -> None:
    from trader.cli.output import print_result, print_text
    from trader.cli.runs import write_report

    print_result(result, as_json)
    if open_report:
        log.info("Wrote %s", write_report(result, None, open_report=True))
    elif not as_json:
        where = [] if db == DEFAULT_DB else ["--db", str(db)]
        print_text(f"Charts: trader report {shlex.join([*names, *where])} --open")
