"""Summaries worked out from daily rows: an account's, and those of runs from release 0.1.0."""

from datetime import date
from functools import lru_cache

from storage import panels, runs
from storage.database import Transaction
from storage.runs import RunRow
from trader.analysis import verdict
from trader.analysis.portfolio import Portfolio
from trader.analysis.summary import summarize
from trader.analysis.verdict import Summary
from trader.config.stored import stored_settings
from trader.data.panel import Panel
from trader.results.terms import dated_terms

# By key and time of creation, so that a dashboard works each old run out once.
_recomputed: dict[tuple[str | None, str], Summary] = {}


class Completer:
    """Adds to summaries what the verdict needs and they lack. It reads each panel once."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._panel = lru_cache(maxsize=2)(self._read_panel)

    def completed(self, row: RunRow) -> RunRow:
        summary = row.summary
        if verdict.is_complete(row):
            return row
        if row.kind == "paper":
            summary = {"notes": []} | summary | summarize(self._portfolio(row))
        elif row.kind in verdict.GRIDS:
            cells = runs.read_cell_runs(self._transaction, row.id)
            summary = verdict.contenders([self.completed(cell) for cell in cells]) | summary
        else:
            if (identity := (row.key, row.created_at)) not in _recomputed:
                _recomputed[identity] = summarize(self._portfolio(row))
            summary = _with_evidence(summary, _recomputed[identity])
        return row._replace(summary=summary)

    def _portfolio(self, row: RunRow) -> Portfolio:
        terms = dated_terms(self._transaction, row)
        settings = terms[-1][1] if terms else stored_settings(row.settings)
        history = runs.read_history(self._transaction, row.id)
        # An account is judged at every reading, and most of its prices predate it.
        since = date.fromisoformat(row.summary["first_day"]) if terms else date.min
        return Portfolio(settings, self._panel(row.panel_id, since), history, terms)

    def _read_panel(self, panel_id: int, since: date) -> Panel:
        return Panel.restored(panels.read_panel(self._transaction, panel_id, since))


def _with_evidence(stored: Summary, recomputed: Summary) -> Summary:
    """Every stored figure stays as it was. Two counted symbol-days, so `recounted` has the days."""
    recounted = {
        "days_flat": recomputed["metrics"]["days_flat"],
        "zero_forecasts": recomputed["zero_forecasts"],
    }
    return (
        recomputed
        | stored
        | {
            "metrics": recomputed["metrics"] | stored["metrics"],
            "at_2bp": stored["at_2bp"] or recomputed["at_2bp"],
            "recounted": recounted,
        }
    )
