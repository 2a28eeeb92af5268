"""Actions that can be undone whole, suggestions that were shown, and the queues for review."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("judgements", sa.Column("action", sa.Text()))
    op.add_column("judgements", sa.Column("suggested", sa.Text()))
    for table, name in (("questions", "flagged"), ("candidates", "referred")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.create_index(
        op.f("ix_candidates_set_id_referred_position"),
        "candidates",
        ["set_id", "referred", "position"],
    )
