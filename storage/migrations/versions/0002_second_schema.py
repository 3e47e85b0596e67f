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
    op.add_column("bars", sa.Column("high", sa.Double(), nullable=True))
    op.add_column("bars", sa.Column("low", sa.Double(), nullable=True))
    op.add_column("bars", sa.Column("volume", sa.Double(), nullable=True))
    op.add_column(
        "prices", sa.Column("next_open", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column("runs", sa.Column("label", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("note", sa.Text(), nullable=True))
    op.create_index("ix_runs_label", "runs", ["label"], unique=True)
    op.add_column("signals", sa.Column("forecast_same_close", sa.Double(), nullable=True))
    op.add_column("signals", sa.Column("forecast_next_open", sa.Double(), nullable=True))
    op.add_column("signals", sa.Column("forecast_next_close", sa.Double(), nullable=True))
    op.execute(
        "INSERT OR IGNORE INTO trials (key, first_day, last_day, look)"
        " SELECT CASE kind WHEN 'paper' THEN 'account ' || id ELSE key END,"
        " json_extract(summary, '$.first_day'), json_extract(summary, '$.last_day'), 0"
        " FROM runs WHERE kind IN ('backtest', 'cell', 'paper')"
    )
