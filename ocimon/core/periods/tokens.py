"""The tokenizer splits folded text into keywords, lengths, bare numbers and the fields of a Point."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from ocimon.core.numerals import KANJI_DIGITS, KANJI_NUMBER, NUMBER, NUMBER_WORDS, ORDINAL, number, ordinal
from ocimon.core.periods import faults, words
from ocimon.core.periods.point import LAST_DAY, Flaw, TimeOfDay
from ocimon.core.periods.words import Fields
from ocimon.core.times import DAY, HOUR, MINUTE

MAX_TOKENS = 32
"""No time is longer than this, so the work at each place in a question is bounded."""
_LONGEST = 100_000 * DAY
"""A longer length is cut to this, which a datetime can hold and OCI still cannot."""
_REIWA = 2018
"""The Japanese era began in the year after this."""
_CENTURY = 2000
_LAST_MONTH = 12
_LAST_LATE_HOUR = 30
"""Japanese counts the small hours on from 24."""
_CONTEXT = 32
"""This many characters hold what comes before a token and settles its meaning."""
_COUNTED = (
    r"%|\+(?!\d)|percent|per cent|pct|[kmgt]i?b|iops|or (?:more|less)"
    "|hosts|instances|servers|machines|nodes|vms"
    "|パーセント|[台番件個つ割位倍回超]|以[上下]|未満|を[超越上下]|に[達満]"
)
"""A number before one of these is no time."""


@dataclass(frozen=True)
class Token:
    kind: str
    """This is a key of KEYWORDS, or one of field, modifier, number, figures, amount, unit and minus."""
    fields: Fields = field(default_factory=dict)
    length: timedelta | None = None
    """A field has one too if it can also be read as a length, as 「3日」 and `now-3d` can."""
    unit: timedelta = timedelta()
    """An amount is counted in this."""
    text: str = ""
    end: int = 0


Match = re.Match[str]
Reader = Callable[[Match], Token | None]
_RULES: list[tuple[re.Pattern[str], Reader]] = []


def fold_time(text: str) -> str:
    """This folds case, width and spacing, but keeps the capital of `1M`, which some use for a month."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    return "M".join(piece.casefold() for piece in re.split(r"(?<=\d)M(?![A-Za-z])", text))


def scan(text: str, position: int = 0) -> Iterator[Token]:
    """This yields the tokens from a position on, up to the first word that is not about time."""
    for _ in range(MAX_TOKENS):
        token = _token_at(text, position + text.startswith(" ", position))
        if token is None:
            return
        yield token
        position = token.end


@lru_cache(maxsize=4 * MAX_TOKENS)
def _token_at(text: str, position: int) -> Token | None:
    """The longest match wins, and of two as long, the earlier rule."""
    matches = [(match, read) for pattern, read in _RULES if (match := pattern.match(text, position))]
    for match, read in sorted(matches, key=lambda pair: -pair[0].end()):
        if token := read(match):
            return replace(token, text=match[0], end=match.end())
    return None


def _rule(pattern: str, first: bool = False) -> Callable[[Reader], Reader]:
    """This registers a function that reads a pattern's matches. No match ends inside a word or a number.

    A rule that comes `first` wins a tie, as the hour in `1800-2000` must against the year.
    """

    def register(read: Reader) -> Reader:
        whole = re.compile(rf"(?:{pattern})(?!(?<=[a-z])[a-z]|(?<=\d)\d)", re.ASCII)
        _RULES.insert(0 if first else len(_RULES), (whole, read))
        return read

    return register


def _word(pattern: str, token: Token) -> None:
    _rule(pattern)(lambda _: token)


def _fields(**fields: object) -> Token:
    return Token("field", {name: value for name, value in fields.items() if value is not None})


def _integer(text: str | None) -> int:
    return int(number(text)) if text else 0


def _follows(pattern: str, match: Match) -> bool:
    """This tells whether what stands just before a match fits a pattern."""
    return bool(re.search(f"(?:{pattern})$", match.string[max(match.start() - _CONTEXT, 0) : match.start()]))


def _precedes(pattern: str, match: Match) -> bool:
    return bool(re.compile(pattern).match(match.string, match.end()))


# Dates

_SMALL = rf"(?:\d\d?|{KANJI_NUMBER})"
_MONTH = "|".join(name[:3] for name in words.MONTHS)


