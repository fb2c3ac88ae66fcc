"""These functions find a time inside a question, where a number is more often a count or a threshold."""

import re
from collections import Counter
from datetime import timedelta
from itertools import takewhile

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ocimon.core.periods.grammar import FILLERS, OPENERS, SEPARATORS, TimePhrase, Tokens, phrase_of, tokens_of
from ocimon.core.periods.point import LAST_HOUR, NOW, Point
from ocimon.core.periods.tokens import fold_time, scan
from ocimon.core.periods.words import MONTHS, WEEKDAYS
from ocimon.core.times import DAY

_CANNOT_BEGIN = ("filler", "closer", "thereabouts", "dash", "and", "to", "for")
_CANNOT_END = (*FILLERS, *OPENERS, "to", "until", "dash", "slash", "and", "for", "recent")
_CUT_SHORT = re.compile(r"(?<=[a-z0-9])(?:[a-z0-9_*]|-[a-z0-9])")
_SECOND_OF_A_PAIR = re.compile(r" ?(?:[-–~〜]|to|から) ?\d")
_EVERYDAY_WORDS = re.compile(r"may|mar|march|sat|sun|mon|wed|morning|afternoon|evening|night|20\d\d|1\d{9,}")
"""Alone, one of these is a time only after a word that introduces one."""
_INTRODUCTION = re.compile(r"(?<![a-z])(?:on|in|during|last|at)(?: the)? $")
_RANKING = re.compile(r"(?<![a-z])(?:top|bottom) $")
_A_NUMBER = re.compile(r"(?<![a-z0-9-])[\d.]+ ?$")
_PAUSES = (",", "、", "の")
_LOOK_BEHIND = 12
_MOST_ALIKE = 4
"""Each end of a range has at most two figures of a sort, such as a day and an hour as bare numbers."""
_ROWS_BY_ORDINAL = 5
"""Up to the fifth, an ordinal more often picks a row of the last answer than a day."""
_TIME_LIKE = re.compile(
    r"\d{1,4}(?:[-/:]\d{1,4})+[a-z]{0,2}|\d\d?(?:st|nd|rd|th)|q[1-4]|(?:week)?days?|weekends|nights?|quarter|20\d\d"
    r"|(?:minute|hour|week|month|year|morning|afternoon|evening)s?|"
    r"[ぁ-ゖ一-鿿]{0,3}[年月日時週曜朝夜晩昼旬頃][ぁ-ゖ一-鿿]{0,3}"
)
_LONG_NAMES = [name for name in (*MONTHS, *WEEKDAYS, "tomorrow", "midnight") if len(name) > len("march")]


def phrase_at(folded: str, position: int, compared: bool = False) -> str:
    """This returns the longest phrase of time that starts at a position in a folded sentence, or nothing.

    With `compared`, the words before it call for a level, as "over" and "between 10 and" do.
    """
    scanned = () if folded.startswith(" ", position) else scan(folded, position)
    tokens = list(takewhile(lambda token: token.kind != "figures", scanned))
    before = folded[max(position - _LOOK_BEHIND, 0) : position]
    if not tokens or tokens[0].kind in _CANNOT_BEGIN or _begins_with_a_count(tokens, before, compared):
        return ""
    for count in range(_most_tokens(tokens), 0, -1):
        last = tokens[count - 1]
        if last.kind in _CANNOT_END or _CUT_SHORT.match(folded, last.end):
            continue
        phrase = phrase_of(tokens[:count])
        if phrase and not _takes_in_a_count(phrase, tokens[:count], tokens[count:], folded):
            is_time = _is_surely_a_time(phrase, tokens[:count], tokens[count:], before)
            return folded[position : last.end] if is_time else ""
    return ""


def length_of(text: str) -> timedelta | None:
    """This returns the length that `90m`, `the last 2 hours` or 「過去3時間」 names, or else None."""
    phrase = _phrase(text)
    return phrase.length if phrase == TimePhrase(phrase.length) else None


def is_moment(text: str) -> bool:
    """A moment is an instant, such as `yesterday 15:00`, rather than a stretch of time."""
    phrase = _phrase(text)
    if phrase.at is None or phrase.length is not None or whole_day_ago(text):
        return False
    return phrase.at.is_moment


def whole_day_ago(text: str) -> Point | None:
    """Alone, `3 days ago` or `a week ago` names a whole day. As a start or an end it is an instant."""
    point = _phrase(text).at
    tokens = tokens_of(fold_time(text))
    in_days = any(token.unit >= DAY for token in tokens) and any(token.kind == "ago" for token in tokens)
    if point and point.ago and not point.ago.seconds and in_days:
        return Point(days_ago=point.ago.days, zone=point.zone)
    return None


def has_bare_hours(text: str) -> bool:
    """This tells whether both ends of a range are bare numbers, as in `9 to 10 yesterday`."""
    phrase = _phrase(text)
    return all(end and end.number is not None and not end.zone for end in (phrase.start, phrase.end))


def has_part_of_day(text: str) -> bool:
    return any("part" in token.fields for token in tokens_of(fold_time(text)))


def is_time(text: str) -> bool:
    return _phrase(text) != TimePhrase()


