"""This module finds the figures in a model's sentence that it was not given, and may not make up."""

import re
from collections.abc import Iterator, Sequence

from ocimon.chat.evidence import Entry
from ocimon.chat.prose import WORDS
from ocimon.core.numerals import KANJI_DIGITS, NUMBER_WORDS, number

_SAME_TIME = 30
"""A time that is this many minutes from a fact's is that time, as "3am" is 03:10."""
_SINGLED_OUT = (1, 2)
"""A sentence may speak of this many instances, and call the rest "the other six"."""
_NO_FIGURE = re.compile(
    r"\b(?:two|three) (?=separate|different|distinct|unrelated)|the two\b|(?<![\d:.-])0\d\b(?![:.%-])"
)
"""These count no instance and measure nothing: "two separate causes", or the end of a name."""
_FIGURE = re.compile(
    r"(?<![a-z\d.,-])(?:(?P<clock>\d\d?(?::\d\d ?(?:[ap]m\b)?| ?[ap]m\b|時(?!間)))"
    r"|(?P<multiple>twice|doubled|tripled|halved|倍増|半減)"
    r"|(?P<few>(?:few|couple of|within) (?:minutes|hours|days|weeks)|数(?:分|時間|日|週間))"
    rf"|(?P<number>(?u:\d)[\d,]*+(?:\.\d+)?+(?!xx|th )|(?:{'|'.join(set(NUMBER_WORDS) - {'one'})})\b"
    rf"|[{KANJI_DIGITS}十百千]++(?=[台件倍割%]|パーセント))(?:[ -]?(?:"
    r"(?P<share>%|per ?cent|points?\b|パーセント|ポイント|割|x\b|times\b|倍)"
    r"|(?P<size>[kmgt]i?b\b|ocpus?\b|cores?\b|ops/s|usd\b|dollars?\b|ドル|コア)"
    r"|(?P<length>(?:s|seconds?|m|mins?|minutes?|h|hours?|d|days?|weeks?|months?)\b|[秒分日週月]|時間|[かヶ]月)))?)",
    re.ASCII,
)

Figure = re.Match[str]


def made_up(sentence: str, facts: Sequence[Entry], question: str, advises: bool) -> Iterator[str]:
    """Advice may pick round figures of its own: "in 10 minutes", "alert above 90%"."""
    for figure in _FIGURE.finditer(_NO_FIGURE.sub("", sentence)):
        if not ((advises and _is_chosen(figure)) or _was_given(figure, facts, question)):
            yield figure[0]


def _is_chosen(figure: Figure) -> bool:
    if figure["share"]:
        return "." not in figure[0] and bool(WORDS["level"].search(figure.string))
    return "." not in figure[0] and not (_follows("these", figure) or _follows("others", figure))


def _was_given(figure: Figure, facts: Sequence[Entry], question: str) -> bool:
    """A sentence may repeat the question, a query's level or a fact's time, or point at "the other six"."""
    kind = figure.lastgroup
    if kind in ("share", "size"):
        texts = [entry.result.read_as for entry in facts]
    elif kind == "number":
        texts = [entry.result.summary for entry in facts]
    else:
        texts = [entry.fact.text for entry in facts]
    known = [f for text in (question, *texts) for f in _FIGURE.finditer(text.lower()) if f.lastgroup == kind]
    if kind == "clock":
        return any(abs(_minutes(figure[0]) - _minutes(time[0])) <= _SAME_TIME for time in known)
    if kind in ("few", "multiple"):
        return any(figure[0] == other[0] for other in known)
    values = set(map(_value, known))
    if kind == "number" and _follows("others", figure):
        return any(whole - part == _value(figure) for whole in values for part in (0, *_SINGLED_OUT, *values))
    return _value(figure) in values and (kind != "number" or _follows("these", figure))


def _follows(words: str, figure: Figure) -> bool:
    """The figure is a bare count, right after one of these words."""
    before = figure.string[: figure.start()].rstrip()
    return figure.lastgroup == "number" and any(w.end() == len(before) for w in WORDS[words].finditer(before))


def _value(figure: Figure) -> float:
    try:
        return number(figure["number"].rstrip(","))
    except (ValueError, KeyError):
        return float("nan")


def _minutes(clock: str) -> int:
    hour, minute, *_ = map(int, [*re.findall(r"\d+", clock), 0])
    return (hour % 12 + 12 * ("pm" in clock) if "m" in clock else hour) * 60 + minute
