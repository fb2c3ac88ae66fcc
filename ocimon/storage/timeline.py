"""The time by which stored things age. It leaves out the leaps of a wrong clock."""

from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection, select

from ocimon.core.times import DAY
from ocimon.storage.tables import timelines, versions

LONGEST_STEP = 90 * DAY
"""A longer gap between two looks at the clock counts as no time.

Nothing tells a server that was off from a clock that was set, and only keeping too long can be undone.
"""


@dataclass(frozen=True)
class Timeline:
    """A timeline agrees with the clock until the clock leaps, and again once it has leapt back."""

    seen: datetime
    """The latest time that the clock has shown since it last leapt."""
    shift: timedelta = timedelta(0)
    """What turns a time on the clock into one on the timeline."""

    @property
    def now(self) -> datetime:
        return self.seen + self.shift

    def at(self, clock_time: datetime) -> "Timeline":
        """Returns the timeline once the clock has shown this time."""
        if abs(clock_time - self.seen) <= LONGEST_STEP:
            return Timeline(max(self.seen, clock_time), self.shift)
        shift = self.now - clock_time
        return Timeline(clock_time, shift if abs(shift) > LONGEST_STEP else timedelta(0))

    def day(self, clock_time: datetime) -> date:
        """Returns the timeline's date, which changes at the clock's midnight in UTC."""
        return clock_time.astimezone(UTC).date() + round(self.at(clock_time).shift / DAY) * DAY


def read_timeline(connection: Connection, clock_time: datetime) -> Timeline:
    row = connection.execute(timelines.select()).first()
    if row and row.seen:
        return Timeline(row.seen, row.shift).at(clock_time)
    return Timeline(connection.scalar(select(versions.c.written)) or clock_time).at(clock_time)


def advance_timeline(connection: Connection, clock_time: datetime) -> Timeline:
    """This always writes, so it also proves that the database can be written."""
    timeline = read_timeline(connection, clock_time)
    if not connection.execute(timelines.update().values(asdict(timeline))).rowcount:
        connection.execute(timelines.insert().values(asdict(timeline)))
    return timeline
