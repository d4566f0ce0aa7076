"""The tables of standing maps. A change here needs a new file in store/migrations/versions."""

from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Table, Text

from soilscape.service.store.tables import Message, metadata

standing_maps = Table(
    "standing_maps",
    metadata,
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

standing_runs = Table(
    "standing_runs",
    metadata,
    Column("job", Text, primary_key=True),
    Column("map", Text, nullable=False, index=True),
    Column("step", Integer, nullable=False),
    Column("method", Text),
    Column("status", Text, nullable=False),
    Column("message", Message, nullable=False),
    Column("started", Double, nullable=False),
    Column("finished", Double),
    Column("outliers", Integer),
)
