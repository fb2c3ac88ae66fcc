"""These functions find the days that a Point names."""

from calendar import SUNDAY, monthrange
from datetime import date, timedelta
from typing import Literal

from ocimon.core.i18n import N_, _
from ocimon.core.periods import faults
from ocimon.core.periods.faults import TimeError
from ocimon.core.periods.point import Point
from ocimon.core.times import DAY

Seek = Literal["latest", "forward", "backward"]
"""What a Point leaves out comes from today, from the start of its range, or from the end."""

_WEEKDAY_NAMES = (
    *(N_("Monday"), N_("Tuesday"), N_("Wednesday"), N_("Thursday"), N_("Friday")),
    *(N_("Saturday"), N_("Sunday")),
)
_WEEK = 7
_MONTHS = 12
_MOST_ROLLED = 15 * DAY
"""`Dec 28 to 3` runs into January, but `Dec 22 to 20` is taken for a slip."""


def days_of(point: Point, today: date, near: date, seek: Seek = "latest") -> tuple[date, timedelta]:
    """This returns the first day that a Point names, and how long it lasts."""
    first, days = _days(point, today, near, seek)
    other_day = point.days_ago is not None and first != today - point.days_ago * DAY
    if other_day or point.weekday not in (None, first.weekday()):
        raise TimeError(faults.TWO_DAYS, date=first, weekday=_(_WEEKDAY_NAMES[first.weekday()]))
    if point.whole_week:
        # Whoever names a week by a Sunday counts weeks from Sunday.
        return first - first.weekday() % SUNDAY * DAY, _WEEK * DAY
    return first, days * DAY


def _days(point: Point, today: date, near: date, seek: Seek) -> tuple[date, int]:
    if month := _month(point, today, near):
        if point.day is None:
            return month, monthrange(month.year, month.month)[1]
        return _on_day(month, point.day), 1
    if point.day is not None:
        return _day_of_month(point.day, near, seek), 1
    if point.days_ago is not None:
        return today - point.days_ago * DAY, 1
    if point.weeks_ago is not None:
        monday = today - (today.weekday() + _WEEK * point.weeks_ago) * DAY
        return (monday, _WEEK) if point.weekday is None else (monday + point.weekday * DAY, point.days)
    if point.weekday is None:
        year = _year(point, today) or today.year
        return date(year, 1, 1), date(year, _MONTHS, 31).timetuple().tm_yday
    if point.last:
        near = today - point.days * DAY
    elif seek == "forward":
        return near + (point.weekday - near.weekday()) % _WEEK * DAY, point.days
    return near - (near.weekday() - point.weekday) % _WEEK * DAY, point.days


def _year(point: Point, today: date) -> int | None:
    return point.year if point.years_ago is None else today.year - point.years_ago


def _month(point: Point, today: date, near: date) -> date | None:
    """This returns the first day of the month that a Point names. Without a year it is the nearest."""
    if point.months_ago is not None:
        return _month_after(today, -point.months_ago)
    if point.month is None:
        return None
    if not 1 <= point.month <= _MONTHS:
        raise TimeError(faults.NO_SUCH_DATE, date=f"{point.month}/{point.day or 1}")
    if (year := _year(point, today)) is not None:
        return date(year, point.month, 1)
    if point.last and point.day is None and point.month == today.month:
        return _month_after(today, -_MONTHS)
    return _month_after(near, (point.month - near.month + _MONTHS // 2) % _MONTHS - _MONTHS // 2)


def _day_of_month(day: int, near: date, seek: Seek) -> date:
    if seek == "latest":
        return _on_day(_month_after(near, -1) if day > near.day else near, day)
    if day != near.day and (day < near.day) == (seek == "forward"):
        rolled = _on_day(_month_after(near, 1 if seek == "forward" else -1), day)
        if abs(rolled - near) <= _MOST_ROLLED:
            return rolled
    return _on_day(near, day)


def _month_after(day: date, count: int) -> date:
    """This returns the first day of the month that is `count` months after a day's own."""
    years, month = divmod(day.month - 1 + count, _MONTHS)
    return date(day.year + years, month + 1, 1)


def _on_day(month: date, day: int) -> date:
    try:
        return month.replace(day=day)
    except ValueError:
        raise TimeError(faults.NO_SUCH_DATE, date=f"{month:%Y-%m}-{day:02}") from None
