"""The settings of a stored run, to run it again or to open an account with."""

from storage.database import DatabaseSource
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.runlog.lookup import load, single_run


def inherited_settings(run: str, db: DatabaseSource, *, account: bool) -> tuple[Settings, str]:
    """Settings that give a stored run's signals, and a heading that says what they are for.

    They keep the run's dates. Those for an `account` have none: it trades from its first step on.
    """
    result = single_run(load(run, db=db))
    settings = result.settings
    if not result.config_names_prices:
        raise InputError(
            f"Run {run} took its prices from Python, so a config cannot name them. `trader rerun"
            f" {run}` repeats it, and `trader export {run} prices` writes them as a file."
        )
    anchor = settings.schedule.anchor or result.panel.dates[0].date()
    settings = settings.changed("schedule", anchor=anchor)
    settings = settings.model_copy(update={"name": f"{settings.name[:80]}-{result.run}"})
    if not account:
        repeats = "`trader backtest` repeats it"
        if len(result.terms) > 1:
            repeats = "they are its latest, and it began with others"
        elif not (settings.data.end or settings.trading.holdout):
            repeats += f", if the data still ends on {result.summary['last_day']} (see data.end)"
        return settings, (
            f"The settings of run {result.run}, with its dates: {repeats}."
            f" For a paper account, use `trader init --from {result.run} --account`."
        )
    settings = settings.changed("data", end=None).changed("trading", start=None, holdout=None)
    return settings, (
        f"A paper account with the settings of run {result.run}."
        " `trader paper step` opens it on the latest trading day."
    )
