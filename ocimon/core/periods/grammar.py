"""The grammar says what a run of tokens states: a length, one time, or a stretch between two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone

from ocimon.core.periods import faults
from ocimon.core.periods.point import LAST_DAY, LAST_HOUR, NOW, Flaw, Point, TimeOfDay
from ocimon.core.periods.tokens import WESTERN_OFFSET, Token, scan
from ocimon.core.periods.words import Fields
from ocimon.core.times import DAY, HOUR

Tokens = Sequence[Token]

FILLERS = ("filler", "the", "at")
OPENERS = ("from", "since", "after", "between")
SEPARATORS = ("to", "until", "kara", "onward", "tilde", "slash", "dash")
"""The surest come first, since a dash may also stand before an offset."""
_USUAL_OFFSETS = range(3, 13)
"""These are the hours west of UTC at which people live."""
_LAST_MISTYPED_DAY = 39

_DAY_FIELDS = {"year", "years_ago", "month", "months_ago", "weeks_ago", "days_ago", "day", "weekday"}
_LONGER_THAN_A_DAY = [{"year"}, {"years_ago"}, {"month"}, {"months_ago"}, {"weeks_ago"}]
_LONGER_THAN_A_DAY += [{"year", "month"}, {"years_ago", "month"}]
"""These combinations of fields name more than a day, so no hour can go with them."""
_CONFLICTS = [{"weeks_ago", other} for other in _DAY_FIELDS - {"weeks_ago", "weekday"}]
_CONFLICTS += [{"months_ago", other} for other in ("year", "years_ago", "month", "days_ago")]
_CONFLICTS += [{"year", "years_ago"}]


@dataclass(frozen=True)
class TimePhrase:
    """A phrase has a length, a time `at`, or two of a start, an end and a length."""

    length: timedelta | None = None
    at: Point | None = None
    """With a length, this is the middle of it."""
    start: Point | None = None
    end: Point | None = None
    after: bool = False
    """The start's own day is left out."""
    before: bool = False
    """The end's own day is left out."""
    flaw: Flaw | None = None


def tokens_of(text: str) -> Tokens:
    """This returns the tokens of a whole folded text, or none if a part of it is not about time."""
    tokens = list(scan(text))
    return tokens if tokens and text[tokens[-1].end :] in ("", ".", "。") else ()


def phrase_of(tokens: Tokens) -> TimePhrase | None:
    """This returns the first reading of the tokens, trying each form of phrase in turn."""
    tokens = _without(tokens, "closer", "filler")
    if not tokens:
        return None
    forms = (_to_a_minute, _lasting, _both_ago, _range, _open, _within_a_day, _around, _at)
    return next((phrase for form in forms for phrase in form(tokens)), None)


def point_of(tokens: Tokens) -> Point | None:
    """This reads one time. Its fields may come in any order, but each only once."""
    tokens = _with_dashes_read(_with_ago_read(tokens))
    fields: Fields = {}
    for index, token in enumerate(tokens):
        # An opener may follow the day, as in "Monday from 9", but no number or hour.
        if token.kind in FILLERS or (
            token.kind in OPENERS and index and not fields.keys() & {"clock", "number"}
        ):
            continue
        given = _number(tokens, index) if token.kind == "number" else token.fields
        if token.kind == "recent" and _fields_at(tokens, index + 1).keys() & {"weekday", "month"}:
            given = {"last": True}
        if not given or token.kind == "amount" or (given.keys() & fields.keys()) - {"flaw"}:
            return None
        if fields.keys() & {"clock", "number"}:
            if given.keys() & _DAY_FIELDS and not fields.keys() & _DAY_FIELDS:
                fields["day_follows"] = True
            if given.keys() & {"meridiem", "part"}:
                fields["meridiem_follows"] = True
        fields = given | fields
    if "ago" in fields and not fields["ago"] % DAY and fields.keys() & {"clock", "part", "weekday"}:
        fields["days_ago"] = fields.pop("ago").days
    return Point(**fields) if _is_consistent(fields) and tokens[-1].kind != "modifier" else None


