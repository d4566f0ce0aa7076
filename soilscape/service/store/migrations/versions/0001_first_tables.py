"""Jobs and their logs, uploads, callbacks, tokens, the key for links, and workers."""

import secrets
from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Text, UniqueConstraint

revision = "0001"
down_revision = None


def _required(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[Column[Any]]:
    return [Column(name, kind) for name, kind in kinds.items()]


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        *_required(owner=Text, process=Text, status=Text, progress=Integer, message=Text),
        *_required(created=Double, updated=Double, base=Text, delivery=JSON, uses=JSON, digest=Text),
        *_required(attempts=Integer, outputs=JSON, bytes=BigInteger),
        *_optional(started=Double, finished=Double, idempotency_key=Text),
        *_optional(lease=Text, lease_ends=Double, problem=JSON),
        UniqueConstraint("owner", "idempotency_key", name="one_job_per_key"),
    )
    op.create_index("jobs_by_status", "jobs", ["status", "created"])
    op.create_index("jobs_by_owner", "jobs", ["owner", "created"])
    op.create_table(
        "log_entries",
        Column("number", Integer, primary_key=True),
        *_required(job=Text, time=Double, message=Text),
    )
    op.create_index("ix_log_entries_job", "log_entries", ["job"])
    op.create_table(
        "uploads",
        Column("id", Text, primary_key=True),
        *_required(owner=Text, name=Text, bytes=BigInteger, sha256=Text, created=Double),
    )
    op.create_index("ix_uploads_owner", "uploads", ["owner"])
    op.create_table(
        "callbacks",
        Column("number", Integer, primary_key=True),
        *_required(job=Text, event=Text, url=Text, attempts=Integer, due=Double),
    )
    op.create_table(
        "tokens",
        Column("id", Text, primary_key=True),
        *_required(owner=Text, sha256=Text, created=Double),
        *_optional(ends=Double),
        UniqueConstraint("sha256", name="one_token_per_hash"),
    )
    keys = op.create_table("keys", Column("name", Text, primary_key=True), *_required(secret=Text))
    op.bulk_insert(keys, [{"name": "links", "secret": secrets.token_hex(32)}])
    op.create_table("workers", Column("id", Text, primary_key=True), *_required(lease_ends=Double))
