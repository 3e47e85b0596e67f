"""`trader holdout`."""

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Jobs, RunName


def holdout(
    run: RunName, jobs: Jobs = None, as_json: AsJson = False, db: DatabasePath = DEFAULT_DB
) -> None:
    """Test a run on its reserved hold-out days.

    Those are the days from trading.holdout on. Each test is recorded, and counts as a trial.
    """
    from trader.cli.output import print_result
    from trader.research.holdout import holdout

    print_result(holdout(run, db=db, jobs=jobs), as_json)
