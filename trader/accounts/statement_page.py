"""A paper account's statement, in words and tables."""

from datetime import datetime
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
        verdict += (
            f" {percent(late_days / summary['days'], 0)} of its signals were made late, after their"
            " orders would have filled, so those are not a live record."
        )
    notes = list(wording.caveats(settings, summary))
    if statement.moved_defaults and not statement.account.finished:
        notes.insert(
            0,
            "Defaults have changed since the account opened. It keeps its own value of each setting"
            " that the config does not name."
            f" `trader paper apply` would adopt {'; '.join(statement.moved_defaults)}.",
        )
    state = health.condition if health.needs_attention or not health.due else health.status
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
    stepped_at = health.account.state.stepped_at
    rows = [
        ["Equity", f"{money(health.equity)}, of which cash {money(health.account.book.cash)}"],
        ["Profit", f"{money(health.pnl)} in total, {money(health.last_pnl)} on {health.last_day}"],
        ["Against the backtest", _rank(statement.expectation)],
        ["Signals made on time", timely],
        ["Model", _model(statement.model)],
        ["Last step", _moment(datetime.fromisoformat(stepped_at)) if stepped_at else "-"],
    ]
    if health.orders.empty:
        rows.insert(0, ["Orders", "none"])
    if health.due:
        due = f"{_moment(health.due)}, by the calendar of {health.timetable.exchange}"
        rows.append(["Next step due", due])
    return Table(["", ""], rows, "Account", 2)


def _moment(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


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
    terms = [
        f"{term['coefficient']:.3g} for {term['term']} in {term['equation'] or 'the model'}"
        for term in largest
    ]
    fitted = f"{model['kind']}, fitted on {model['date']}."
    if model["error"]:
        return f"{fitted} The fit failed: {model['error']}"
    if not terms:
        return f"{fitted} It has no terms for the targets."
    lag = " A number in brackets is a lag." * any("(" in term["term"] for term in largest)
    return f"{fitted} Largest coefficients: {listed(terms)}.{lag}"
