"""A paper account's statement, in words and tables."""

from typing import TYPE_CHECKING, Any

from trader.accounts.orders import order_table, position_table
from trader.analysis import wording
from trader.text.numbers import listed, money, percent, plural, signed_percent
from trader.text.terminal import Page, Table

if TYPE_CHECKING:
    from trader.accounts.statement import Statement

EVENTS_SHOWN = 8


def statement_page(statement: "Statement") -> Page:
    settings, summary, health = statement.settings, statement.summary, statement.health
    tables = [position_table(statement.positions)]
    if len(statement.orders) and health.due:
        tables.append(order_table(statement.orders))
    tables.append(_account_table(statement))
    if len(statement.events):
        latest = statement.events[["date", "kind", "detail"]][-EVENTS_SHOWN:].astype(str)
        tables.append(Table(["", "", ""], latest.to_numpy().tolist(), "Latest events", 3))
    if summary["metrics"]["sharpe_low"] is not None:
        tables += [wording.performance_table(summary), wording.trading_table(summary)]
    verdict = wording.verdict(settings, summary)
    if summary["days"] == 1:
        verdict = "The account has just opened."
    elif late_days := statement.on_time["late_days"]:
        verdict += f" {percent(late_days / summary['days'], 0)} of its signals were made late."
    notes = list(wording.caveats(settings, summary))
    if statement.moved_defaults and not statement.account.finished:
        notes.insert(
            0,
            "Defaults have moved: the account keeps stored values that its config does not name."
            f" `trader paper apply` would adopt {'; '.join(statement.moved_defaults)}.",
        )
    state = health.condition if health.condition in ("held", "ended") else health.status
    # An account that is overdue because its steps fail is both.
    problems = [health.sentence, health.stale if health.condition == "failed" else None]
    return Page(
        f"Account {health.name} ({state}): {wording.headline(settings, summary)}",
        " ".join(filter(None, (*problems, verdict))),
        tables,
        notes,
    )


def _account_table(statement: "Statement") -> Table:
    health, on_time = statement.health, statement.on_time
    timely = f"{on_time['days']:,} of {plural(statement.summary['days'], 'day')}"
    if on_time["calls"]:
        timely += f"; these returned {signed_percent(on_time['total_return'])},"
        timely += f" with a hit rate of {percent(on_time['hit_rate'])}"
    rows = [
        ["Equity", f"{money(health.equity)}, of which cash {money(health.account.book.cash)}"],
        ["P&L", f"{money(health.pnl)} in all, {money(health.last_pnl)} on {health.last_day}"],
        ["Against the backtest", _rank(statement.expectation)],
        ["Signals made on time", timely],
        ["Model", _model(statement.model)],
        ["Last run", health.account.state.stepped_at or "-"],
    ]
    if health.orders.empty:
        rows.insert(0, ["Orders", "none"])
    if health.due:
        rows.append(
            ["Next run due", f"{health.due.isoformat()} ({health.timetable.exchange} calendar)"]
        )
    return Table(["", ""], rows, "Account", 2)


def _rank(rank: dict[str, Any]) -> str:
    if "rank" not in rank:
        return f"not ranked: {rank['reason']}"
    return (
        f"better than {percent(rank['rank'], 0)} of {plural(rank['periods'], 'earlier period')} of"
        f" the same length; nine in ten of those returned between {signed_percent(rank['low'])}"
        f" and {signed_percent(rank['high'])}"
    )


def _model(model: dict[str, Any]) -> str:
    largest = sorted(model["terms"], key=lambda term: -abs(term["coefficient"]))
    terms = [f"{term['equation']}: {term['coefficient']:.3g} {term['term']}" for term in largest]
    detail = f"failed: {model['error']}" if model["error"] else listed(terms)
    return f"{model['kind']} of {model['date']}; {detail or 'no terms for the targets'}"