@_rule(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
@_rule(r"(20\d\d)(0\d|1[0-2])([0-3]\d)")
def _year_first(match: Match) -> Token:
    return _fields(year=int(match[1]), month=int(match[2]), day=int(match[3]))


@_rule(r"(20\d\d)[-/](0\d|1[0-2])")
def _year_and_month(match: Match) -> Token:
    return _fields(year=int(match[1]), month=int(match[2]))


@_rule(r"(\d\d?)(/)(\d\d?)(?:/(\d{4}|\d\d))?(?!:)")
@_rule(r"(\d\d?)([-.])(\d\d?)\2(\d{4})")
def _year_last(match: Match) -> Token:
    """The month comes first, unless it cannot or the date is written with dots."""
    month, day = int(match[1]), int(match[3])
    year = int(match[4]) + (_CENTURY if len(match[4]) == 2 else 0) if match[4] else None
    if day <= _LAST_MONTH and (month > _LAST_MONTH or match[2] == "."):
        return _fields(year=year, month=day, day=month, order="day first")
    return _fields(year=year, month=month, day=day, order="either" if day <= _LAST_MONTH else None)


_ONWARD = " ?(?:to|until|through|から|[~〜–]| - ) ?"
_TO = " ?(?:to|until|through|から|[-~〜–]) ?"
_JOINED = f"(?:{_TO}| and )"
_DOTTED = r"\d\d?\.\d\d?\."


@_rule(rf"(0?[1-9]|1[0-2])-([0-2]\d|3[01])(?![:時日%]| ?(?:[ap]m|{_MONTH}))")
def _hyphenated(match: Match) -> Token | None:
    """`12-14` is two numbers, unless it stands where only a date can."""
    if _follows(rf"\d-\d\d{_ONWARD}|since ", match) or _precedes(
        rf"{_ONWARD}\d\d?-\d\d| \d\d?:\d\d|以降", match
    ):
        return _fields(month=int(match[1]), day=int(match[2]))
    return None


@_rule(r"(\d\d?)\.(?:(\d\d?)\.)?(?![\d.])")
def _dotted(match: Match) -> Token | None:
    """`28.12.` is a decimal at the end of a sentence, unless it stands where only a date can."""
    is_placed = not match.start() or _follows(rf"\d\.{_JOINED}|(?:since|on|from) ", match)
    if (match[2] and is_placed) or _precedes(_JOINED + _DOTTED, match):
        return _fields(day=int(match[1]), month=_integer(match[2]) or None)
    return None


@_rule(rf"(\d\d?)[-/]({_MONTH})[-/](\d{{4}})")
def _log_date(match: Match) -> Token:
    return _fields(year=int(match[3]), month=_MONTH.split("|").index(match[2]) + 1, day=int(match[1]))


@_rule(rf"(20\d\d|二[〇零][{KANJI_DIGITS}]{{2}})(?! ?(?:{_COUNTED}))年?|令和 ?({_SMALL}) ?年")
def _year(match: Match) -> Token:
    return _fields(year=_integer(match[1]) or _REIWA + _integer(match[2]))


@_rule(rf"({_SMALL}) ?月(?!曜)")
def _month(match: Match) -> Token:
    return _fields(month=_integer(match[1]))


@_rule(rf"({_SMALL}) ?日")
def _japanese_day(match: Match) -> Token | None:
    day = _integer(match[1])
    return Token("field", {"day": day}, day * DAY, DAY) if day <= LAST_DAY else None


@_rule(ORDINAL)
def _ordinal_day(match: Match) -> Token | None:
    return _fields(day=day) if (day := ordinal(match[0])) <= LAST_DAY else None


@_rule(r"(1[5-9]\d{8})(?<!000000)(?:\d{3}|\d{6}|\d{9}|\.\d{1,9})?")
def _epoch(match: Match) -> Token:
    """A round number of this size is a rate in bytes, not a time."""
    return _fields(instant=datetime.fromtimestamp(int(match[1]), UTC))


# Times of day

_HOUR = r"\d\d?|" + "|".join(word for word, value in NUMBER_WORDS.items() if 1 <= value <= 12)
_MERIDIEM = r"(?= ?[ap]\.?m(?![a-z]))"


@_rule(r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d{1,9})?)?")
@_rule(rf"(\d\d?)\.(\d\d)(){_MERIDIEM}")
@_rule(rf"({_HOUR})()()(?: o'?clock|{_MERIDIEM})")
@_rule(r"(?<=\dt)(\d\d)(\d\d)?(\d\d)?")
@_rule(r"(0\d)([0-5]\d)()")
@_rule(r"([01]\d|2[0-3])([0-5]\d)()(?= ?(?:z|utc|gmt|jst)(?![a-z]))")
@_rule(rf"({_SMALL}) ?時(?![間的]|停止)(?: ?(半|{_SMALL}(?= ?分(?!間)))(?: ?分)?(?:({_SMALL})秒)?)?")
def _clock(match: Match) -> Token:
    hour, second = _integer(match[1]), _integer(match[3])
    minute = 30 if match[2] == "半" else _integer(match[2])
    if hour > _LAST_LATE_HOUR or minute >= 60 or second >= 60:
        return _fields(clock=TimeOfDay(0), flaw=Flaw(faults.UNREAD, match[0]))
    return _fields(clock=TimeOfDay(hour, timedelta(minutes=minute, seconds=second), match[1][0] == "0"))


