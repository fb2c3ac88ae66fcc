"""A TimeResolver places Points in time, in each one's own zone or else the viewer's.

An hour without am or pm is on the 24-hour clock, unless a part of the day or the other end of its range says
otherwise. A time without a day is its most recent occurrence.
"""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from ocimon.core.periods import faults
from ocimon.core.periods.days import Seek, days_of
from ocimon.core.periods.faults import TimeError
from ocimon.core.periods.point import AFTERNOON, NIGHT, PM, Point, TimeOfDay
from ocimon.core.times import DAY, HOUR, MINUTE, Window

_HALF_DAY = 12
_WHOLE_DAY = 24
_WEEK = 7


@dataclass(frozen=True)
class TimeResolver:
    now: datetime
    zone: tzinfo

    def span(self, point: Point) -> Window:
        """This returns all that a Point names: an instant, whole days, or an hour that occurs twice."""
        if point.is_instant:
            return Window.ending(point.instant or self.now - (point.ago or timedelta()), timedelta())
        if point.next_day and point.day is None:
            raise TimeError(faults.NO_DAY_BEFORE)
        now = self._wall_clock(self.now, point)
        if not point.certainty:
            recent = (_readings(point, now.date() - days * DAY)[0] for days in range(3))
            return self._in_utc(next(wall for wall in recent if wall.start <= now), point)
        wall = self._dated(point, now.date())[0]
        if wall.start > now and point.certainty == 1 and point.day is None:
            wall = self._dated(point, now.date() - DAY)[0]
        # In the small hours, "tonight" is the night that has begun.
        has_begun = now.hour + _WHOLE_DAY < NIGHT.last or wall.start.date() > now.date()
        if point.days_ago == 0 and point.part == NIGHT and has_begun:
            wall = Window(wall.start - DAY, wall.end - DAY)
        return self._in_utc(wall, point)

    def between(self, start: Point, end: Point) -> Window:
        """This returns the stretch from a start to an end. The start takes the end's pm in `2 to 3pm`."""
        found = self._between(start, end)
        on_one_day = end.meridiem_follows and not (start.certainty and end.certainty)
        either_half = start.clock and not start.meridiem and len(_hours(start, start.clock)) > 1
        if on_one_day and either_half and found.length > _HALF_DAY * HOUR:
            return self._between(replace(start, meridiem=PM), end)
        return found

    def lasting(self, start: Point, first: datetime, length: timedelta) -> Window:
        """A length counts on from an instant. Days from a date are the calendar's, however clocks change."""
        if start.is_instant or start.has_hours or length % DAY:
            return Window(first, first + length)
        wall = self._wall_clock(first, start)
        return self._in_utc(Window(wall, wall + length), start)

    def _between(self, start: Point, end: Point) -> Window:
        """The vaguer end is found from the other."""
        if start.is_instant or end.is_instant:
            return self._forward(start, end)
        if not start.certainty and end.has_hours and (end.day_follows or not end.certainty):
            return self._on_one_day(start, end)
        if end.certainty > start.certainty and (start.certainty or end.has_hours):
            last = self.span(end)
            return Window(
                self._before(start, last.start, "backward" if end.day else "latest").start, last.end
            )
        found = self._forward(start, end)
        if start.certainty > 1 or start.day or end.day or start.weekday is None or end.weekday is None:
            return found
        # On a Friday, "Thursday to Tuesday" is the one that has ended.
        days_ago = (self._wall_clock(self.now, start).weekday() - start.weekday) % _WEEK
        if found.end > self.now and (end.weekday - start.weekday) % _WEEK > days_ago:
            return self._forward(replace(start, days_ago=days_ago + _WEEK), end)
        return found

    def _on_one_day(self, start: Point, end: Point) -> Window:
        """The start takes the end's day in `2 to 3 last night`."""
        part = start.part or (end.part if end.part == NIGHT and end.meridiem_follows else None)
        first = replace(
            end, clock=start.clock, meridiem=start.meridiem, part=part, zone=start.zone, next_day=False
        )
        last = Point(
            clock=end.clock, meridiem=end.meridiem, part=end.part, zone=end.zone, next_day=end.next_day
        )
        found = self._forward(first, last)
        # "10pm to 2am today" began yesterday.
        ends_tomorrow = (
            self._wall_clock(found.end - MINUTE, end).date() > self._wall_clock(self.now, end).date()
        )
        if end.days_ago == 0 and found.start > self.now and ends_tomorrow:
            return self._forward(replace(first, days_ago=1), last)
        return found

    def _forward(self, start: Point, end: Point) -> Window:
        first = self.span(start).start
        # "Dec 1 to Monday" ends on the latest Monday, and "Dec 1 to 15" in December.
        by_today = end.certainty == 1 and end.day is None and start.weekday is None
        if end.is_instant or end.last or by_today or (start.is_instant and end.certainty):
            return Window(first, self.span(end).end)
        after = self._wall_clock(first, end)
        if end.certainty:
            walls = self._dated(end, after.date(), "forward")
        elif end.next_day:
            # A start at 「25時」 is already on the next day.
            late = start.clock and _hours(start, start.clock)[0] >= _WHOLE_DAY
            walls = _readings(end, after.date() if late else after.date() + DAY)[:1]
        else:
            # 「26時」 is counted from the day before.
            days = (after.date() + count * DAY for count in range(-1 if end.clock else 0, 2))
            walls = [wall for day in days for wall in _readings(end, day)]
        later = min((wall for wall in walls if wall.end > after), key=lambda wall: wall.end, default=walls[0])
        return Window(first, self._in_utc(later, end).end)

    def _before(self, start: Point, last: datetime, seek: Seek) -> Window:
        before = self._wall_clock(last, start)
        if start.certainty:
            return self._in_utc(self._dated(start, before.date(), seek)[0], start)
        walls = (_readings(start, before.date() - days * DAY)[0] for days in range(3))
        return self._in_utc(next(wall for wall in walls if wall.start < before), start)

    def _dated(self, point: Point, near: date, seek: Seek = "latest") -> list[Window]:
        return _readings(point, *days_of(point, self._wall_clock(self.now, point).date(), near, seek))

    def _wall_clock(self, moment: datetime, point: Point) -> datetime:
        return moment.astimezone(point.zone or self.zone).replace(tzinfo=None, fold=0)

    def _in_utc(self, wall: Window, point: Point) -> Window:
        """This returns the instants at which the clocks showed these times."""
        zone = point.zone or self.zone
        first = wall.start.replace(tzinfo=zone).astimezone(UTC)
        if point.clock and self._wall_clock(first, point) != wall.start:
            raise TimeError(faults.SKIPPED, time=f"{wall.start:%Y-%m-%d %H:%M}", zone=zone)
        return Window(first, wall.end.replace(tzinfo=zone, fold=int(bool(point.clock))).astimezone(UTC))


