"""Reading times as people say them, in English and Japanese, in the viewer's zone.

An hour without am or pm is on the 24-hour clock, unless a part of the day or the start of its range says
otherwise. A time without a day is its most recent occurrence. A night lasts from 18:00 to 06:00.
"""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from ocimon.errors import InputError
from ocimon.numerals import NUMBER, number
from ocimon.text import fold
from ocimon.times import DAY, HOUR, MINUTE, RETENTION, Window

_ACCEPTED = (
    "Give a length such as 30m, 24h or 7d; an ISO 8601 time; or words such as 'today', 'yesterday 15:00', "
    "'last night', 'since 9', '2 to 3 last night' or 「過去3時間」."
)

_UNITS = {
    "minutes?|mins?|m|分": MINUTE,
    "hours?|hrs?|h|時間": HOUR,
    "days?|d|日": DAY,
    "weeks?|wks?|w|週": 7 * DAY,
    "months?|mo|[かヶケカヵ]月": 30 * DAY,
    "years?|y|年": 365 * DAY,
    "seconds?|secs?|s|秒": MINUTE / 60,
}
_DAYS_AGO = {
    "(?:the )?day before yesterday|一昨日|おととい": 2,
    "yesterday|last night|overnight|昨日|きのう|昨夜|昨晩|ゆうべ": 1,
    "today|tonight|this (?:morning|afternoon|evening)|今日|本日|きょう|今朝|けさ|今夜|今晩": 0,
    "tomorrow|明日": -1,
}
_PARTS = {
    "morning|朝|けさ|午前中?|未明": (0, 12),
    "afternoon|午後": (12, 18),
    "evening|夕方": (16, 24),
    "night|深夜|夜中|夜間|夜|晩|ゆうべ": (18, 30),
}
_WEEKDAYS = [
    f"{english}day|{japanese}曜日?"
    for english, japanese in zip(
        ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun"), "月火水木金土日", strict=True
    )
]
_MONTHS = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? "
    "oct(?:ober)? nov(?:ember)? dec(?:ember)?"
)
_ZONES = {"utc": UTC, "gmt": UTC, "jst": timezone(9 * HOUR)}


def _any(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"


_UNIT, _MONTH = _any(_UNITS), _any(_MONTHS.split())
_AMOUNT = rf"(half an? |an? |半|{NUMBER}[ -]?)({_UNIT})(?![a-z])間?(半)?"
_RECENT = "(?:(?:the )?(?:last|past|previous) |(?:過去|直近|最近|ここ|この)の? ?)"
_LENGTH = rf"(?:{_RECENT}?{_AMOUNT}(?: ?{_AMOUNT})*(?:以内)?|{_RECENT}(?:half )?{_UNIT})"
_CALENDAR = "this week|this month|今週|今月|先週|先月"
_DATE = (
    rf"\d{{4}}[-/年]\d\d?[-/月]\d\d?日?|\d\d?月\d\d?日|{_MONTH} \d\d?(?:st|nd|rd|th)?"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH}"
)
_DAY = rf"(?:on )?{_any([*_DAYS_AGO, _DATE, f'(?:last )?{_any(_WEEKDAYS)}'])}(?:[ の]?{_any(_PARTS)})?"
_CLOCK = (
    r"(?:noon|midnight|正午|\d\d?(?::\d\d){0,2} ?[ap]\.?m\.?|\d\d? o'clock"
    r"|(?:午前|午後|朝|夕方|深夜|夜)?の?\d\d?(?:時(?!間)(?:半|\d\d?分)?|(?::\d\d){1,2}))"
)
_HOUR = rf"(?:{_CLOCK}|(?:2[0-4]|[01]?\d)(?![\d%:]|\.\d| ?%| percent))"
_ISO = r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d)?"
_AGO = rf"{_AMOUNT}(?: ?{_AMOUNT})*(?: ago|前)"
_NOW = "now|現在|今"


def _moment_pattern(clock: str) -> str:
    return rf"(?:{_ISO}|{_AGO}|{_DAY}(?:,? at |[ の])?{clock}|(?:at )?{clock}(?: {_DAY})?|{_DAY})"


_MOMENT = _moment_pattern(_HOUR)
_RANGE = (
    rf"(?:(?P<day>{_DAY}),? (?=from|between))?(?:from |(?P<between>between ))?(?P<start>{_MOMENT})"
    rf"(?: (?:to|until|till|through|(?(between)and|to)) | ?(?:[-–~〜/]|から) ?)"
    rf"(?P<end>{_MOMENT}|{_NOW})(?:まで)?(?:の間)?"
)
_SINCE = rf"(?:since|from|after) (?P<start>{_MOMENT})|(?P<start_ja>{_MOMENT})(?:から|以降|以来)"
# In a sentence a bare number is an hour only beside "at", "since" or a range: not in "top 5 yesterday".
_AT = rf"{_moment_pattern(_CLOCK)}|(?:{_DAY} )?at {_HOUR}(?: {_DAY})?"
_AROUND = rf"(?:{_DAY} )?(?:at )?(?:around|about) (?:{_AT}|{_HOUR} {_DAY})|(?:{_AT})(?:頃|ごろ|前後)"
_PHRASES = [
    re.compile(rf"(?:{form})(?: ?{_any(_ZONES)})?(?!(?<=[a-z0-9])[a-z0-9])")
    for form in (_LENGTH, _CALENDAR, _RANGE, _SINCE, _AROUND, _AT)
]


