"""The home page: the accounts, and then the runs."""

from functools import lru_cache
from pathlib import Path

import pandas as pd
from markupsafe import Markup

from storage.database import Database
from trader.accounts.health import healths
from trader.accounts.orders import order_table, position_table
from trader.analysis.wording import FINDINGS
from trader.core import clock
from trader.runlog.listing import run_entries, run_table
from trader.web.pages import last_change, render

KINDS = {
    "backtest": "backtest",
    "sweep": "sweep",
    "comparison": "comparison",
    "paper": "paper account",
    "cell": "run in a sweep",
}
# These have an equity curve of their own, so they can be compared.
COMPARABLE = ("backtest", "cell", "paper")


def runs(db: Path, *, cells: bool) -> pd.DataFrame:
    """The list of runs, for its CSV file."""
    with _opened(db) as database:
        return run_table(database, cells=cells)


def page(db: Path, *, cells: bool) -> str:
    """Accounts that need attention come first. `cells` lists the runs inside sweeps too."""
    with _opened(db) as database:
        accounts = sorted(healths(database), key=lambda health: not health.needs_attention)
    return render(
        "home.html",
        database=db.name,
        updated=f"{clock.now():%H:%M:%S} UTC",
        accounts=accounts,
        position_table=position_table,
        order_table=order_table,
        runs=_run_list(db, cells, last_change(db)),
    )


@lru_cache(maxsize=2)
def _run_list(db: Path, cells: bool, _changed: object) -> Markup:
    """The table of runs, newest first, or nothing. It is made again only after a write."""
    with _opened(db) as database:
        stored = run_entries(database, cells)[::-1]
    if not stored:
        return Markup()
    names = {"kinds": KINDS, "findings": FINDINGS, "comparable": COMPARABLE}
    return Markup(render("runs.html", runs=stored, cells=cells, **names))


def _opened(db: Path) -> Database:
    """A database that does not exist yet is shown as an empty one, and is not created."""
    return Database(db, read_only=True) if db.exists() else Database(None)
