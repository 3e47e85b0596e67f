"""A finished panel's prices can be stored as one value. Those stored as rows stay as they are."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("panels", sa.Column("packed", sa.LargeBinary(), nullable=True))
