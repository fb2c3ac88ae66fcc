"""The stored format. Every later release must open it: see tests/storage/format_1.sql."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Date,
    DateTime,
    Double,
    Index,
    Integer,
    Interval,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    case,
)

FORMAT = 1
EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
"""A time outside these is damage."""


class Moment(TypeDecorator[datetime]):
    """A moment is stored as UTC without a zone, as SQLite keeps none. A damaged one is read as None."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def column_expression(self, column: ColumnElement[datetime]) -> ColumnElement[datetime]:
        # PostgreSQL's driver fails a whole query for one 'infinity'.
        return case((column.between(EARLIEST, LATEST), column))

    def result_processor(self, dialect: Any, coltype: Any) -> Callable[[Any], datetime | None]:
        def read(value: object) -> datetime | None:
            with suppress(ValueError):
                return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
            return None

        return read


class Label(TypeDecorator[str]):
    """A label is text that can always be shown: a damaged byte is read as U+FFFD."""

    impl = Text
    cache_ok = True

    def process_result_value(self, value: str | bytes | None, dialect: Any) -> str | None:
        raw = value.encode(errors="surrogateescape") if isinstance(value, str) else value
        return None if raw is None else raw.decode(errors="replace")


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
    Column("id", Label, nullable=False, unique=True),
    Column("tenancy", Label, nullable=False),
    Column("author", Label, nullable=False),
    Column("conversation", Label, nullable=False),
    Column("created", Moment, nullable=False),
    Column("title", Label, nullable=False),
    Column("body", Text, nullable=False),
    Index("ocimon_answers_by_author", "tenancy", "author", "conversation", "created"),
)

shares = Table(
    "ocimon_shares",
    metadata,
    Column("id", Label, primary_key=True),
    Column("tenancy", Label, nullable=False),
    Column("author", Label, nullable=False),
    Column("created", Moment, nullable=False),
    Column("title", Label, nullable=False),
    Column("body", Text, nullable=False),
)

mutes = Table(
    "ocimon_mutes",
    metadata,
    Column("tenancy", Label, primary_key=True),
    Column("instance_id", Label, primary_key=True),
    Column("kind", Label, key="key", primary_key=True),
    Column("label", Label, nullable=False),
    Column("severity", Double, nullable=False),
    Column("reason", Label, nullable=False),
    Column("author", Label, nullable=False),
    Column("until", Moment, nullable=False),
)

# Apart from the answers, so that deleting a conversation gives no tokens back.
spending = Table(
    "ocimon_spending",
    metadata,
    Column("id", Label, primary_key=True),
    Column("day", Date, nullable=False),
    Column("tokens", Integer, nullable=False),
)

# An earlier release ignores the two tables below, and they are added to its databases, so the format stands.
timelines = Table(
    "ocimon_timeline",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False, default=1),
    Column("seen", Moment, nullable=False),
    Column("shift", Interval, nullable=False),
)

# When each answer and share was written, on the timeline. Its own `created` is what the clock said.
stamps = Table(
    "ocimon_stamps",
    metadata,
    Column("id", Label, primary_key=True),
    Column("written", Moment, nullable=False),
)
