"""This module tells when a question cannot be read because of its time."""

import re
from collections.abc import Sequence

from ocimon.chat.reader.sentence import Sentence
from ocimon.chat.reader.vocabulary import Term
from ocimon.core.periods import is_time_word

_CLOCK_LIKE = re.compile(r"\d\d?\.\d\d|[012]\d[0-5]\d")
_ZONE_LIKE = re.compile("[A-Z]{2,5}")
_BESIDE_A_TIME = ("before", "after", "earlier", "around", "前後", "より")


def time_words(found: Sequence[Term]) -> list[Term]:
    """These words about time are part of no phrase that was read."""
    unknown = (term for term in found if term.kind in ("unknown", "unsupported"))
    return [term for term in unknown if is_time_word(term.text)]


def unread_time(found: Sequence[Term], question: str) -> str:
    """This is the time that is at fault in a declined question, as typed, or empty."""
    sentence = Sentence(found)
    times, stray = sentence.all.of("time"), time_words(found)
    qualified = sentence.find("unsupported time") + sentence.find("time unsupported")
    stray += [word for pair in qualified for word in pair if word.text in _BESIDE_A_TIME]
    zones = (word for _, word in sentence.find("time unknown"))
    stray += [word for word in zones if _ZONE_LIKE.fullmatch(question[word.start : word.end])]
    # The second day of "Dec 20 and 21" is left over as a number.
    listed = sentence.find("time (and|to)? number (?!rank|resource|after|reach|metric)")
    stray += [words[-1] for words in listed if not words[-1].value]
    figures = (words[1] for words in sentence.find("place number") if words[0].text in ("on", "at"))
    stray += [figure for figure in figures if _CLOCK_LIKE.fullmatch(figure.text)]
    if not stray and len({time.value for time in times}) < 2:
        return ""
    parts = [*stray, *times]
    return question[min(part.start for part in parts) : max(part.end for part in parts)]
