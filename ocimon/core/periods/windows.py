"""This module turns a tool's `window`, `start` and `end` into a Window that OCI can answer for."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo

from ocimon.core.i18n import _
from ocimon.core.input_limits import MAX_TEXT
from ocimon.core.periods import faults
from ocimon.core.periods.ends import settled, settled_range, with_shared_zone
from ocimon.core.periods.faults import TimeError
from ocimon.core.periods.grammar import TimePhrase, phrase_of, point_of, tokens_of
from ocimon.core.periods.instants import TimeResolver
from ocimon.core.periods.point import LAST_HOUR, NOW, Point
from ocimon.core.periods.sentences import whole_day_ago
from ocimon.core.periods.tokens import fold_time
from ocimon.core.times import HOUR, MINUTE, RETENTION, Window, clock_time


def resolve(
    window: str | None, start: str | None, end: str | None, *, now: datetime, zone: tzinfo, default: timedelta
) -> Window:
    """This finds the window that the arguments name. A length counts back from `end`, or on from `start`."""
    now = now.astimezone(UTC)
    given = _("{start} to {end}", start=start, end=end) if start and end else start or end or window or ""
    if max(len(text or "") for text in (window, start, end)) > MAX_TEXT:
        raise TimeError(faults.UNREAD, text=given)
    window, start, end = (fold_time(text or "") for text in (window, start, end))
    try:
        found = _window(window, start, end, TimeResolver(now, zone), default)
        first = clock_time(found.start, zone)
    except (ValueError, OverflowError):  # The calendar has no such year.
        raise TimeError(faults.UNREAD, text=given) from None
    if found.start > now or found.start == now < found.end:
        raise TimeError(faults.FUTURE, text=given, start=first)
    if found.length <= timedelta():
        raise TimeError(faults.BACKWARDS, text=given)
    if found.length < MINUTE:
        raise TimeError(faults.TOO_SHORT, text=window or given)
    # A page's 90-day range was worked out a moment before `now`.
    oldest = now - RETENTION
    if min(found.end, now) - found.start > RETENTION or found.start < oldest - HOUR or found.end <= oldest:
        raise TimeError(faults.TOO_OLD, text=given, start=first)
    return Window(max(found.start, oldest), min(found.end, now))


def _window(window: str, start: str, end: str, resolver: TimeResolver, default: timedelta) -> Window:
    phrase = _phrase(window, resolver) if window else TimePhrase()
    if phrase != TimePhrase(phrase.length):
        if start or end:
            raise TimeError(faults.NO_LENGTH, text=window)
        return _range_of(phrase, resolver, default)
    if not start:
        return _ending(_point(end) if end else NOW, phrase.length, resolver, default)
    if phrase.length is not None and not end:
        return _range_of(replace(phrase, start=_point(start)), resolver, default)
    found = resolver.between(*settled_range(_point(start), _point(end) if end else NOW))
    if phrase.length is not None and abs(found.length - phrase.length) > HOUR:
        raise TimeError(faults.MISFIT)
    return found


def _point(text: str) -> Point:
    tokens = tokens_of(text)
    if point := point_of([token for token in tokens if token.kind != "closer"]):
        return point
    phrase = phrase_of(tokens)
    if phrase is None or phrase != TimePhrase(phrase.length, flaw=phrase.flaw):
        raise TimeError(faults.UNREAD, text=text)
    return Point(ago=phrase.length, flaw=phrase.flaw)


def _phrase(text: str, resolver: TimeResolver) -> TimePhrase:
    if dated := _hyphenated_date(text, resolver):
        return TimePhrase(at=dated)
    phrase = phrase_of(tokens_of(text))
    # With nothing beside it, a number could be anything, and 25:00 is a slip.
    if phrase is None or re.fullmatch(r"\d\d?|(?:2[5-9]|30):[\d:]+", text):
        raise TimeError(faults.UNREAD, text=text)
    if phrase.flaw:
        raise TimeError(phrase.flaw.fault, text=phrase.flaw.text)
    if phrase.end and not phrase.start and phrase.length is None:
        raise TimeError(faults.NO_START, text=text)
    return TimePhrase(at=day) if (day := whole_day_ago(text)) else phrase


def _hyphenated_date(text: str, resolver: TimeResolver) -> Point | None:
    """`12-30` is a date and `9-17` is hours. `12-14` is refused while OCI still has that day."""
    if not (match := re.fullmatch(r"(\d\d?)-(\d\d)", text)):
        return None
    point, is_kept = Point(month=int(match[1]), day=int(match[2])), False
    if int(match[2]) > LAST_HOUR:
        return point
    with suppress(TimeError):
        is_kept = resolver.now - RETENTION <= resolver.span(point).start <= resolver.now
    if is_kept:
        raise TimeError(faults.DAY_OR_HOUR, text=text)
    return None


def _range_of(phrase: TimePhrase, resolver: TimeResolver, default: timedelta) -> Window:
    start, end, length = phrase.start, phrase.end, phrase.length
    if start and end:
        start, end = settled_range(with_shared_zone(start, end), with_shared_zone(end, start))
        found = resolver.between(start, end)
        return Window(_first(start, phrase, resolver), found.end) if phrase.after else found
    if start and length is not None:
        return resolver.lasting(start, _first(settled(start), phrase, resolver), length)
    if end and length is not None and phrase.before:
        return Window.ending(resolver.span(settled(end)).start, length)
    point = settled(end or phrase.at or NOW)
    if end or (length is None and point.is_moment):
        return _ending(point, length, resolver, default)
    found = resolver.span(point)
    margin = length / 2 if length and point.is_moment else timedelta()
    return Window(found.start - margin, found.end + margin)


def _first(start: Point, phrase: TimePhrase, resolver: TimeResolver) -> datetime:
    span = resolver.span(start)
    return span.end if phrase.after else span.start


def _ending(end: Point, length: timedelta | None, resolver: TimeResolver, default: timedelta) -> Window:
    last, now = resolver.span(settled(end)), resolver.now
    until = min(last.end, now) if last.start <= now else last.end
    if length is None:
        length = max(min(default, until - (now - RETENTION)), MINUTE)
    return Window.ending(until, length)