def is_time_word(word: str) -> bool:
    """This tells whether a word that was not understood is about time, and so is no instance's name."""
    if _TIME_LIKE.fullmatch(word) or process.extractOne(
        word, _LONG_NAMES, scorer=OSA.distance, score_cutoff=1
    ):
        return True
    kinds = {token.kind for token in tokens_of(word)}
    return not kinds.isdisjoint(("since", "until", "ago", "onward"))


def _phrase(text: str) -> TimePhrase:
    return phrase_of(tokens_of(fold_time(text))) or TimePhrase()


def _most_tokens(tokens: Tokens) -> int:
    """No phrase is longer than this, so a run of figures is not parsed at every length."""
    seen = Counter[frozenset[str]]()
    for index, token in enumerate(tokens):
        sort = frozenset(token.fields)
        seen[sort] += 1
        if sort and seen[sort] > _MOST_ALIKE:
            return index
    return len(tokens)


def _begins_with_a_count(tokens: Tokens, before: str, compared: bool) -> bool:
    """The first number is no time in `top 5 December`, `over 20 - Dec 14` or `over 2000 on Monday`."""
    first, kinds = tokens[0], [token.kind for token in tokens[1:3]]
    if first.kind in SEPARATORS:
        return not first.text.isalpha() and bool(_A_NUMBER.search(before))
    if first.fields.keys() == {"year"} and first.text.isdigit():
        return compared
    if first.kind != "number":
        return False
    # "Over 20 Dec" and "over 14-18 Dec" are dates.
    is_dated = any("month" in token.fields for token in tokens[1:2]) and not _is_a_date(tokens[1:])
    is_paired = kinds[1:] == ["number"] and kinds[0] in SEPARATORS
    return bool(_RANKING.search(before)) or (compared and not (is_dated or is_paired))


def _is_a_date(tokens: Tokens) -> bool:
    """This tells whether the tokens begin with a month and its day."""
    return [set(token.fields) for token in tokens[:2]] in ([{"month"}, {"number"}], [{"month"}, {"day"}])


def _takes_in_a_count(phrase: TimePhrase, tokens: Tokens, rest: Tokens, folded: str) -> bool:
    """This tells whether a phrase reads as a day or an hour some bare number that is a count or a level."""
    at, start, end = phrase.at, phrase.start, phrase.end
    # Beside a day, a number is an hour only in a range, or after "at", "around" or "since".
    if at:
        return at.number is not None and (phrase.length is None or tokens[0].kind == "number")
    bare = [point for point in (start, end) if point and point.number is not None]
    if (bare and _ends_inside_a_pair(tokens, folded)) or _ends_inside_a_date(tokens, rest):
        return True
    return len(bare) == 2 and not bare[0].clock and not _are_hours(bare[0], bare[1], tokens, rest)


def _ends_inside_a_pair(tokens: Tokens, folded: str) -> bool:
    """`Since Monday` is all the time that there is in `since Monday between 10 and 20%`."""
    *earlier, last = tokens[:-1] if tokens[-1].kind in SEPARATORS else tokens
    opened = bool(earlier) and earlier[-1].kind == "between"
    return last.kind == "number" and (opened or bool(_SECOND_OF_A_PAIR.match(folded, last.end)))


def _ends_inside_a_date(tokens: Tokens, rest: Tokens) -> bool:
    """`10 to 20 Dec 14` has no 20 December."""
    return [token.kind for token in tokens[-2:-1]] == ["number"] and _is_a_date([tokens[-1], *rest])


def _are_hours(start: Point, end: Point, tokens: Tokens, rest: Tokens) -> bool:
    """Two bare numbers are hours of the one day that they touch, and levels beside any other time."""
    kinds = [token.kind for token in tokens]
    if "since" in kinds or "after" in kinds or ("from" in kinds and "between" in kinds):
        return False
    if start == Point(number=start.number):
        goes_on = bool(rest) and rest[0].kind in SEPARATORS and kinds[-1] != "number"
        if goes_on or any(token.text in _PAUSES for token in tokens[3:5]):
            return False
    return all(
        point.days == 1 and point.months_ago is None and not point.clock and (point.number or 0) <= LAST_HOUR
        for point in (start, end)
    )


def _is_surely_a_time(phrase: TimePhrase, tokens: Tokens, rest: Tokens, before: str) -> bool:
    kinds = {token.kind for token in tokens}
    said = [token for token in tokens if token.fields or token.length is not None]
    if [token.kind for token in tokens] == ["number", "dash", "number"]:
        return before.endswith("on ")
    if all(token.kind == "number" for token in said):
        goes_on = any(token.kind in SEPARATORS for token in (*tokens, *rest[:1]))
        opens = tokens[0].kind == "since" or (tokens[0].kind in ("at", "from", "after") and not goes_on)
        return opens and "around" not in kinds and said[0].text.isdigit()
    if all(token.fields.get("ago") == NOW.ago for token in said):
        return False
    if [token.text for token in tokens] == ["at", "first"]:
        return False
    if len(said) > 1 or kinds - {"field", "the"}:
        return True
    [only] = said
    introduced = bool(_INTRODUCTION.search(before))
    if only.fields.keys() == {"day"} and only.text.isascii():
        return only.fields["day"] > _ROWS_BY_ORDINAL or (before.endswith("on ") and only.text[0].isdigit())
    return introduced or not _EVERYDAY_WORDS.fullmatch(only.text.rstrip("."))
