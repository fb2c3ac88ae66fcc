"""A Point is what a text says about one time, before the calendar is consulted."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from ocimon.core.periods.faults import Fault

LAST_HOUR = 24
"""This is the largest bare number that can be an hour."""
LAST_DAY = 31


class Hours(NamedTuple):
    """These hours are counted from a day's midnight, so 26 is 02:00 on the next day."""

    first: int
    last: int


MORNING, AFTERNOON, EVENING, NIGHT = Hours(0, 12), Hours(12, 18), Hours(16, 24), Hours(18, 30)
AM, PM = Hours(0, 11), Hours(12, 23)


class TimeOfDay(NamedTuple):
    hour: int
    past: timedelta = timedelta()
    exact: bool = False
    """`03:00` and `noon` are exact, while `3:00` may be in the afternoon."""


class Flaw(NamedTuple):
    """A part of the text is recognised as a time, and is to be refused for this fault."""

    fault: Fault
    text: str


@dataclass(frozen=True)
class Point:
    year: int | None = None
    month: int | None = None
    day: int | None = None
    order: Literal["either", "day first"] | None = None
    """In figures, `11/12` can be read in either order, and `14/12` only with its day first."""
    weekday: int | None = None
    days: int = 1
    """A weekend lasts two days from its weekday."""
    whole_week: bool = False
    """The day stands for its week, as in `the week of Dec 14`."""
    last: bool = False
    """`Last Monday` is never today."""
    days_ago: int | None = None
    weeks_ago: int | None = None
    months_ago: int | None = None
    years_ago: int | None = None
    next_day: bool = False
    """The end of a range is on the day after its start."""
    part: Hours | None = None
    clock: TimeOfDay | None = None
    meridiem: Hours | None = None
    number: int | None = None
    """A bare number becomes a day or an hour once the other end of its range is known."""
    day_follows: bool = False
    """The day is written after the hour, so in `2 to 3 yesterday` it is that of both ends."""
    meridiem_follows: bool = False
    """So is the half of the day in `2 to 3pm`, but not in 「9時から午後10時」."""
    zone: tzinfo | None = None
    zone_is_named: bool = False
    ago: timedelta | None = None
    instant: datetime | None = None
    flaw: Flaw | None = None

    @property
    def is_instant(self) -> bool:
        return self.ago is not None or self.instant is not None

    @property
    def is_moment(self) -> bool:
        return bool(self.clock or self.is_instant)

    @property
    def has_hours(self) -> bool:
        return bool(self.clock or self.part)

    @property
    def certainty(self) -> int:
        """This ranks how much is said about the day, from 0 for nothing to 3 for all of it."""
        fixed = (self.year, self.days_ago, self.weeks_ago, self.months_ago, self.years_ago)
        if any(field is not None for field in fixed):
            return 3
        if self.month is not None:
            return 2
        return int(self.day is not None or self.weekday is not None)


NOW = Point(ago=timedelta())
