"""The tables. Every change here needs a migration; a test compares the two."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _numbered(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table with an `id`. Links name things by id, so none is ever used twice."""
    key = sa.Column("id", sa.Integer, primary_key=True)
    return sa.Table(name, metadata, key, *parts, sqlite_autoincrement=True)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _parent(name: str, target: str, *, cascade: bool = False, **options: Any) -> sa.Column[int]:
    key = sa.ForeignKey(target, ondelete="CASCADE" if cascade else None)
    return sa.Column(name, sa.Integer, key, nullable=False, **options)


datasets = _numbered(
    "datasets",
    _required("name", sa.Text, unique=True),
    _required("kind", sa.Text),
    _required("size", sa.Integer),
    _required("hash", sa.Text),
    _required("source", sa.JSON),
    _required("created_at", sa.Double),
)

items = sa.Table(
    "items",
    metadata,
    _parent("dataset_id", "datasets.id", cascade=True, primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("key", sa.Text),
    _required("payload", sa.Text),
    sa.UniqueConstraint("dataset_id", "key"),
)

jobs = _numbered(
    "jobs",
    _required("kind", sa.Text),
    _required("lane", sa.Text),
    _required("title", sa.Text),
    sa.Column("subject", sa.Text, index=True),
    _required("spec", sa.JSON),
    _required("status", sa.Text, index=True),
    _required("total", sa.Integer, default=0),
    _required("done", sa.Integer, default=0),
    _required("failed", sa.Integer, default=0),
    _required("message", sa.Text, default=""),
    sa.Column("error", sa.Text),
    _required("summary", sa.JSON, default=dict),
    _required("seconds", sa.Double, default=0.0),
    sa.Column("lease", sa.Text),
    sa.Column("heartbeat", sa.Double),
    _required("crashes", sa.Integer, default=0),
    _required("created_by", sa.Text),
    _required("created_at", sa.Double),
)

results = sa.Table(
    "results",
    metadata,
    _parent("job_id", "jobs.id", cascade=True, primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("key", sa.Text),
    _required("cluster", sa.Text),
    _required("size", sa.Integer),
    _required("stats", sa.JSON),
    sa.Column("error", sa.Text),
    _required("case", sa.JSON),
    sa.Column("output", sa.JSON),
    sa.Index(None, "job_id", "key"),
)

notes = _numbered(
    "notes",
    _required("topic", sa.Text),
    _required("key", sa.Text),
    _required("value", sa.JSON),
    _required("author", sa.Text),
    _required("created_at", sa.Double),
    sa.Index(None, "topic", "key"),
)

sets = _numbered(
    "sets",
    _required("name", sa.Text, unique=True),
    _required("mining", sa.JSON),
    _required("judging", sa.JSON),
    _required("sources", sa.JSON),
    _required("created_at", sa.Double),
)

# `state`, `disputed`, `flagged`, `outcome`, `wanted` and `referred` follow from the judgements.
# They are kept so that finding the next card costs the same in a set of any size.
questions = sa.Table(
    "questions",
    metadata,
    _parent("set_id", "sets.id", primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("key", sa.Text),
    _required("payload", sa.JSON),
    _required("rounds", sa.Integer),
    _required("exhausted", sa.Boolean),
    _required("state", sa.Text),
    _required("disputed", sa.Boolean),
    _required("flagged", sa.Boolean, server_default=sa.false()),
    sa.UniqueConstraint("set_id", "key"),
    sa.Index(None, "set_id", "state", "position"),
)

candidates = _numbered(
    "candidates",
    _parent("set_id", "sets.id"),
    _required("position", sa.Integer),
    _required("key", sa.Text),
    _required("rank", sa.Integer),
    _required("text", sa.Text),
    _required("origin", sa.Text),
    sa.Column("similarity", sa.Double),
    sa.Column("replaces", sa.Text),
    sa.Column("author", sa.Text),
    _required("outcome", sa.Text),
    _required("wanted", sa.Boolean),
    sa.Column("suggestion", sa.JSON),
    _required("referred", sa.Boolean, server_default=sa.false()),
    sa.UniqueConstraint("set_id", "position", "key"),
    sa.Index(None, "set_id", "wanted", "position"),
    sa.Index(None, "set_id", "referred", "position"),
)

set_aside = _numbered(
    "set_aside",
    _parent("set_id", "sets.id"),
    _required("key", sa.Text),
    _required("stem", sa.JSON),
    _required("reason", sa.Text),
    _required("fit", sa.Double),
    sa.Column("fit_elsewhere", sa.Double),
    sa.Column("overruled_by", sa.Text),
    sa.UniqueConstraint("set_id", "key"),
)

# Rows are only ever added: a change or an undo is a later row.
judgements = _numbered(
    "judgements",
    _required("token", sa.Text, unique=True),
    _parent("set_id", "sets.id"),
    _parent("candidate_id", "candidates.id"),
    _required("rater", sa.Text),
    _required("kind", sa.Text),
    sa.Column("verdict", sa.Text),
    sa.Column("score", sa.Integer),
    _required("reasons", sa.JSON),
    _required("note", sa.Text),
    sa.Column("undoes", sa.Text, index=True),
    sa.Column("seconds", sa.Double),
    _required("created_at", sa.Double),
    sa.Column("action", sa.Text),
    sa.Column("suggested", sa.Text),
    sa.Index(None, "candidate_id", "rater"),
    sa.Index(None, "set_id", "rater", "id"),
)

rounds = _numbered(
    "rounds",
    _required("name", sa.Text, unique=True),
    _required("settings", sa.JSON),
    _required("runs", sa.JSON),
    _required("created_at", sa.Double),
)

round_replies = sa.Table(
    "round_replies",
    metadata,
    _required("code", sa.Text, primary_key=True),
    _parent("round_id", "rounds.id", index=True),
    _required("position", sa.Integer),
    _required("payload", sa.JSON),
)

# As with judgements, rows are only ever added.
ratings = _numbered(
    "ratings",
    _required("token", sa.Text, unique=True),
    _parent("round_id", "rounds.id"),
    sa.Column("code", sa.Text, sa.ForeignKey("round_replies.code"), nullable=False),
    _required("rater", sa.Text),
    _required("kind", sa.Text),
    sa.Column("score", sa.Integer),
    _required("note", sa.Text),
    sa.Column("undoes", sa.Text),
    sa.Column("seconds", sa.Double),
    _required("created_at", sa.Double),
    sa.Index(None, "round_id", "rater", "id"),
)

invitations = _numbered(
    "invitations",
    _required("digest", sa.Text, unique=True),
    _required("name", sa.Text),
    _required("role", sa.Text),
    _required("expires_at", sa.Double),
    _required("revoked", sa.Boolean),
)
