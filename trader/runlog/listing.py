"""The log of runs: one row a run, to search, filter and sort."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from storage.database import DEFAULT_DB, Database, DatabaseSource
from storage.runs import RunRow, list_runs
from trader.config.overrides import parse_value
from trader.config.registry import model_label
from trader.config.settings import Settings
from trader.config.validation import dotted_keys, nearest
from trader.core.errors import InputError
from trader.results.judging import judged
from trader.runlog.differences import distinguishing_settings, setting_text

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
) -> pd.DataFrame:
    """One row a stored run or account, oldest first. `cells` adds the backtests within sweeps.

    `differs` gives the settings in which a run is unlike most of those listed. Each of `where` is
    a word to search for, or `key=value` for a column or a setting. `sort` is a column, with a
    leading minus for descending order.

        trader.runs(where=["SPY", "model.lags=2"], sort="-sharpe")
    """
    with Database(db if db and Path(db).exists() else None) as database:
        return run_table(database, cells, [where] if isinstance(where, str) else where, sort)


def run_table(
    database: Database, cells: bool = False, filters: Iterable[str] = (), sort: str | None = None
) -> pd.DataFrame:
    """`runs`, from a database that is already open."""
    with database.read() as transaction:
        rows = judged(transaction, list_runs(transaction, cells=cells))
    for condition in filters:
        rows = _matching(rows, condition)
    differs = distinguishing_settings(rows, shown=("model.kind", "trading.targets"))
    entries = [_entry(row) | {"differs": text} for row, text in zip(rows, differs, strict=True)]
    table = pd.DataFrame(entries, columns=list(COLUMNS)).astype(COLUMNS)
    if not sort:
        return table
    column = sort.removeprefix("-")
    if column not in COLUMNS:
        raise InputError(f"Runs cannot be sorted by {column}. {nearest(column, COLUMNS)}")
    return table.sort_values(column, ascending=column == sort, kind="stable", ignore_index=True)


def _entry(row: RunRow) -> dict[str, object]:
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
        "sharpe": metrics.get("sharpe"),
        "created_at": row.created_at,
        "finding": row.summary["finding"],
        "note": row.note,
    }


def _matching(rows: list[RunRow], condition: str) -> list[RunRow]:
    key, _, wanted = (part.strip() for part in condition.partition("="))
    if key in COLUMNS and key != "differs" and wanted:
        return [row for row in rows if _equals(_entry(row)[key], wanted)]
    section, _, name = key.partition(".")
    if wanted and section in Settings.model_fields and name:
        known = {f"{section}.{each}" for row in rows for each in row.settings.get(section, ())}
        known.update(dotted_keys(Settings))
        if key not in known:
            raise InputError(f"No run has the setting {key}. {nearest(key, sorted(known))}")
        return [row for row in rows if _equals(row.settings[section].get(name), wanted)]
    # The rest is searched for. It may hold "=", as Yahoo's symbols and the column `differs` do.
    differs = distinguishing_settings(rows)
    return [
        row
        for row, text in zip(rows, differs, strict=True)
        if condition.casefold() in f"{_searchable(row)} {text}".casefold()
    ]


def _equals(value: object, wanted: str) -> bool:
    items = [value, *value] if isinstance(value, list) else [value]
    return any(item == parse_value(wanted) or setting_text(item) == wanted for item in items)


def _searchable(row: RunRow) -> str:
    return " ".join(value for value in _entry(row).values() if isinstance(value, str))
