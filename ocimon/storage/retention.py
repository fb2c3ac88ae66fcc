"""This module deletes what has been kept long enough."""

from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, bindparam, exists, select

from ocimon.core.times import DAY
from ocimon.storage.steady_clock import advance_steady_clock
from ocimon.storage.tables import EARLIEST, LATEST, answers, mutes, shares, spending, stamps

GRACE = 7 * DAY
"""Expired mutes and token counts stay this long, in case the clock is a few days ahead."""


def purge(connection: Connection, tenancy: str, retention: timedelta, clock_time: datetime) -> None:
    steady = advance_steady_clock(connection, clock_time)
    # After a step back the steady clock waits for the system clock, which mutes and days follow.
    expired = clock_time + steady.shift - GRACE
    connection.execute(mutes.delete().where(mutes.c.until.between(EARLIEST, expired)))
    connection.execute(spending.delete().where(spending.c.day < expired.date()))
    if retention:
        for unit in (answers.c.conversation, shares.c.id):
            _delete_idle(connection, unit, tenancy, steady.now - retention)
    unused = (~exists().where(table.c.id == stamps.c.id) for table in (answers, shares))
    connection.execute(stamps.delete().where(*unused))


def _delete_idle(connection: Connection, unit: Column[str], tenancy: str, kept_since: datetime) -> None:
    """Rows with the same value of `unit` are deleted together, once the newest is too old."""
    table = unit.table
    query = (
        select(table.c.id, unit.label("unit"), table.c.created, stamps.c.written)
        .outerjoin(stamps, stamps.c.id == table.c.id)
        .where(table.c.tenancy == tenancy)
    )
    rows = connection.execute(query).all()
    # An earlier release wrote no stamps. A row with no readable date at all is kept.
    active = {row.unit for row in rows if (row.written or row.created or LATEST) >= kept_since}
    if idle := [{"idle": row.id} for row in rows if row.unit not in active]:
        connection.execute(table.delete().where(table.c.id == bindparam("idle")), idle)
