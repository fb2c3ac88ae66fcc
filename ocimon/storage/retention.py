"""This module deletes what has been kept long enough, by a time that leaves out a wrong clock's leaps."""

from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Column, Connection, bindparam, exists, select

from ocimon.core.times import DAY
from ocimon.storage import tables
from ocimon.storage.tables import EARLIEST, LATEST, stamps, steady_clocks

LONGEST_STEP = 90 * DAY
"""A longer gap between two looks at the clock counts as no time.

Nothing tells a server that was off from a clock that was set, and only keeping too long can be undone.
"""


@dataclass(frozen=True)
class SteadyClock:
    """A steady clock agrees with the system clock until that leaps, and again once it has leapt back."""

    seen: datetime
    """This is the latest time that the system clock has shown since it last leapt."""
    shift: timedelta = timedelta(0)
    """Adding this to a system time gives the steady time."""

    @property
    def now(self) -> datetime:
        return self.seen + self.shift

    def at(self, clock_time: datetime) -> "SteadyClock":
        """This returns the steady clock once the system clock has shown this time."""
        if abs(clock_time - self.seen) <= LONGEST_STEP:
            return SteadyClock(max(self.seen, clock_time), self.shift)
        shift = self.now - clock_time
        return SteadyClock(clock_time, shift if abs(shift) > LONGEST_STEP else timedelta(0))

    def day(self, clock_time: datetime) -> date:
        """This returns the steady date, which changes at the system clock's midnight in UTC."""
        return clock_time.astimezone(UTC).date() + round(self.at(clock_time).shift / DAY) * DAY


def read_steady_clock(connection: Connection, clock_time: datetime) -> SteadyClock:
    row = connection.execute(steady_clocks.select()).first()
    if row and row.seen:
        return SteadyClock(row.seen, row.shift).at(clock_time)
    return SteadyClock(connection.scalar(select(tables.versions.c.written)) or clock_time).at(clock_time)


def advance_steady_clock(connection: Connection, clock_time: datetime) -> SteadyClock:
    """This always writes, so it also proves that the database can be written."""
    steady = read_steady_clock(connection, clock_time)
    if not connection.execute(steady_clocks.update().values(asdict(steady))).rowcount:
        connection.execute(steady_clocks.insert().values(asdict(steady)))
    return steady


GRACE = 7 * DAY
"""Expired mutes and token counts stay this long, in case the clock is a few days ahead."""


def purge(connection: Connection, tenancy: str, retention: timedelta, clock_time: datetime) -> None:
    steady = advance_steady_clock(connection, clock_time)
    # After a step back the steady clock waits for the system clock, which mutes and days follow.
    expired = clock_time + steady.shift - GRACE
    connection.execute(tables.mutes.delete().where(tables.mutes.c.until.between(EARLIEST, expired)))
    connection.execute(tables.spending.delete().where(tables.spending.c.day < expired.date()))
    if retention:
        for unit in (tables.answers.c.conversation, tables.shares.c.id):
            _delete_idle(connection, unit, tenancy, steady.now - retention)
    unused = (~exists().where(table.c.id == stamps.c.id) for table in (tables.answers, tables.shares))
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