def _is_consistent(fields: Fields) -> bool:
    """This tells whether the fields can all describe one time."""
    said = fields.keys() - {"zone", "zone_is_named", "day_follows", "meridiem_follows"}
    days, hours = said & _DAY_FIELDS, said & {"clock", "part"}
    if "flaw" in said:
        return "zone" not in fields or len(said) > 1
    if said & {"ago", "instant"}:
        return len(said) == 1
    if "whole_week" in said:
        return "day" in said and not hours and "number" not in said
    if "meridiem" in said and "clock" not in said:
        return False
    if days in _LONGER_THAN_A_DAY:
        return not hours and ("number" not in said or days == {"year"} or days == {"months_ago"})
    if any(conflict <= days for conflict in _CONFLICTS) or ("month" in days and "day" not in days):
        return False
    return bool(days or hours or said & {"number", "next_day"}) and not ("days" in said and hours)


def _number(tokens: Tokens, index: int) -> Fields:
    """A number beside a month is its day, and one after `at` is an hour. Any other stays open."""
    value = tokens[index].fields["number"]
    before, after = _fields_at(tokens, index - 1), _fields_at(tokens, index + 1)
    if not any("day" in token.fields for token in tokens):
        follows_its_day = _fields_at(tokens, index - 2).get("number", 0) > LAST_HOUR
        if before.keys() == {"month"} and not follows_its_day:
            return {"day": value} if value <= _LAST_MISTYPED_DAY else {}
        has_its_day = "number" in _fields_at(tokens, index + 2) and value <= LAST_HOUR
        if after.keys() == {"month"} and not has_its_day:
            return {"day": value} if value <= LAST_DAY else {}
        if index == 2 and tokens[0].fields.keys() == {"month"} and tokens[1].kind == "from":
            return {"day": value}  # This is "December from 14".
    if index and tokens[index - 1].kind == "at":
        return {"clock": TimeOfDay(value)} if value <= LAST_HOUR else {}
    follows_an_hour = any("clock" in token.fields for token in tokens[:index])
    return {"number": value} if value <= _LAST_MISTYPED_DAY and not follows_an_hour else {}


def _fields_at(tokens: Tokens, index: int) -> Fields:
    return tokens[index].fields if 0 <= index < len(tokens) else {}


def _with_ago_read(tokens: Tokens) -> Tokens:
    """This joins a length and its `ago`, or the `now-` before it, into one field."""
    kinds = _kinds(tokens)
    if kinds[:1] in (["minus"], ["dash"]) and (phrase := _length(tokens[1:])):
        return [_ago(phrase)]
    if "ago" not in kinds:
        return tokens
    first = last = kinds.index("ago")
    while first and (tokens[first - 1].length is not None or kinds[first - 1] == "and"):
        first -= 1
    phrase = _length(tokens[first:last], surely=True)
    return [*tokens[:first], _ago(phrase), *tokens[last + 1 :]] if phrase else tokens


def _ago(phrase: TimePhrase) -> Token:
    return Token("field", {"ago": phrase.length} | ({"flaw": phrase.flaw} if phrase.flaw else {}))


def _is_day_and_month(tokens: Tokens) -> bool:
    """This tells whether the tokens are a date such as `30-Dec`."""
    said = {name for token in tokens for name in token.fields}
    return len(tokens) == 3 and tokens[1].kind == "dash" and said == {"month", "number"}


def _with_day_first(start: Tokens) -> Tokens:
    """The hours of a range stand next to each other, so the day of `14 Dec 9 to 10` is the 14th."""
    said = [token for token in start if token.kind not in FILLERS]
    if [set(token.fields) for token in said] == [{"number"}, {"month"}, {"number"}]:
        return [Token("field", {"day": said[0].fields["number"]}), *said[1:]]
    return start


def _with_dashes_read(tokens: Tokens) -> Tokens:
    """This reads the dash of `30-Dec`, and that of `2026-12-30 15:00-05:00`, which begins an offset."""
    if _is_day_and_month(tokens):
        return tokens[::2]
    if len(tokens) < 3 or tokens[-2].kind != "dash":
        return tokens
    before, after = tokens[-3].fields, tokens[-1].fields
    if (
        "year" in tokens[0].fields
        and "clock" in before.keys() & after
        and re.fullmatch(WESTERN_OFFSET, tokens[-1].text)
    ):
        hour, past, _ = after["clock"]
        return [*tokens[:-2], Token("field", {"zone": timezone(-hour * HOUR - past)})]
    return tokens


