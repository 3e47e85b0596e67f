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
from trader.runlog.listing import run_table
from trader.web.pages import last_change
from trader.web.rendering import render

# These have an equity curve of their own, so they can be compared.
COMPARABLE = ("backtest", "cell", "paper")


def runs(db: Path, *, cells: bool) -> pd.DataFrame:
    with _opened(db) as database:
        return run_table(database, cells=cells)


def page(db: Path, *, cells: bool) -> str:
    """Accounts that need attention come first, and the latest runs."""
    count, table = _run_list(db, cells, last_change(db))
    with _opened(db) as database:
        accounts = sorted(healths(database), key=lambda health: not health.needs_attention)
    return render(
        "home.html",
        database=db.name,
        updated=f"{clock.now():%H:%M:%S} UTC",
        accounts=accounts,
        position_table=position_table,
        order_table=order_table,
        runs=table if count else "",
    )


@lru_cache(maxsize=2)
def _run_list(db: Path, cells: bool, _changed: object) -> tuple[int, Markup]:
    """The count of runs and their table, which is made again only after a write."""
    stored = runs(db, cells=cells)[::-1]
    values = {"cells": cells, "findings": FINDINGS, "comparable": COMPARABLE}
    return len(stored), Markup(render("runs.html", runs=stored.itertuples(), **values))


def _opened(db: Path) -> Database:
    """A database that does not exist yet is shown as an empty one, and is not created."""
    return Database(db, read_only=True) if db.exists() else Database(None)