def phrase_at(folded: str, position: int) -> str:
    """The longest phrase of time that starts at a position in a folded sentence, or nothing."""
    phrase = max((m[0] for form in _PHRASES if (m := form.match(folded, position))), key=len, default="")
    two_numbers = re.fullmatch(r"(?:from |between )?\d+(?: \w+ | ?\W ?|から)\d+(?:まで)?(?:の間)?", phrase)
    return "" if two_numbers else phrase


def length_of(text: str) -> timedelta | None:
    """The length that `90m`, `the last 2 hours` or 「過去3時間」 names. None for any other text."""
    text = fold(text)
    if not re.fullmatch(_LENGTH, text):
        return None
    if not re.search(_AMOUNT, text):
        text = re.sub(f"^{_RECENT}(half )?", lambda match: "0.5" if match[1] else "1", text)
    length = timedelta()
    for match in re.finditer(_AMOUNT, re.sub(f"^{_RECENT}", "", text)):
        word = match[1].strip(" -")
        count = 0.5 if word.startswith(("half", "半")) else 1 if word in ("a", "an") else number(word)
        unit = next(unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, match[2]))
        length += (min(count, 1e5 * (DAY / unit)) + (0.5 if match[3] else 0)) * unit
    return length


def is_moment(text: str) -> bool:
    """Whether the text names an instant, such as `yesterday 15:00`, rather than a stretch of time."""
    text = re.sub(f" ?{_any(_ZONES)}$", "", fold(text))
    return bool(re.fullmatch(f"{_MOMENT}|{_NOW}", text)) and not re.fullmatch(rf"{_DAY}|\d+", text)


def resolve(
    window: str | None, start: str | None, end: str | None, *, now: datetime, zone: tzinfo, default: timedelta
) -> Window:
    """The window that a tool's arguments name. A length counts back from `end`, or on from `start`."""
    words = [fold(text or "") for text in (window, start, end)]
    for name, named in _ZONES.items():
        if any(text.endswith(name) for text in words):
            zone, words = named, [text.removesuffix(name).strip() for text in words]
    given = " to ".join(filter(None, (start, end))) or window
    try:
        found = _window(words[0], words[1], words[2], now.astimezone(zone), default)
    except (ValueError, OverflowError):
        shown = ", ".join(f"'{text[:60]}'" for text in (window, start, end) if text)
        raise InputError(f"The time {shown} could not be read.", _ACCEPTED) from None
    if found.start > now or found.start == now < found.end:
        raise InputError(f"The time '{given}' is in the future.", "Ask about a time that has passed.")
    if found.length <= timedelta():
        raise InputError(f"The time '{given}' must end after it starts.", _ACCEPTED)
    # A page's 90-day range was worked out a moment before `now`.
    if found.length > RETENTION or found.start < now - RETENTION - HOUR:
        raise InputError("OCI keeps metrics for 90 days.", "Ask about a time within the last 90 days.")
    return Window(max(found.start, now - RETENTION).astimezone(UTC), min(found.end, now).astimezone(UTC))


def _window(window: str, start: str, end: str, now: datetime, default: timedelta) -> Window:
    length = length_of(window)
    if window and length is None:
        if start or end:
            raise InputError(f"'{window[:60]}' is no length to count from a start or an end.", _ACCEPTED)
        if not is_moment(window):
            return _stretch(window, now)
        end = window
    if start and length is not None and not end:
        first = _moment(start, now).start
        return Window(first, first + length)
    if start:
        found = _range(start, end or "now", now)
        if length is not None and abs(found.length - length) > HOUR:
            raise InputError("The window does not fit the start and the end.", "Give two of the three.")
        return found
    last = _moment(end or "now", now)
    until = min(last.end, now.astimezone(UTC)) if last.start <= now else last.end
    if length is None:
        length = max(min(default, until - (now.astimezone(UTC) - RETENTION)), MINUTE)
    return Window.ending(until, length)


def _stretch(text: str, now: datetime) -> Window:
    if re.fullmatch(f"{_DAY}|{_CALENDAR}", text):
        return _moment(text, now)
    if match := re.fullmatch(_RANGE, text):
        return _range(f"{match['day'] or ''} {match['start']}".strip(), match["end"], now)
    if match := re.fullmatch(_SINCE, text):
        return _range(match["start"] or match["start_ja"], "now", now)
    if re.fullmatch(_AROUND, text):
        middle = _moment(re.sub("(?:around|about) |頃|ごろ|前後", "", text), now)
        return Window(middle.start - HOUR / 2, middle.end + HOUR / 2)
    raise ValueError(text)


