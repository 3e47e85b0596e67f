"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "fits",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("data", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("libraries", sa.Text(), nullable=False),
        sa.CheckConstraint("(data IS NULL) != (error IS NULL)", name="ck_fits_data_or_error"),
        sa.PrimaryKeyConstraint("key", name="pk_fits"),
    )
    op.create_table(
        "panels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("symbols", sa.JSON(), nullable=False),
        sa.Column("periods_per_year", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_panels"),
        sa.UniqueConstraint("digest", name="uq_panels_digest"),
    )
    op.create_table(
        "prices",
        sa.Column("panel_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("bar_date", sa.Date(), nullable=False),
        sa.Column("age", sa.Integer(), nullable=False),
        sa.Column("open", sa.Double(), nullable=True),
        sa.Column("close", sa.Double(), nullable=False),
        sa.Column("distribution", sa.Double(), nullable=False),
        sa.Column("change", sa.Double(), nullable=True),
        sa.Column("split_factor", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["panel_id"], ["panels.id"], name="fk_prices_panel_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("panel_id", "date", "position", name="pk_prices"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("market", sa.Text(), nullable=True),
        sa.Column("panel_id", sa.Integer(), nullable=True),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.CheckConstraint(
            "kind IN ('backtest', 'cell', 'sweep', 'comparison', 'paper')", name="ck_runs_kind"
        ),
        sa.ForeignKeyConstraint(["panel_id"], ["panels.id"], name="fk_runs_panel_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_key", "runs", ["key"], unique=False)
    op.create_index("ix_runs_market", "runs", ["market"], unique=False)
    op.create_index("ix_runs_panel_id", "runs", ["panel_id"], unique=False)
    op.create_table(
        "accounts",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("book", sa.JSON(), nullable=False),
        sa.Column("stepped_at", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_accounts_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", name="pk_accounts"),
        sa.UniqueConstraint("name", name="uq_accounts_name"),
    )
    op.create_table(
        "cells",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("varied", sa.JSON(), nullable=False),
        sa.Column("cell_id", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.CheckConstraint("(cell_id IS NULL) != (error IS NULL)", name="ck_cells_run_or_error"),
        sa.ForeignKeyConstraint(["cell_id"], ["runs.id"], name="fk_cells_cell_id"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_cells_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_cells"),
    )
    op.create_index("ix_cells_cell_id", "cells", ["cell_id"], unique=False)
    op.create_table(
        "events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_events_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index("ix_events_run_id", "events", ["run_id"], unique=False)
    op.create_table(
        "pnl",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("equity", sa.Double(), nullable=False),
        sa.Column("cash", sa.Double(), nullable=False),
        sa.Column("fees", sa.Double(), nullable=False),
        sa.Column("borrow", sa.Double(), nullable=False),
        sa.Column("interest", sa.Double(), nullable=False),
        sa.Column("distributions", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_pnl_run_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "date", name="pk_pnl"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retrainings",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("fit_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["fit_key"], ["fits.key"], name="fk_retrainings_fit_key"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_retrainings_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "date", "slot", name="pk_retrainings"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_retrainings_fit_key", "retrainings", ["fit_key"], unique=False)
    op.create_table(
        "series",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("exchange", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_series_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_series"),
        sa.UniqueConstraint("symbol", "run_id", name="uq_series_symbol"),
    )
    op.create_table(
        "signals",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("forecast", sa.Double(), nullable=True),
        sa.Column("signal", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("made_at", sa.Text(), nullable=True),
        sa.Column("late", sa.Boolean(), nullable=True),
        sa.CheckConstraint("signal IN (-1, 0, 1)", name="ck_signals_sign"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_signals_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "date", "symbol", name="pk_signals"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "terms",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("after", sa.Date(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("model_versions", sa.JSON(), nullable=False),
        sa.CheckConstraint("status IN ('active', 'paused', 'closed')", name="ck_terms_status"),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_terms_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_terms"),
    )
    op.create_table(
        "trades",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("symbol", sa.Text(), nullable=False),
        sa.Column("quantity", sa.Double(), nullable=False),
        sa.Column("price", sa.Double(), nullable=False),
        sa.Column("fee", sa.Double(), nullable=False),
        sa.Column("fill", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name="fk_trades_run_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "date", "position", name="pk_trades"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "bars",
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("open", sa.Double(), nullable=True),
        sa.Column("close", sa.Double(), nullable=False),
        sa.Column("distribution", sa.Double(), nullable=False),
        sa.Column("split_factor", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_bars_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("series_id", "date", name="pk_bars"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "revisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("old", sa.Double(), nullable=True),
        sa.Column("new", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.CheckConstraint("field IN ('open', 'close', 'distribution')", name="ck_revisions_field"),
        sa.CheckConstraint(
            "status IN ('pending', 'adopted', 'withdrawn')", name="ck_revisions_status"
        ),
        sa.ForeignKeyConstraint(
            ["series_id"], ["series.id"], name="fk_revisions_series_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_revisions"),
    )
    op.create_index("ix_revisions_series_id", "revisions", ["series_id"], unique=False)
