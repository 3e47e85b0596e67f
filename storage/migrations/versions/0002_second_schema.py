"""The second schema. It only adds: every row of the first stays as it was."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "trials",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.Column("look", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_trials"),
    )
    op.create_table(
        "broker_links",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("broker_account", sa.Text(), nullable=False),
        sa.Column("prefix", sa.Text(), nullable=False),
        sa.Column("linked_at", sa.Text(), nullable=False),
        sa.Column("adopted", sa.JSON(), nullable=False),
        sa.Column("seen", sa.JSON(), nullable=True),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_broker_links_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name="pk_broker_links"),
        sa.UniqueConstraint("broker_account", name="uq_broker_links_broker_account"),
    )
    op.create_table(
        "broker_orders",
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("session", sa.Date(), nullable=False),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("quantity", sa.Double(), nullable=False),
        sa.Column("intent", sa.Text(), nullable=False),
        sa.Column("target", sa.Integer(), nullable=False),
        sa.Column("opens_at", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("broker_id", sa.Text(), nullable=True),
        sa.Column("filled", sa.Double(), nullable=False),
        sa.Column("price", sa.Double(), nullable=True),
        sa.Column("filled_at", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_broker_orders_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("client_id", name="pk_broker_orders"),
    )
    op.create_index("ix_broker_orders_run_id", "broker_orders", ["run_id"], unique=False)
    op.create_table(
        "corrections",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("ex_date", sa.Date(), nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_corrections_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "date", "symbol", "ex_date", name="pk_corrections"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rewinds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("kept_until", sa.Date(), nullable=False),
        sa.Column("undone_until", sa.Date(), nullable=False),
        sa.Column("undone", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_rewinds_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_rewinds"),
    )
    op.create_index("ix_rewinds_run_id", "rewinds", ["run_id"], unique=False)
    op.add_column("accounts", sa.Column("held", sa.JSON(), nullable=True))
    op.add_column("bars", sa.Column("high", sa.Double(), nullable=True))
    op.add_column("bars", sa.Column("low", sa.Double(), nullable=True))
    op.add_column("bars", sa.Column("volume", sa.Double(), nullable=True))
    op.add_column(
        "prices", sa.Column("next_open", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column("runs", sa.Column("label", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("note", sa.Text(), nullable=True))
    op.create_index("ix_runs_label", "runs", ["label"], unique=True)
    op.add_column("series", sa.Column("kind", sa.Text(), nullable=True))
    op.add_column("signals", sa.Column("forecast_same_close", sa.Double(), nullable=True))
    op.add_column("signals", sa.Column("forecast_next_open", sa.Double(), nullable=True))
    op.add_column("signals", sa.Column("forecast_next_close", sa.Double(), nullable=True))
    op.add_column("terms", sa.Column("panel_id", sa.Integer(), nullable=True))
    op.create_index("ix_terms_panel_id", "terms", ["panel_id"], unique=False)
    op.execute(
        "INSERT OR IGNORE INTO trials (key, first_day, last_day, look)"
        " SELECT CASE kind WHEN 'paper' THEN 'account ' || id ELSE key END,"
        " json_extract(summary, '$.first_day'), json_extract(summary, '$.last_day'), 0"
        " FROM runs WHERE kind IN ('backtest', 'cell', 'paper')"
    )
