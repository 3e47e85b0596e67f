"""Settings taken from a stored run."""

from storage.database import DatabaseSource
from trader.config.settings import Settings
from trader.core.errors import InputError
from trader.data.sources import SAMPLE
from trader.results.backtest import Result
from trader.runlog.lookup import load


def inherited_settings(run: str, db: DatabaseSource) -> tuple[Settings, str]:
    """Settings that give a stored run's signals, on past days and on new ones, and a heading."""
    result = load(run, db=db)
    if not isinstance(result, Result):
        raise InputError(
            f"Run {run} is a {result.row.kind}. Pick one of its cells, by the id that"
            f" `trader export {run} cells` gives."
        )
    settings = result.settings
    heading = f"The settings of run {result.run}."
    if settings.data.end:
        heading += f" That run stopped at data.end = {settings.data.end}; an account goes on."
    if not (settings.data.files or settings.data.symbols or result.panel.symbols == list(SAMPLE)):
        raise InputError(
            f"Run {run} took its prices from Python, so a config cannot name them."
            " Save them to a file, and run the backtest with data.files."
        )
    if settings.trading.start:
        heading += " Remove trading.start for an account that begins at its first step."
    anchor = settings.schedule.anchor or result.panel.dates[0].date()
    settings = settings.changed("schedule", anchor=anchor).changed("data", end=None)
    return settings.model_copy(update={"name": f"{settings.name[:80]}-{result.run}"}), heading
