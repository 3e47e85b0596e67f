"""The report of a paper account."""

from trader.accounts.statement import Statement
from trader.analysis.wording import period_name
from trader.mirror.books import broker_books
from trader.reporting import figures
from trader.reporting.document import Block, Document, Section, Tile
from trader.reporting.single_run import run_sections, run_tiles
from trader.text.numbers import number, plural

# Any other condition reads as "The account is paused."
CONDITIONS = {
    "failed": "could not be stepped",
    "held": "is on hold",
    "ended": "has ended",
    "ruined": "was ruined",
}
CHANGED_TERMS = (
    "The account's settings or status changed along the way, so it is not replayed at other fills"
    " or costs."
)


def account_document(statement: Statement) -> Document:
    page, health = statement.page(), statement.health
    replayable = len(statement.account.terms) == 1
    # Only the account's own tables have titles. The others belong to the performance section.
    blocks = [Block(table.title, "", table, half=True) for table in page.tables if table.title]
    if len(statement.pnl) > 1:
        blocks.append(_on_time(statement))
    # What is wrong with the account stands out above the figures, under a short heading.
    verdict, warnings = page.verdict, []
    if health.sentence:
        heading = f"The account {CONDITIONS.get(health.condition, 'is ' + health.condition)}."
        verdict = f"{heading} {verdict.removeprefix(health.sentence).lstrip()}"
        warnings = [health.sentence]
    return Document(
        page.title,
        verdict,
        _tiles(statement),
        page.notes if replayable else [*page.notes, CHANGED_TERMS],
        [
            Section("Account", blocks),
            *_broker(statement),
            *run_sections(statement, replayable=replayable),
        ],
        warnings=warnings,
        expires=health.expires.isoformat() if health.expires and not health.stale else None,
    )


def _broker(statement: Statement) -> list[Section]:
    """The broker's positions and fills beside the account's, if it is linked to one."""
    books = broker_books(statement.database, statement.health.name)
    if books is None:
        return []
    page = books.page()
    blocks = [Block(table.title, "", table) for table in page.tables]
    return [
        Section("Broker", blocks, list(filter(None, [f"{page.title}.", page.verdict, *page.notes])))
    ]


def _tiles(statement: Statement) -> list[Tile]:
    health, summary = statement.health, statement.summary
    total, _, sharpe, drawdown, hit_rate, _ = run_tiles(statement)
    periods = plural(summary["days"], period_name(summary["periods_per_year"]))
    return [
        Tile("Equity", number(health.equity, ",.0f"), f"P&L {number(health.pnl, ',.2f')}"),
        *(total, sharpe, drawdown, hit_rate),
        Tile("Signals on time", f"{statement.on_time['days']:,}", f"of {periods}"),
    ]


def _on_time(statement: Statement) -> Block:
    late = statement.signals.groupby("date")["late"].any()
    traces = [
        figures.area(flags.cumsum(), name, colour, digits=6, line={"shape": "hv"})
        for name, flags, colour in (("On time", ~late, figures.BLUE), ("Late", late, figures.RED))
    ]
    return Block(
        "Signals made on time",
        "A running count of days. A late signal was made after the time of its fill, as when an"
        " account catches up, so it is no evidence of live skill.",
        figures.timeline(traces, "d", figures.SHORT + 40, yaxis={"rangemode": "tozero"}),
        half=True,
    )
