"""This module tells a name from the words that look like it, by where it stands.

A tag's value may be "data" or "7", and code writes those about any fleet. Quotation marks mostly hold a name,
but sometimes a time. The patterns follow the tools' sentences in each language, once those are made normal.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ocimon.catalog.fleet import Fleet
from ocimon.chat.reader.vocabulary import terms
from ocimon.chat.reader.words import MEANINGS
from ocimon.core.input_limits import MAX_EXCERPT
from ocimon.core.periods.sentences import phrase_at
from ocimon.core.text import fold

_ORDINARY = frozenset(
    """cpu gpu memory load disk network in out read write mean max min peak average latest high low none no
    not all of and or the a an is are at to for on off over under now last day days hour hours time data value
    instance instances name root pool region shape state running stopped idle agent monitoring alarm host
    compartment tag true false yes メモリ メモリー 平均 最大 最小 最新 なし""".split()  # noqa: SIM905
)
_FIGURES = re.compile(r"[\d.,:% -]+")
_SHORTEST_TAG = 3
_SHORTEST_NUMERIC_NAME = 4
_REACH = 300
"""What marks a name stands within this many characters of it."""


class _Frame(NamedTuple):
    """A Frame is the words before and after something."""

    before: str
    after: str

    def holds(self, text: str, start: int, end: int) -> bool:
        return bool(
            re.compile(self.after).match(text, end, end + _REACH)
            and re.compile(f"(?:{self.before})$").search(text, max(start - _REACH, 0), start)
        )


_NEXT = "(?:, | and | or |、| ?と ?| ?または ?)"
_END = rf"(?:[.?](?!\w)|[。)]|$|{_NEXT}| \()"
_OF_ANY_NAME = (
    _Frame(r"(?:\b(?:tag|pool|compartment)|タグ|プール|コンパートメント) ", _END),
    _Frame(rf"(?:Did you mean|もしかして:|all except) (?:(?:[^.?。]|\.\w)*{_NEXT})?", _END),
    _Frame("^|: |、", "(?:、[^。]*)? を除く"),
)
_OF_A_SUBJECT = (
    _Frame(f"^|: |{_NEXT}", r":? [-+]?\d"),  # Highest: data 22.8%
    _Frame(r"(?:\bby|集計単位:) ", rf"(?<!\d){_END}"),
    _Frame("^", "$"),
)
_OF_A_TIME = (
    _Frame(r"(?:\btime |時間の指定|タイムゾーン)", ""),
    _Frame("", "(?:[をと]「[^「」]*」)?(?:と比べ|で比較)|(?:「[^「」]*」)*のように指定"),
)
# A name may itself hold one pair of marks.
_QUOTED = re.compile(
    r'"(?:[^"]++|(?<= )"(?=\w)[^"]*+")++"|“(?:[^“”]++|“[^“”]*+”)++”|「(?:[^「」]++|「[^「」]*+」)++」'
)
_ALARM_WORD = re.compile(r"alarm|alert|\bfir(?:e|ing)|アラーム|アラート|発報|鳴", re.IGNORECASE)
_OF_AN_ALARM = _Frame("""["'`“「]""", """["'`”」]""")
_OF_A_QUESTION = _Frame(r"(?i:\bis |\bwas )", r"\?|$")


def looks_like_a_word(spelling: str, kind: str) -> bool:
    if _FIGURES.fullmatch(spelling):
        return kind != "instance" or len(spelling) < _SHORTEST_NUMERIC_NAME
    is_short = len(spelling) < _SHORTEST_TAG and (spelling.isascii() or len(spelling) == 1)
    return spelling in _ORDINARY or (is_short and kind == "tag")


def stands_as_a_name(text: str, start: int, end: int, is_subject: bool) -> bool:
    """More places count for a subject, which is a name that a result has been seen to be about."""
    frames = (*_OF_ANY_NAME, *_OF_A_SUBJECT) if is_subject else _OF_ANY_NAME
    return any(frame.holds(text, start, end) for frame in frames)


def quoted_names(text: str) -> Iterator[tuple[int, int]]:
    """This yields the inside of each pair of quotation marks, unless it is a time."""
    for found in _QUOTED.finditer(text):
        inside = found[0][1:-1]
        is_time = len(inside) <= MAX_EXCERPT and phrase_at(fold(inside), 0) == fold(inside)
        if not (is_time or any(frame.holds(text, *found.span()) for frame in _OF_A_TIME)):
            yield found.start() + 1, found.end() - 1


@lru_cache(maxsize=64)
def reads_as_words(name: str, fleet: Fleet) -> bool:
    """An alarm may be called what anyone might ask, such as "Checkout CPU high"."""
    return all(t.names or t.kind == "number" or t.text in MEANINGS for t in terms(name, fleet))


def means_the_alarm(question: str, start: int, end: int, name: str) -> bool:
    """Such words mean the alarm if they are quoted, stand near talk of alarms, or were copied exactly."""
    return bool(
        _OF_AN_ALARM.holds(question, start, end)
        or _ALARM_WORD.search(question, max(start - _REACH, 0), end + _REACH)
        or (question[start:end] == name and not _OF_A_QUESTION.holds(question, start, end))
    )
