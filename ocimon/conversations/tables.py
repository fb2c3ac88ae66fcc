"""The stored format. Every later release must open it: see tests/conversations/format_1.sql."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Column, Date, DateTime, Double, Index, Integer, MetaData, Table, Text, TypeDecorator

FORMAT = 1


class Moment(TypeDecorator[datetime]):
    """Stored as UTC without a zone, as SQLite keeps none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()

versions = Table(
    "ocimon_version",
    metadata,
    Column("format", Integer, primary_key=True, autoincrement=False),
    Column("written", Moment),
)

answers = Table(
    "ocimon_answers",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("tenancy", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("created", Moment, nullable=False),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("ocimon_answers_by_author", "tenancy", "author", "conversation", "created"),
)

shares = Table(
    "ocimon_shares",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenancy", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("created", Moment, nullable=False),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
)

mutes = Table(
    "ocimon_mutes",
    metadata,
    Column("tenancy", Text, primary_key=True),
    Column("instance_id", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("severity", Double, nullable=False),
    Column("reason", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("until", Moment, nullable=False),
)

# Apart from the answers, so that deleting a conversation gives no tokens back.
spending = Table(
    "ocimon_spending",
    metadata,
    Column("id", Text, primary_key=True),
    Column("day", Date, nullable=False),
    Column("tokens", Integer, nullable=False),
)
