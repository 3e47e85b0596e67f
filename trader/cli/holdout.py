"""`trader holdout`."""

from trader.cli.options import DEFAULT_DB, AsJson, DatabasePath, Jobs, OpenReport, RunName
from trader.cli.runs import print_run


def holdout(
    run: RunName,
    jobs: Jobs = None,
    as_json: AsJson = False,
    db: DatabasePath = DEFAULT_DB,
    open_report: OpenReport = False,
) -> None:
    """Test a run on its reserved hold-out days.

    Those are the days from trading.holdout on, which the run never saw. Test only your final
    choice: each further test raises the evidence that an edge needs.
    """
    from trader.research.holdout import holdout

    result = holdout(run, db=db, jobs=jobs)
    print_run(result, [str(result.run)], as_json, db, open_report)
