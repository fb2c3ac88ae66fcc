"""This module keeps the steady time by which stored things age. It leaves out the leaps of a wrong clock."""

from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection, select

from ocimon.core.times import DAY
from ocimon.storage.tables import steady_clocks, versions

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
    return SteadyClock(connection.scalar(select(versions.c.written)) or clock_time).at(clock_time)


def advance_steady_clock(connection: Connection, clock_time: datetime) -> SteadyClock:
    """This always writes, so it also proves that the database can be written."""
    steady = read_steady_clock(connection, clock_time)
    if not connection.execute(steady_clocks.update().values(asdict(steady))).rowcount:
        connection.execute(steady_clocks.insert().values(asdict(steady)))
    return steady
