"""The second schema. It only adds: every row of the first stays as it was."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("label", sa.Text()))
    op.add_column("runs", sa.Column("note", sa.Text()))
    op.create_index("ix_runs_label", "runs", ["label"], unique=True)