def _readings(point: Point, day: date, length: timedelta = DAY) -> list[Window]:
    """This returns what a Point can mean on a day, by the wall clock, with the plainest reading first."""
    midnight = datetime.combine(day, time())
    if point.clock:
        moments = (midnight + hour * HOUR + point.clock.past for hour in _hours(point, point.clock))
        return [Window(moment, moment) for moment in moments]
    if point.part:
        return [Window(midnight + point.part.first * HOUR, midnight + point.part.last * HOUR)]
    return [Window(midnight, midnight + length)]


def _hours(point: Point, clock: TimeOfDay) -> list[int]:
    either_half = 0 < clock.hour <= _HALF_DAY and not clock.exact
    hours = [clock.hour, clock.hour + _HALF_DAY] if either_half else [clock.hour]
    if point.meridiem:
        halves = (clock.hour % _HALF_DAY, clock.hour % _HALF_DAY + _HALF_DAY)
        hours = [
            hour
            for hour in (halves if clock.hour <= _HALF_DAY else hours)
            if point.meridiem.first <= hour <= point.meridiem.last
        ]
    if not hours:
        raise TimeError(faults.UNREAD, text=f"{clock.hour}:{clock.past.seconds // 60:02}")
    if point.part:
        first, last = point.part
        hours += [hour + _WHOLE_DAY for hour in hours if point.part == NIGHT]
        hours += [clock.hour + _HALF_DAY] if point.part == AFTERNOON and not point.meridiem else []
        return [min(hours, key=lambda hour: max(first - hour, hour - last, 0))]
    return hours
