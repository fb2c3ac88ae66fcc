"""These functions find a time inside a question, where a number is more often a count or a threshold."""

import re
from datetime import timedelta

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ocimon.periods.grammar import GLUE, OPENERS, SEPARATORS, Phrase, Tokens, phrase_of, tokens_of
from ocimon.periods.point import NOW, Point
from ocimon.periods.tokens import fold_time, scan
from ocimon.periods.words import MONTHS, WEEKDAYS

_CANNOT_BEGIN = ("glue", "closer", "thereabouts", "dash", "and", "to", "for")
_CANNOT_END = (*GLUE, *OPENERS, "to", "until", "dash", "slash", "and", "for", "recent")
_CUT_SHORT = re.compile(r"(?<=[a-z0-9])(?:[a-z0-9_*]|-[a-z0-9])")
_DAY_OR_DAYS = re.compile(r"[0-9一二三四五六七八九十]{1,3}日(?:平均|連続)")
"""「7日平均」 may be the mean on the 7th, or over seven days."""
_EVERYDAY_WORDS = re.compile(r"may|mar|march|sat|sun|mon|wed|morning|afternoon|evening|night|20\d\d|1\d{9,}")
"""Alone, one of these is a time only after a word that introduces one."""
_INTRODUCTION = re.compile(r"(?<![a-z])(?:on|in|during|last|at)(?: the)? $")
_RANKING = re.compile(r"(?<![a-z])(?:top|bottom) $")
_LOOK_BEHIND = 12
_MOST_NUMBERS = 4
"""Each end of a range has at most a day and an hour as bare numbers."""
_ROWS_BY_ORDINAL = 5
"""Up to the fifth, an ordinal more often picks a row of the last answer than a day."""
_TIME_LIKE = re.compile(
    r"\d{1,4}(?:[-/:]\d{1,4})+[a-z]{0,2}|\d\d?(?:st|nd|rd|th)|q[1-4]|(?:week)?days?|weekends|nights?|quarter|20\d\d"
    r"|(?:minute|hour|week|month|year|morning|afternoon|evening)s?|"
    r"[ぁ-ゖ一-鿿]{0,3}[年月日時週曜朝夜晩昼旬頃][ぁ-ゖ一-鿿]{0,3}"
)
_LONG_NAMES = [name for name in (*MONTHS, *WEEKDAYS, "tomorrow", "midnight") if len(name) > len("march")]


def phrase_at(folded: str, position: int) -> str:
    """Return the longest phrase of time that starts at a position in a folded sentence, or nothing."""
    tokens = [] if folded.startswith(" ", position) else list(scan(folded, position))
    before = folded[max(position - _LOOK_BEHIND, 0) : position]
    if _DAY_OR_DAYS.match(folded, position):
        return ""
    if not tokens or tokens[0].kind in _CANNOT_BEGIN or _begins_with_a_count(tokens, before):
        return ""
    numbers = [index for index, token in enumerate(tokens) if token.kind == "number"]
    for count in range(min(numbers[_MOST_NUMBERS:], default=len(tokens)), 0, -1):
        last = tokens[count - 1]
        if last.kind in _CANNOT_END or _CUT_SHORT.match(folded, last.end):
            continue
        phrase = phrase_of(tokens[:count])
        if phrase and not _ends_with_a_count(phrase):
            is_time = _is_surely_a_time(phrase, tokens[:count], tokens[count:], before)
            return folded[position : last.end] if is_time else ""
    return ""


def length_of(text: str) -> timedelta | None:
    """Return the length that `90m`, `the last 2 hours` or 「過去3時間」 names, or else None."""
    phrase = _phrase(text)
    return phrase.length if phrase == Phrase(phrase.length) else None


def is_moment(text: str) -> bool:
    """Return whether the text names an instant, such as `yesterday 15:00`, rather than a stretch of time."""
    phrase = _phrase(text)
    if phrase.at is None or phrase.length is not None or whole_day_ago(text):
        return False
    return phrase.at.is_moment


def whole_day_ago(text: str) -> Point | None:
    """Return the day that `3 days ago` names when it stands alone. As a start or an end it is an instant."""
    point = _phrase(text).at
    if point and point.ago and not point.ago.seconds and re.search("days? ago|日前", fold_time(text)):
        return Point(days_ago=point.ago.days, zone=point.zone)
    return None


def is_time_word(word: str) -> bool:
    """Return whether a word that was not understood is about time, and so is no instance's name."""
    if _TIME_LIKE.fullmatch(word) or process.extractOne(
        word, _LONG_NAMES, scorer=OSA.distance, score_cutoff=1
    ):
        return True
    kinds = {token.kind for token in tokens_of(word)}
    return not kinds.isdisjoint(("since", "until", "ago", "onward"))


def _phrase(text: str) -> Phrase:
    return phrase_of(tokens_of(fold_time(text))) or Phrase()


def _begins_with_a_count(tokens: Tokens, before: str) -> bool:
    """The first number is no day in `top 5 December` or `over 20 Dec 14`."""
    said = [set(token.fields) for token in tokens[:3]]
    if tokens[0].kind != "number":
        return False
    return bool(_RANKING.search(before)) or said in (
        [{"number"}, {"month"}, {"number"}],
        [{"number"}, {"month"}, {"day"}],
    )


def _ends_with_a_count(phrase: Phrase) -> bool:
    """A bare number beside a day is an hour only in a range, or after `at`, `around` or `since`."""
    return phrase.at is not None and phrase.at.number is not None and phrase.length is None


def _is_surely_a_time(phrase: Phrase, tokens: Tokens, rest: Tokens, before: str) -> bool:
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
    if len(said) > 1 or kinds - {"field", "the"}:
        return True
    [only] = said
    introduced = bool(_INTRODUCTION.search(before))
    if only.fields.keys() == {"day"} and only.text.isascii():
        return only.fields["day"] > _ROWS_BY_ORDINAL or (before.endswith("on ") and only.text[0].isdigit())
    return introduced or not _EVERYDAY_WORDS.fullmatch(only.text.rstrip("."))
