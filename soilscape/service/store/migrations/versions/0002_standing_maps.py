"""Standing maps, their runs, and the files that they hold on to."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "standing_maps",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("plan", JSON, nullable=False),
        Column("created", Double, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("due", Double, nullable=False),
        Column("started", Double, nullable=False),
        Column("step", Integer, nullable=False),
        Column("running", Text),
        Column("latest", Text),
        Column("fingerprint", Text),
    )
    op.create_table(
        "standing_runs",
        Column("job", Text, primary_key=True),
        Column("map", Text, nullable=False, index=True),
        Column("step", Integer, nullable=False),
        Column("method", Text),
        Column("status", Text, nullable=False),
        Column("message", Text, nullable=False),
        Column("started", Double, nullable=False),
        Column("finished", Double),
        Column("outliers", Integer),
    )
    op.create_table("holds", Column("held", Text, primary_key=True), Column("holder", Text, primary_key=True))
