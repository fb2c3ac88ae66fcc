"""These functions settle what a time leaves open, from the other end of its range where it has one."""

from dataclasses import replace

from ocimon.periods import faults
from ocimon.periods.faults import TimeError
from ocimon.periods.point import LAST_HOUR, NOW, Point, TimeOfDay


def settled(point: Point) -> Point:
    """Return a time that stands alone, with its bare number read as an hour."""
    if point.number is not None and point.day is not None and not point.part:
        raise TimeError(faults.DAY_OR_HOUR, text=point.number)
    return _with_number_read(point, NOW)


def settled_range(start: Point, end: Point) -> tuple[Point, Point]:
    """Return both ends with their bare numbers read, and with month and day in one order."""
    if end == NOW:
        return settled(start), end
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
    if point.doubt:
        raise TimeError(point.doubt.fault, text=point.doubt.text)
    if point.number is None:
        return point
    as_day = replace(point, number=None, day=point.number)
    could_be_day = point.day is None and point.days_ago is None and not point.part
    if point.months_ago is not None and could_be_day:
        return as_day
    if other.day is not None or other.months_ago is not None or other.year is not None:
        whole_day = not other.has_hours and (other.number is None or other.day is None)
        if could_be_day and (whole_day or point.clock or point.year):
            if other.day is None and other.number is None:
                raise TimeError(faults.DAY_OR_HOUR, text=point.number)
            return as_day
    beside_hour = other.has_hours or other.number is not None or other == NOW
    if point.clock or (point.year and point.day is None) or point.number > LAST_HOUR:
        raise TimeError(faults.DAY_OR_HOUR, text=point.number)
    if not (beside_hour or point.certainty or point.part):
        raise TimeError(faults.DAY_OR_HOUR, text=point.number)
    return replace(point, number=None, clock=TimeOfDay(point.number))
