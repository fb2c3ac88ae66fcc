"""These functions settle what a time leaves open, from the other end of its range where it has one."""

from dataclasses import replace

from ocimon.core.periods import faults
from ocimon.core.periods.faults import TimeError
from ocimon.core.periods.point import LAST_HOUR, NOW, Point, TimeOfDay


def settled(point: Point) -> Point:
    """This returns a time that stands alone, with its bare number read as an hour."""
    if point.number is not None and point.day is not None and not point.part:
        raise TimeError(faults.DAY_OR_HOUR, text=point.number)
    return _with_number_read(point, NOW)


def settled_range(start: Point, end: Point) -> tuple[Point, Point]:
    """This returns both ends with their bare numbers read, and with month and day in one order."""
    if end == NOW:
        return settled(start), end
    # The year in "Nov 16-20, 2026" is that of the start's month.
    if _has_only_a_year(end) and (end.day or end.number) and start.month and start.year is None:
        start = replace(start, year=end.year, years_ago=end.years_ago)
        end = replace(end, year=None, years_ago=None)
    start, end = _in_order_of(start, end), _in_order_of(end, start)
    return _with_number_read(start, end), _with_number_read(end, start)


def with_shared_zone(point: Point, other: Point) -> Point:
    """In one phrase, a zone named once is that of both ends. A stamp's offset is not another date's."""
    if point.zone is None and (other.zone_is_named or not point.certainty):
        return replace(point, zone=other.zone)
    return point


def _in_order_of(point: Point, other: Point) -> Point:
    if point.order == "either" and other.order == "day first":
        return replace(point, month=point.day, day=point.month)
    return point


def _with_number_read(point: Point, other: Point) -> Point:
    """A bare number is what the other end is: a day beside a date, and an hour beside a time of day."""
    if point.flaw:
        raise TimeError(point.flaw.fault, text=point.flaw.text)
    if (number := point.number) is not None:
        if _is_a_day(point, other):
            point = replace(point, number=None, day=number)
        elif number <= LAST_HOUR and _is_an_hour(point, other):
            point = replace(point, number=None, clock=TimeOfDay(number))
        else:
            raise TimeError(faults.DAY_OR_HOUR, text=number)
    if point.day is not None and _has_only_a_year(point):
        raise TimeError(faults.NO_MONTH, day=point.day)
    return point


def _is_a_day(point: Point, other: Point) -> bool:
    if point.day is not None or point.days_ago is not None or point.part:
        return False
    if point.months_ago is not None or (other.months_ago is not None and other.number is not None):
        return True
    return other.day is not None and bool(point.clock or not (other.has_hours or other.number is not None))


def _is_an_hour(point: Point, other: Point) -> bool:
    if point.clock or _has_only_a_year(point):
        return False
    # "Mon 14" is as often a date, unless a plain hour follows it.
    if point.weekday is not None and point.day is None and not point.part:
        return other.has_hours or (other.number is not None and other.weekday is None)
    return bool(point.certainty or point.part or other.has_hours or other.number is not None or other == NOW)


def _has_only_a_year(point: Point) -> bool:
    return point.month is None and (point.year is not None or point.years_ago is not None)