def _length(tokens: Tokens, surely: bool = False) -> TimePhrase | None:
    """This reads a length. 「3日」 is a date, unless a word beside it makes it `surely` a length."""
    tokens = [token for token in _without(tokens, "closer", "filler") if "zone" not in token.fields]
    while tokens and tokens[0].kind in ("the", "recent", "filler"):
        surely |= tokens.pop(0).kind == "recent"
    amounts = tokens[:1] + [token for token in tokens[1:] if token.kind != "and" and token.text != ","]
    lengths = [token.length for token in amounts if token.length is not None]
    if not lengths or len(lengths) < len(amounts) or tokens[-1].kind == "and":
        return None
    if len(amounts) > 1:
        tidy = set(_kinds(amounts[1:])) == {"amount"} and lengths[0] >= lengths[1]
        return TimePhrase(sum(lengths, timedelta())) if tidy else None
    [only] = amounts
    if (only.kind == "unit" or "day" in only.fields) and not surely:
        return None
    return TimePhrase(only.length, flaw=only.fields.get("flaw"))


def _to_a_minute(tokens: Tokens) -> Iterator[TimePhrase]:
    """This yields a range that ends at a minute of the hour, as 「14時30分から50分まで」 does."""
    body = _without(tokens, "made")
    if len(body) < 3 or body[-2].kind not in ("kara", "tilde", "dash") or not body[-1].text.endswith("分"):
        return
    start, minute = point_of(body[:-2]), body[-1].length
    if not (start and start.clock and minute and minute < HOUR):
        return
    if len(body) < len(tokens) or body[-2].kind != "kara":
        yield TimePhrase((minute - start.clock.past) % HOUR, start=start)
    elif timedelta() < start.clock.past < minute:
        yield TimePhrase(minute, start=start, flaw=Flaw(faults.MINUTE_OR_LENGTH, body[-1].text))


def _both_ago(tokens: Tokens) -> Iterator[TimePhrase]:
    """The ends of this range share their `ago` and come in either order: `between 2 and 4 hours ago`."""
    body = _without(tokens, "made")[tokens[0].kind in ("from", "between") :]
    if len(body) != 4 or body[-1].kind != "ago":
        return
    first, separator, last, _ = body
    one = first.fields["number"] * last.unit if first.kind == "number" else first.length
    separators = ("and",) if tokens[0].kind == "between" else SEPARATORS
    if one is not None and last.length and separator.kind in separators:
        near, far = sorted((one, last.length))
        yield TimePhrase(start=Point(ago=far), end=Point(ago=near), flaw=last.fields.get("flaw"))


def _lasting(tokens: Tokens) -> Iterator[TimePhrase]:
    """This yields a length, alone or with the time that it starts or ends at."""
    kinds = _kinds(tokens)
    # Alone, 「1日」 is "a day" far more often than the first of the month.
    is_a_day = len(tokens) == 1 and tokens[0].fields == {"day": 1}
    if phrase := _length(tokens[1:] if kinds[0] == "minus" else tokens, surely=is_a_day):
        yield phrase
    for index, kind in enumerate(kinds):
        left, right = tokens[:index], tokens[index + 1 :]
        if kind in ("kara", "onward", "slash", "for") and (phrase := _length(_without(right, "made"))):
            start = point_of(left[1:] if kinds[0] == "from" else left)
            may_be_an_hour = kinds[index - 2] == "from"
            if start and may_be_an_hour and start.number is not None and start.number <= LAST_HOUR:
                start = replace(start, number=None, clock=TimeOfDay(start.number))
            # "Over 90% yesterday for 10 minutes" says how long it lasted, not which minutes.
            if start and (kind != "for" or "from" in kinds or not (phrase.length or DAY) % DAY):
                yield replace(phrase, start=start)
        if kind in ("made", "thereabouts") and (phrase := _length(right)) and (point := point_of(left)):
            yield replace(phrase, end=point) if kind == "made" else _widened(phrase, point)
        # Without "the", "2 hours before 3pm" is a moment.
        stretch = kind in ("from", "until", "slash") or (kind in ("before", "after") and kinds[0] == "the")
        if stretch and (phrase := _length(left, surely=kinds[0] == "the")) and (point := point_of(right)):
            if kind in ("from", "after"):
                yield replace(phrase, start=point, after=kind == "after")
            else:
                yield replace(phrase, end=point, before=kind == "before")