_FOUR_FIGURES = r"(?!202\d)(1\d|2[0-4])([0-5]\d)(?![.,]?\d)"
"""These are an hour and its minutes, and no year of late."""
_PLAIN_CLOCK = r"(?:\d?\d:\d\d|(?<!\d)0\d[0-5]\d)"


@_rule(rf"{_FOUR_FIGURES}(?! ?(?:{_COUNTED}))", first=True)
def _four_figures(match: Match) -> Token | None:
    """`1700` is a time only in a range. Unless the other end is plainly one, both may still be levels."""
    clock = _fields(clock=TimeOfDay(int(match[1]), int(match[2]) * MINUTE))
    if _follows(_PLAIN_CLOCK + _TO, match) or _precedes(_TO + _PLAIN_CLOCK, match):
        return clock
    if _follows(_FOUR_FIGURES + _JOINED, match) or _precedes(_JOINED + _FOUR_FIGURES, match):
        return replace(clock, kind="figures")
    return None


@_rule(rf"(half|(?:a )?quarter) (past|to) ({_HOUR})")
def _spoken_clock(match: Match) -> Token:
    hour, past = _integer(match[3]), HOUR / 2 if match[1] == "half" else HOUR / 4
    if hour > _LAST_LATE_HOUR:
        return _fields(clock=TimeOfDay(0), flaw=Flaw(faults.UNREAD, match[0]))
    return _fields(clock=TimeOfDay(hour, past if match[2] == "past" else -past))


# Zones

_OFFSET = r"(0?\d|1[0-4])(?::?([0-5]\d))?"
WESTERN_OFFSET = r"(?=\d\d:?00|0[239]:?30)(0\d|1[0-2]):?([03]0)"
"""These are the offsets that the zones west of UTC have."""
_ISO_DATE = r"\d{4}-?\d\d-?\d\d"


# `9:00 UTC-10:00 UTC` is a range.
@_rule(rf"(?:utc|gmt)( ?\+|[-−]){_OFFSET}(?![:\d]| ?(?:[ap]m|utc|gmt))")
def _named_offset(match: Match) -> Token:
    return _fields(zone=_zone(*filter(None, match.groups())), zone_is_named=True)


@_rule(rf"(?:(?<=\d)|(?<=[\dm] ))(\+){_OFFSET}")
def _offset(match: Match) -> Token:
    return _fields(zone=_zone(*filter(None, match.groups())))


@_rule(
    rf"(-)(?:{WESTERN_OFFSET}|(0\d|1[0-2]))(?![:\d]|/\d\d?(?!\d)| ?(?:[ap]m|{'|'.join(words.FIXED_ZONES)}))"
)
def _western_offset(match: Match) -> Token | None:
    """After a time of day, a minus sign begins a range unless the stamp is plainly a machine's."""
    stamps = rf"{_ISO_DATE}(?:t\d\d:?\d\d| \d\d:\d\d(?=:))[\d:.,]*"
    if match[2] and ":" not in match[0]:
        stamps += rf"|{_ISO_DATE} \d\d:\d\d|:\d\d "
    return _offset(match) if _follows(stamps, match) else None


def _zone(sign: str, hours: str, minutes: str = "0") -> timezone:
    offset = int(hours) * HOUR + int(minutes) * MINUTE
    return timezone(offset if "+" in sign else -offset)


@_rule(r"[a-z]{4,10}/[a-z_]{2,20}(?:/[a-z_]{2,20})?")
def _zone_by_name(match: Match) -> Token | None:
    name = _zone_names().get(match[0])
    return _fields(zone=ZoneInfo(name), zone_is_named=True) if name else None


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@_rule(words.AMBIGUOUS_ZONES)
def _ambiguous_zone(match: Match) -> Token:
    return _fields(zone=UTC, flaw=Flaw(faults.WHICH_ZONE, match[0].upper()))


