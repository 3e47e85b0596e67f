"""`trader holdout`."""

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Jobs, RunName


def holdout(
    run: RunName, jobs: Jobs = None, as_json: AsJson = False, db: DatabasePath = DEFAULT_DB
) -> None:
    """Test a run on the days that trading.holdout reserved, and record the look."""
    from trader.cli.output import print_result
    from trader.research.holdout import holdout

    print_result(holdout(run, db=db, jobs=jobs), as_json)