def _widened(each_side: TimePhrase, middle: Point) -> TimePhrase:
    return replace(each_side, at=middle, length=2 * (each_side.length or timedelta()))


def _range(tokens: Tokens) -> Iterator[TimePhrase]:
    kinds = _kinds(tokens)
    body = _without(tokens, "made")[kinds[0] in OPENERS :]
    if _is_day_and_month(body):
        return
    for separator in ("and", *SEPARATORS) if "between" in kinds else SEPARATORS:
        for index in [index for index, token in enumerate(body) if token.kind == separator]:
            if (start := point_of(_with_day_first(body[:index]))) and (end := point_of(body[index + 1 :])):
                flaw = None if kinds[-1] == "made" else _flaw(body, separator, start, end)
                yield TimePhrase(start=start, end=end, after=kinds[0] == "after", flaw=flaw)


def _flaw(body: Tokens, separator: str, start: Point, end: Point) -> Flaw | None:
    """This returns what makes a range ambiguous, if its separator can also mean something else."""
    last = body[-1]
    if separator == "kara" and last.length and end == Point(day=last.length.days):
        is_later = last.length.days > (start.day or LAST_DAY)
        return None if is_later else Flaw(faults.DAY_OR_LENGTH, last.text)
    if separator == "dash" and start.clock and end.clock and end.clock <= start.clock:
        # The ends of a range are written alike, which those of "15:00-0500" are not.
        unlike = body[-3].text.count(":") > last.text.count(":") and re.fullmatch(WESTERN_OFFSET, last.text)
        is_offset = end.clock.hour in _USUAL_OFFSETS and (unlike or point_of(body))
        return Flaw(faults.END_OR_OFFSET, f"-{last.text}") if is_offset else None
    return None


def _open(tokens: Tokens) -> Iterator[TimePhrase]:
    """This yields a stretch of which only one end is given."""
    kinds = _kinds(tokens)
    if kinds[-1] in ("kara", "onward", "tilde"):
        if start := point_of(tokens[kinds[0] in OPENERS : -1]):
            yield TimePhrase(start=start, end=NOW)
    elif kinds[0] in ("since", "from", "after"):
        if start := point_of(tokens[1:]):
            yield TimePhrase(start=start, end=NOW, after=kinds[0] == "after")
    elif kinds[0] in ("until", "to", "before", "tilde") or kinds[-1] == "made":
        end = point_of(tokens[:-1] if kinds[-1] == "made" else tokens[1:])
        if end:
            yield TimePhrase(end=end)


def _within_a_day(tokens: Tokens) -> Iterator[TimePhrase]:
    """This yields the part of a day that is before or after an hour, as in `yesterday after 3pm`."""
    for index, kind in enumerate(_kinds(tokens)):
        if kind in ("since", "from", "after", "before") and (day := point_of(tokens[:index])):
            hour = point_of([*tokens[:index], *tokens[index + 1 :]])
            if hour and day.certainty and not day.clock and (hour.clock or hour.number is not None):
                yield TimePhrase(start=day, end=hour) if kind == "before" else TimePhrase(start=hour, end=day)


def _around(tokens: Tokens) -> Iterator[TimePhrase]:
    rest = [token for token in tokens if token.kind not in ("around", "thereabouts")]
    if len(rest) < len(tokens) and tokens[-1].kind != "around" and (point := _single(rest)):
        yield TimePhrase(HOUR, at=point)


def _at(tokens: Tokens) -> Iterator[TimePhrase]:
    if tokens[0].kind != "dash" and (point := _single(tokens)):
        yield TimePhrase(at=point)


def _single(tokens: Tokens) -> Point | None:
    """This reads one time that no `from` or `since` turns into the start of a stretch."""
    return None if set(_kinds(tokens)) & set(OPENERS) else point_of(tokens)


def _kinds(tokens: Tokens) -> list[str]:
    return [token.kind for token in tokens]


def _without(tokens: Tokens, *trailing: str) -> Tokens:
    while tokens and tokens[-1].kind in trailing:
        tokens = tokens[:-1]
    return tokens