# Lengths

_UNIT = f"(?:M|{'|'.join(words.UNITS)})"
_MONTHLY = (1, 2, 3, 4, 6, 9, 12)
"""These counts are as usual for months as for minutes."""


def _unit(text: str) -> timedelta:
    return next(unit for pattern, unit in words.UNITS.items() if re.fullmatch(pattern, text.lower()))


def _times(count: float, unit: timedelta) -> timedelta:
    return min(count, _LONGEST / unit) * unit


@_rule(rf"(half(?: an?)? |an? |半|{NUMBER}(?: and a half)?[ -]?)({_UNIT})(半| and a half)?")
def _amount(match: Match) -> Token | None:
    if match[0].isascii() and match[0].isalpha():
        return None  # "The ones" is not one second.
    word = match[1].strip(" -")
    whole = word.removesuffix(" and a half")
    count = 0.5 if word.startswith(("half", "半")) else 1 if word in ("a", "an") else number(whole)
    if match[3] or whole != word:
        count += 0.5
    unit, may_be_months = _unit(match[2]), match[2] == "M" and count in _MONTHLY
    flaws = {"flaw": Flaw(faults.MINUTES_OR_MONTHS, match[0])} if may_be_months else {}
    return Token("amount", flaws, _times(count, unit), unit)


_ISO_COUNT = r"(\d{1,9}(?:\.\d{1,9})?)"
_ISO_UNITS = tuple(map(_unit, ("y", "mo", "w", "d", "h", "m", "s")))


@_rule(
    rf"p(?=t?\d)(?:{_ISO_COUNT}y)?(?:{_ISO_COUNT}[mM])?(?:{_ISO_COUNT}w)?(?:{_ISO_COUNT}d)?"
    rf"(?:t(?:{_ISO_COUNT}h)?(?:{_ISO_COUNT}[mM])?(?:{_ISO_COUNT}s)?)?"
)
def _iso_duration(match: Match) -> Token | None:
    parts = [_times(float(n), unit) for n, unit in zip(match.groups(), _ISO_UNITS, strict=True) if n]
    return Token("amount", {}, sum(parts, timedelta())) if parts else None


@_rule(r"now-(\d{1,4})([dwmM])/([dwm])")
def _rounded(match: Match) -> Token | None:
    """Grafana writes yesterday as `now-1d/d`."""
    name = {"d": "days_ago", "w": "weeks_ago", "m": "months_ago"}[match[3]]
    return _fields(**{name: int(match[1])}) if match[2].lower() == match[3] else None


_word(rf"now ?[-−] ?(?=\d{{1,9}}(?:\.\d{{1,9}})? ?{_UNIT}(?![a-z]))", Token("minus"))


# Words

_A_LEVEL = rf" [\d.]++(?![-:/a-z]| [ap]m\b| (?:{_MONTH}|{'|'.join(words.MONTHS)})\b(?! \d\d?\b))"


@_rule("up to(?: the end of| and including)?")
def _up_to(match: Match) -> Token | None:
    """Before a bare number this is a comparison, unless a `from` waits for its end."""
    is_level = _precedes(_A_LEVEL, match) and not _follows(r"from (?:[a-z]+ )?\d\S* ", match)
    return None if is_level else Token("until")


for _kind, _pattern in words.KEYWORDS.items():
    _word(_pattern, Token(_kind))
for _pattern, _given in words.FIELDS.items():
    _word(_pattern, Token("field", _given))
for _pattern, (_name, _length) in words.ROLLING.items():
    _word(_pattern, Token("field", {_name: 1}, _length))
for _pattern, _named in (words.FIXED_ZONES | words.REGIONAL_ZONES).items():
    _word(_pattern, _fields(zone=_named, zone_is_named=True))
_rule("minute|hour|day|week|fortnight|month|year")(lambda match: Token("unit", {}, _unit(match[0])))
_rule(words.VAGUE)(lambda match: _fields(flaw=Flaw(faults.VAGUE, match[0])))
_rule(words.MODIFIERS)(lambda match: Token("modifier", {"flaw": Flaw(faults.VAGUE, match[0])}))


@_rule(rf"({_HOUR})(?![.:]\d|,\d{{3}}(?!\d)| ?(?:{_COUNTED}))")
@_rule(rf"({KANJI_NUMBER})(?=[~〜]|から)")
def _bare_number(match: Match) -> Token:
    return Token("number", {"number": _integer(match[1])})
