"""The report of a paper account."""

from trader.accounts.statement import Statement
from trader.reporting import figures
from trader.reporting.document import Block, Document, Section, Tile
from trader.reporting.single_run import run_sections, run_tiles
from trader.text.numbers import number, plural

CHANGED_TERMS = (
    "The account's terms or status changed along the way, so it is not replayed at other fills or"
    " costs. Figures that depend on the terms, such as the hit rate, use the latest."
)


def account_document(statement: Statement) -> Document:
    page = statement.page()
    replayable = len(statement.account.terms) == 1
    # Only the account's own tables have titles. The others belong to the performance section.
    blocks = [Block(table.title, "", table, half=True) for table in page.tables if table.title]
    if len(statement.pnl) > 1:
        blocks.append(_on_time(statement))
    problem = statement.account.state.problem
    return Document(
        page.title,
        page.verdict,
        _tiles(statement),
        page.notes + [CHANGED_TERMS] * (not replayable),
        [Section("Account", blocks), *run_sections(statement, replayable=replayable)],
        warnings=[problem] if problem and problem != statement.stale else [],
        expires=_expires(statement),
    )


def _tiles(statement: Statement) -> list[Tile]:
    book, on_time = statement.account.book, statement.on_time
    days = plural(statement.summary["days"], "day")
    return [
        Tile("Equity", number(book.equity, ",.0f"), f"on {book.day}"),
        *run_tiles(statement.summary)[:4],
        Tile("On time", f"{on_time['days']:,}", f"of {days}"),
    ]


def _on_time(statement: Statement) -> Block:
    late = statement.signals.groupby("date")["late"].any()
    traces = [
        figures.area(flags.cumsum(), name, colour, digits=6, line={"shape": "hv"})
        for name, flags, colour in (("On time", ~late, figures.BLUE), ("Late", late, figures.RED))
    ]
    return Block(
        "On-time record",
        "Days so far. A late signal was made after its fill, so it is no evidence of live skill.",
        figures.timeline(traces, "d", figures.SHORT + 40, yaxis={"rangemode": "tozero"}),
        half=True,
    )


def _expires(statement: Statement) -> str | None:
    """A page outlives a service that has died, so the browser must tell when it is stale."""
    if statement.account.finished or statement.stale:
        return None
    deadline = statement.timetable.deadline(statement.account.last_day)
    return deadline.isoformat() if deadline else None
