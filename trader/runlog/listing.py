"""The log of runs: one row per run, to search, filter and sort."""

from collections.abc import Iterable
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.runs import RunRow, list_runs
from trader.config.overrides import parse_value
from trader.config.settings import Settings, model_label
from trader.config.validation import dotted_keys, nearest
from trader.core.errors import InputError
from trader.results.judging import judged
from trader.runlog.differences import distinguishing_settings, settings_table
from trader.text.settings import setting_text

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "run": int,
    "kind": str,
    "name": str,
    "model": str,
    "targets": str,
    "fill": str,
    "first_day": str,
    "last_day": str,
    "total_return": float,
    "sharpe": float,
    "created_at": str,
    "finding": str,
    "differs": str,
    "note": str,
}


def runs(
    *,
    db: DatabaseSource = DEFAULT_DB,
    cells: bool = False,
    where: str | Iterable[str] = (),
    sort: str | None = None,
) -> "pd.DataFrame":
    """A table with one row per stored run or account, oldest first.

    Its column `differs` gives the settings in which a run is unlike most of those listed. `cells`
    adds the backtests within sweeps. Each of `where` is a word to search for, or `key=value` for a
    column or a setting. `sort` is a column, with a leading minus for descending order.

        trader.runs(where=["SPY", "model.lags=2"], sort="-sharpe")
    """
    with open_if_exists(db) as database:
        return run_table(database, cells, [where] if isinstance(where, str) else where, sort)


def open_if_exists(db: DatabaseSource) -> Database:
    """Listing the runs of a database that does not exist gives none, and creates no file."""
    return Database(db if db and Path(db).exists() else None)


def run_table(
    database: Database, cells: bool = False, filters: Iterable[str] = (), sort: str | None = None
) -> "pd.DataFrame":
    """`runs`, from a database that is already open."""
    import pandas as pd

    entries = run_entries(database, cells, filters, sort)
    return pd.DataFrame(entries, columns=list(COLUMNS)).astype(COLUMNS)


def run_entries(
    database: Database, cells: bool = False, filters: Iterable[str] = (), sort: str | None = None
) -> list[dict[str, Any]]:
    """The rows of `run_table`, as plain data. Those that lack the value to sort by come last."""
    with database.read() as transaction:
        rows = judged(transaction, list_runs(transaction, cells=cells))
    for condition in filters:
        rows = _matching(rows, condition)
    differs = distinguishing_settings(rows, shown=("model.kind", "trading.targets"))
    entries = [_entry(row, text) for row, text in zip(rows, differs, strict=True)]
    if not sort:
        return entries
    column = sort.removeprefix("-")
    if column not in COLUMNS:
        raise InputError(f"Runs cannot be sorted by {column}. {nearest(column, COLUMNS)}")
    valued = (entry for entry in entries if entry[column] is not None)
    lacking = [entry for entry in entries if entry[column] is None]
    return sorted(valued, key=itemgetter(column), reverse=column != sort) + lacking


def _entry(row: RunRow, differs: str = "") -> dict[str, Any]:
    trading, metrics = row.settings["trading"], row.summary.get("metrics", {})
    return {
        "run": row.id,
        "kind": row.kind,
        "name": row.label or row.name,
        "model": model_label(row.settings["model"]) if row.kind != "comparison" else "",
        "targets": " ".join(trading["targets"]),
        "fill": trading["fill"],
        "first_day": row.summary["first_day"],
        "last_day": row.summary["last_day"],
        "total_return": metrics.get("total_return"),
        # A few days give huge ratios that mean nothing, and these have no interval.
        "sharpe": None if metrics.get("sharpe_low") is None else metrics["sharpe"],
        "created_at": row.created_at,
        "finding": row.summary["finding"],
        "differs": differs,
        "note": row.note,
    }


def _matching(rows: list[RunRow], condition: str) -> list[RunRow]:
    key, _, wanted = (part.strip() for part in condition.partition("="))
    if key in COLUMNS and key != "differs" and wanted:
        return [row for row in rows if _equals(_entry(row)[key], wanted)]
    section, _, name = key.partition(".")
    if wanted and section in Settings.model_fields and name:
        table = settings_table(rows)
        if rows and key not in (known := {*table, *dotted_keys(Settings)}):
            raise InputError(f"No run has the setting {key}. {nearest(key, sorted(known))}")
        return [row for row, value in zip(rows, table[key], strict=True) if _equals(value, wanted)]
    # The rest is searched for. It may hold "=", as Yahoo's symbols and the column `differs` do.
    differs = distinguishing_settings(rows)
    return [
        row
        for row, text in zip(rows, differs, strict=True)
        if condition.casefold() in _searchable(_entry(row, text))
    ]


def _equals(value: object, wanted: str) -> bool:
    items = [value, *value] if isinstance(value, list) else [value]
    return any(item == parse_value(wanted) or setting_text(item) == wanted for item in items)


def _searchable(entry: dict[str, Any]) -> str:
    return " ".join(value for value in entry.values() if isinstance(value, str)).casefold()
