"""Deleting what has been kept long enough."""

from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, bindparam, exists, select

from ocimon.core.times import DAY
from ocimon.storage.tables import EARLIEST, answers, mutes, shares, spending, stamps
from ocimon.storage.timeline import advance_timeline

GRACE = 7 * DAY
"""Expired mutes and token counts stay this long, in case the clock is a few days ahead."""


def purge(connection: Connection, tenancy: str, retention: timedelta, clock_time: datetime) -> None:
    timeline = advance_timeline(connection, clock_time)
    # After a step back the timeline waits for the clock, while mutes and days follow it.
    expired = clock_time + timeline.shift - GRACE
    connection.execute(mutes.delete().where(mutes.c.until.between(EARLIEST, expired)))
    connection.execute(spending.delete().where(spending.c.day < expired.date()))
    if retention:
        for unit in (answers.c.conversation, shares.c.id):
            _delete_idle(connection, unit, tenancy, retention, timeline.now)
    unused = (~exists().where(table.c.id == stamps.c.id) for table in (answers, shares))
    connection.execute(stamps.delete().where(*unused))


def _delete_idle(
    connection: Connection, unit: Column[str], tenancy: str, retention: timedelta, now: datetime
) -> None:
    """Rows with the same value of `unit` go together, once the newest is past the retention."""
    table = unit.table
    query = (
        select(table.c.id, unit.label("unit"), table.c.created, stamps.c.written)
        .outerjoin(stamps, stamps.c.id == table.c.id)
        .where(table.c.tenancy == tenancy)
    )
    rows = connection.execute(query).all()
    # An earlier release wrote no stamps. A row with no readable date at all is kept.
    active = {row.unit for row in rows if now - (row.written or row.created or now) <= retention}
    if idle := [{"idle": row.id} for row in rows if row.unit not in active]:
        connection.execute(table.delete().where(table.c.id == bindparam("idle")), idle)