def _range(start: str, end: str, now: datetime) -> Window:
    """Each end borrows what it lacks from the other: the day in "2 to 3 last night", pm in "2 to 3pm"."""
    day = re.search(_DAY, end)
    if day and re.fullmatch(f"(?:at )?{_HOUR}", start) and is_moment(end):
        start, end = (
            f"{start} {day[0]}",
            end if re.fullmatch(_ISO, end) else end.replace(day[0], "").strip("の, "),
        )
    first = _moment(start, now).start
    if not re.fullmatch(f"(?:at )?{_HOUR}", end):
        last = _moment(end, now).end
    else:
        local = first.astimezone(now.tzinfo).replace(tzinfo=None)
        last = _instant(min(t for t in _occurrences(end, local) if t > local), now, fold=1)
    hour = re.sub(_DAY, "", start).strip()
    if hour.isdigit() and int(hour) < 12 and re.search(r"\d ?p\.?m", end) and last - first > 12 * HOUR:
        return _range(re.sub(rf"\b{hour}\b(?![-/])", f"{hour}pm", start, count=1), end, now)
    return Window(first, last)


def _moment(text: str, now: datetime) -> Window:
    """All the instants that the text can name: one, a whole day, or an hour that occurs twice."""
    if re.fullmatch(_NOW, text):
        return Window.ending(now.astimezone(UTC), timedelta())
    if (ago := length_of(re.sub("^(?:now ?)?- ?| ago$|前$", "", text))) is not None:
        return Window.ending(now.astimezone(UTC) - ago, timedelta())
    local = now.replace(tzinfo=None)
    if re.fullmatch(f"{_DAY}|{_CALENDAR}", text):
        first, last = (edge.replace(tzinfo=now.tzinfo).astimezone(UTC) for edge in _day(text, local))
        return Window(first, last)
    if re.fullmatch(_ISO, text):
        moment = datetime.fromisoformat(text.upper())
    elif not re.fullmatch(_MOMENT, text):
        raise ValueError(text)
    elif day := re.search(_DAY, text):
        first, last = _day(day[0], local)
        clock = text.replace(day[0], "")
        moment = min(t for t in _occurrences(clock, first) if first <= t <= last)
    else:
        moment = _occurrences(text, local)[0]
        moment -= DAY if moment > local else timedelta()
    return Window(_instant(moment, now, fold=0), _instant(moment, now, fold=1))


def _instant(moment: datetime, now: datetime, fold: int) -> datetime:
    if moment.tzinfo:
        return moment.astimezone(UTC)
    instant = moment.replace(tzinfo=now.tzinfo, fold=fold).astimezone(UTC)
    if instant.astimezone(now.tzinfo).replace(tzinfo=None) != moment:
        raise InputError(f"The clocks skipped {moment:%Y-%m-%d %H:%M} in {now.tzinfo}.", "Name another time.")
    return instant


def _occurrences(clock: str, day: datetime) -> list[datetime]:
    """What a time of day can mean on a day and the next, the plainest reading first."""
    clock = re.sub("noon|正午", "12:00", clock.replace("midnight", "0:00").replace("半", "30"))
    hour, minute, second = [*map(int, re.findall(r"\d+", clock)), 0, 0][:3]
    if hour > 24 or minute > 59 or second > 59:
        raise ValueError(clock)
    if re.search(r"p\.?m|午後|夕方", clock) or ("夜" in clock and 6 <= hour < 12):
        hours = [hour % 12 + 12]
    elif re.search(r"a\.?m|午前|朝|夜", clock) and hour <= 12:
        hours = [hour % 12]
    else:
        hours = [hour, hour + 12] if 0 < hour <= 12 and not re.search(r"0\d:", clock) else [hour]
    midnight = day.replace(hour=0, minute=minute, second=second, microsecond=0, fold=0)
    return [midnight + days * DAY + hour * HOUR for days in (0, 1) for hour in hours]


def _day(text: str, now: datetime) -> tuple[datetime, datetime]:
    """The wall-clock edges of a day, a part of one, a week or a month."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if re.fullmatch(_CALENDAR, text):
        weekly = re.search("week|週", text)
        first = today - (today.weekday() if weekly else today.day - 1) * DAY
        before = first - 7 * DAY if weekly else (first - DAY).replace(day=1)
        return (before, first) if text.startswith("先") else (first, today + DAY)
    if date := re.search(_DATE, text):
        months = [n for n, name in enumerate(_MONTHS.split(), start=1) if re.search(name, date[0])]
        *year, month, day_of_month = *months, *map(int, re.findall(r"\d+", date[0]))
        this_year = today.year - ((month, day_of_month) > (today.month, today.day))
        day = today.replace(year[0] if year else this_year, month, day_of_month)
    elif weekdays := [n for n, name in enumerate(_WEEKDAYS) if re.search(name, text)]:
        day = today - ((today.weekday() - weekdays[0]) % 7 or (7 if "last" in text else 0)) * DAY
    elif re.search("tonight|今夜|今晩", text) and now.hour < 6:
        day = today - DAY
    else:
        day = today - next(ago for words, ago in _DAYS_AGO.items() if re.search(words, text)) * DAY
    first_hour, last_hour = next(
        (hours for words, hours in _PARTS.items() if re.search(words, text)), (0, 24)
    )
    return day + first_hour * HOUR, day + last_hour * HOUR
