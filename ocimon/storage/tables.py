"""These tables are the stored format. Every later release must open it: see tests/storage/format_1.sql."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

FORMAT = 1
EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
"""A time outside these is damage."""


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time is stored as UTC without a zone, as SQLite keeps none. A damaged one is read as None."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def column_expression(self, column: sa.ColumnElement[datetime]) -> sa.ColumnElement[datetime]:
        # PostgreSQL's driver fails a whole query for one 'infinity'.
        return sa.case((column.between(EARLIEST, LATEST), column))

    def result_processor(self, dialect: Any, coltype: Any) -> Callable[[Any], datetime | None]:
        def read(value: object) -> datetime | None:
            with suppress(ValueError):
                return datetime.fromisoformat(str(value)).replace(tzinfo=UTC)
            return None

        return read


class SafeText(sa.TypeDecorator[str]):
    """This text can always be shown: a damaged byte is read as U+FFFD."""

    impl = sa.Text
    cache_ok = True

    def process_result_value(self, value: str | bytes | None, dialect: Any) -> str | None:
        raw = value.encode(errors="surrogateescape") if isinstance(value, str) else value
        return None if raw is None else raw.decode(errors="replace")


metadata = sa.MetaData()

versions = sa.Table(
    "ocimon_version",
    metadata,
    sa.Column("format", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("written", UtcDateTime),
)

answers = sa.Table(
    "ocimon_answers",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("id", SafeText, nullable=False, unique=True),
    sa.Column("tenancy", SafeText, nullable=False),
    sa.Column("author", SafeText, nullable=False),
    sa.Column("conversation", SafeText, nullable=False),
    sa.Column("created", UtcDateTime, nullable=False),
    sa.Column("title", SafeText, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("ocimon_answers_by_author", "tenancy", "author", "conversation", "created"),
)

shares = sa.Table(
    "ocimon_shares",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    sa.Column("tenancy", SafeText, nullable=False),
    sa.Column("author", SafeText, nullable=False),
    sa.Column("created", UtcDateTime, nullable=False),
    sa.Column("title", SafeText, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

mutes = sa.Table(
    "ocimon_mutes",
    metadata,
    sa.Column("tenancy", SafeText, primary_key=True),
    sa.Column("instance_id", SafeText, primary_key=True),
    sa.Column("kind", SafeText, key="key", primary_key=True),
    sa.Column("label", SafeText, nullable=False),
    sa.Column("severity", sa.Double, nullable=False),
    sa.Column("reason", SafeText, nullable=False),
    sa.Column("author", SafeText, nullable=False),
    sa.Column("until", UtcDateTime, nullable=False),
)

# Tokens are kept apart from the answers, so that deleting a conversation gives no tokens back.
spending = sa.Table(
    "ocimon_spending",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
)

# An earlier release ignores the tables below, and they are added to its databases, so the format stands.
steady_clocks = sa.Table(
    "ocimon_timeline",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False, default=1),
    sa.Column("seen", UtcDateTime, nullable=False),
    sa.Column("shift", sa.Interval, nullable=False),
)

# This holds the steady time at which each answer and share was written. Their `created` is system time.
stamps = sa.Table(
    "ocimon_stamps",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    sa.Column("written", UtcDateTime, nullable=False),
)

# An answer that is being worked on has a row here, whose `beat` its server keeps changing.
heartbeats = sa.Table(
    "ocimon_heartbeats",
    metadata,
    sa.Column("id", SafeText, primary_key=True),
    sa.Column("beat", SafeText, nullable=False),
)

decisions = sa.Table(
    "ocimon_decisions",
    metadata,
    sa.Column("tenancy", SafeText, primary_key=True),
    sa.Column("advice", SafeText, key="key", primary_key=True),
    sa.Column("label", SafeText, nullable=False),
    sa.Column("choice", SafeText, nullable=False),
    sa.Column("reason", SafeText, nullable=False),
    sa.Column("author", SafeText, nullable=False),
    sa.Column("made", UtcDateTime, nullable=False),
)
