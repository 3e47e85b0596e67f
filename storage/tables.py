"""The schema. A change here needs a migration in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)
from sqlalchemy.types import TypeEngine

# A table rebuild in SQLite keeps only the constraints that have names.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

# An instant is ISO 8601 text with its UTC offset: SQLAlchemy's DateTime would drop the zone.
Instant = Text


def _key(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _required(name: str, kind: type[TypeEngine[Any]]) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _part_of(name: str, parent: str) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{parent}.id", ondelete="CASCADE"), primary_key=True)


# Aligned prices, exactly as runs used them. Runs on the same prices share a panel.
panels = Table(
    "panels",
    metadata,
    _key("id", Integer),
    Column("digest", Text, unique=True),  # none for an account's panel, which grows
    _required("symbols", JSON),
    _required("periods_per_year", Integer),
    Column("packed", LargeBinary),  # its rows as one Arrow (Feather) file, if not in `prices`
)

prices = Table(
    "prices",
    metadata,
    _part_of("panel_id", "panels"),
    _key("date", Date),
    _key("position", Integer),  # in the panel's symbols
    _required("bar_date", Date),
    _required("age", Integer),
    Column("open", Double),
    _required("close", Double),
    _required("distribution", Double),
    Column("change", Double),
    _required("split_factor", Double),
    Column("next_open", Integer, nullable=False, server_default="0"),  # what was known of it
    sqlite_with_rowid=False,
)

# The cache of models, by the hash of all that a fit depends on.
fits = Table(
    "fits",
    metadata,
    _key("key", Text),
    _required("kind", Text),
    _required("version", Integer),
    Column("data", Text),  # JSON
    Column("error", Text),
    _required("seconds", Double),
    _required("libraries", Text),
    CheckConstraint("(data IS NULL) != (error IS NULL)", name="data_or_error"),
)

runs = Table(
    "runs",
    metadata,
    _key("id", Integer),
    _required("kind", Text),
    _required("name", Text),
    _required("created_at", Instant),
    Column("key", Text, index=True),  # equal keys, equal results
    Column("market", Text, index=True),  # the traded symbols; only release 0.1.0 wrote it
    Column("panel_id", Integer, ForeignKey("panels.id"), index=True),
    _required("settings", JSON),
    _required("versions", JSON),
    _required("summary", JSON),
    Column("label", Text, index=True, unique=True),  # the name that the user gave this run
    Column("note", Text),
    CheckConstraint("kind IN ('backtest', 'cell', 'sweep', 'comparison', 'paper')", name="kind"),
    sqlite_autoincrement=True,  # a deleted run's id is never reused
)

# Every distinct run ever tried, and its dates. Deleting a run does not undo having tried it.
trials = Table(
    "trials",
    metadata,
    _key("key", Text),
    _required("first_day", Date),
    _required("last_day", Date),
    _required("look", Boolean),  # at a hold-out
)

# The runs that make up a sweep or a comparison.
cells = Table(
    "cells",
    metadata,
    _part_of("run_id", "runs"),
    _key("position", Integer),
    _required("varied", JSON),
    Column("cell_id", Integer, ForeignKey("runs.id"), index=True),
    Column("error", Text),
    CheckConstraint("(cell_id IS NULL) != (error IS NULL)", name="run_or_error"),
)

retrainings = Table(
    "retrainings",
    metadata,
    _part_of("run_id", "runs"),
    _key("date", Date),
    _key("slot", Integer),  # one per ensemble member and, if it is univariate, target
    Column("fit_key", Text, ForeignKey("fits.key"), nullable=False, index=True),
    sqlite_with_rowid=False,
)

signals = Table(
    "signals",
    metadata,
    _part_of("run_id", "runs"),
    _key("date", Date),
    _key("symbol", Text),
    Column("forecast", Double),
    _required("signal", Integer),
    Column("reason", Text),
    Column("made_at", Instant),  # paper accounts only
    Column("late", Boolean),
    # The forecast that each fill would trade, so that a replay needs no model.
    Column("forecast_same_close", Double),
    Column("forecast_next_open", Double),
    Column("forecast_next_close", Double),
    CheckConstraint("signal IN (-1, 0, 1)", name="sign"),
    sqlite_with_rowid=False,
)

trades = Table(
    "trades",
    metadata,
    _part_of("run_id", "runs"),
    _key("date", Date),
    _key("position", Integer),  # within the day
    _required("symbol", Text),
    _required("quantity", Double),
    _required("price", Double),
    _required("fee", Double),
    _required("fill", Text),
    sqlite_with_rowid=False,
)

pnl = Table(
    "pnl",
    metadata,
    _part_of("run_id", "runs"),
    _key("date", Date),
    _required("equity", Double),
    _required("cash", Double),
    _required("fees", Double),
    _required("borrow", Double),
    _required("interest", Double),
    _required("distributions", Double),
    sqlite_with_rowid=False,
)

accounts = Table(
    "accounts",
    metadata,
    _part_of("run_id", "runs"),
    Column("name", Text, nullable=False, unique=True),
    _required("book", JSON),
    Column("stepped_at", Instant),
    Column("problem", Text),  # why the last step stopped short
    Column("held", JSON),  # the suspect bars that the last step stopped at
)

# The terms that an account trades under, each in force after a day that it has finished.
terms = Table(
    "terms",
    metadata,
    _part_of("run_id", "runs"),
    _key("position", Integer),
    Column("after", Date),
    _required("status", Text),
    _required("settings", JSON),
    _required("model_versions", JSON),
    # The prices that these terms used, once a change of predictors has replaced them.
    Column("panel_id", Integer, index=True),
    CheckConstraint("status IN ('active', 'paused', 'closed')", name="status"),
)

events = Table(
    "events",
    metadata,
    _key("id", Integer),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    _required("date", Date),
    _required("at", Instant),
    _required("kind", Text),
    _required("detail", Text),
    Index(None, "run_id"),
)

# Cash for a distribution that the vendor posted late, moved or withdrew.
corrections = Table(
    "corrections",
    metadata,
    _part_of("run_id", "runs"),
    _key("date", Date),
    _key("symbol", Text),
    _key("ex_date", Date),
    _required("amount", Double),
    sqlite_with_rowid=False,
)

# The days that `paper rewind` undid: their rows, by table.
rewinds = Table(
    "rewinds",
    metadata,
    _key("id", Integer),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    _required("at", Instant),
    _required("kept_until", Date),
    _required("undone_until", Date),
    _required("undone", JSON),
    Index(None, "run_id"),
)

# The broker's paper account that an account is mirrored to. Keys are never stored.
broker_links = Table(
    "broker_links",
    metadata,
    _part_of("run_id", "runs"),
    Column("broker_account", Text, nullable=False, unique=True),
    _required("prefix", Text),  # of its orders' ids
    _required("linked_at", Instant),
    _required("adopted", JSON),  # by symbol: shares at the broker that are ours without a fill
    Column("seen", JSON),  # the broker's books at the last sync
    _required("problems", JSON),
)

# Each order is stored before it is posted, so that it can be looked up after any doubt.
broker_orders = Table(
    "broker_orders",
    metadata,
    _key("client_id", Text),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), nullable=False),
    _required("session", Date),
    _required("symbol", Text),
    _required("quantity", Double),  # signed
    _required("intent", Text),
    _required("target", Integer),  # the position that the account wanted
    _required("opens_at", Instant),  # of its session
    _required("sent_at", Instant),
    _required("status", Text),
    Column("broker_id", Text),
    _required("filled", Double),  # signed
    Column("price", Double),
    Column("filled_at", Instant),
    Column("message", Text),
    Index(None, "run_id"),
)

# Bars as first seen, from Yahoo (no run) or from a paper account's files.
series = Table(
    "series",
    metadata,
    _key("id", Integer),
    Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE")),
    _required("symbol", Text),
    Column("exchange", Text),
    Column("kind", Text),  # Yahoo's type of instrument, such as INDEX or FUTURE
    UniqueConstraint("symbol", "run_id"),
)

bars = Table(
    "bars",
    metadata,
    _part_of("series_id", "series"),
    _key("date", Date),
    Column("open", Double),
    _required("close", Double),
    _required("distribution", Double),
    _required("split_factor", Double),
    Column("high", Double),
    Column("low", Double),
    Column("volume", Double),
    sqlite_with_rowid=False,
)

# A vendor's later version of a bar, on the stored basis.
revisions = Table(
    "revisions",
    metadata,
    _key("id", Integer),
    Column("series_id", Integer, ForeignKey("series.id", ondelete="CASCADE"), nullable=False),
    _required("date", Date),
    _required("field", Text),
    Column("old", Double),
    _required("new", Double),
    _required("seen_at", Instant),
    _required("status", Text),
    CheckConstraint("field IN ('open', 'close', 'distribution')", name="field"),
    CheckConstraint("status IN ('pending', 'adopted', 'withdrawn')", name="status"),
    Index(None, "series_id"),
)
