"""This module finds each figure in a sentence, in digits, words or kanji, and what its context makes it."""

import re
from dataclasses import dataclass
from math import isclose, nan

from ocimon.catalog.metric import METRICS
from ocimon.chat.reader.words import MEANINGS, SIDES
from ocimon.core.numerals import KANJI_DIGITS, NUMBER_WORDS, number

_LARGEST_EXACT = 12
"""A larger number in words may be part of a longer one, so it matches no fact."""
_EXACT_WORDS = "|".join(
    word for word, value in NUMBER_WORDS.items() if value <= _LARGEST_EXACT and value != 1
)
_LARGER_WORDS = "|".join(word for word, value in NUMBER_WORDS.items() if value > _LARGEST_EXACT)
_THINGS = r"(?:[a-z]+ )?(?:instances?|hosts?|machines?|servers?|vms?|nodes?|members?)\b"
_UNITS = {
    r"%|percent\b|per cent\b|パーセント": ("%", 1),
    **{rf"{prefix}b/s\b": ("rate", 1000**power) for power, prefix in enumerate(("", "k", "m", "g", "t"))},
    r"(?:m|mins?|minutes?)\b|分": ("duration", 1),
    r"(?:h|hrs?|hours?)\b|時間": ("duration", 60),
    r"(?:d|days?)\b|日": ("duration", 1440),
    r"(?:w|weeks?)\b|週": ("duration", 10080),
    r"(?:[kmgt]i?b|ocpus?|cores?|ops/s|usd|dollars?)\b|ドル|コア": ("size", 1),
    r"(?:x|times|fold|k|seconds?|s|months?|years?)\b|[倍割秒万千百×]|[かヶ]月": ("other", 1),
    rf"{_THINGS}|(?:out )?of\b|(?:are|have)\b|[台件つ個]": ("count", 1),
}
_FIGURE = re.compile(
    r"95(?:th percentile|パーセンタイル)|(?P<clock>\d{4}-\d\d-\d\d|\d{1,2}:\d\d)"
    r"|(?P<code>[a-z][a-z._-]*\d(?:[a-z0-9._-]*[a-z0-9])?)"
    r"|(?P<digits>(?:(?<![\w%])[-−])?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+))"
    rf"|\b(?P<none>none\b|no (?={_THINGS}))"
    # "one" is as often a pronoun, and 一 and 十 begin ordinary words.
    rf"|\b(?P<word>{_EXACT_WORDS}"
    rf"|one(?=[ -](?:{_THINGS}|per ?cent|minute|hour|day|week|ocpu|core)))\b"
    rf"|(?P<kanji>[{KANJI_DIGITS}零十百千万]{{2,}}|(?!一)[{KANJI_DIGITS}零百千]"
    r"|一(?=[台件個割倍日週%分]|時間|パーセント)|十(?=[台件個割倍日週%]|時間|分間|パーセント))"
    rf"|(?P<vague>\b(?:{_LARGER_WORDS}"
    r"|(?:hundred|thousand|million|billion|dozen|quarter|tenth)s?|a third|thirds|half|halved|twice"
    r"|(?:doubl|tripl|quadrupl)(?:e[ds]?|ing)(?!-check)|[a-z]+fold)\b|半分|半数|倍増|半減|(?u:\d)+)",
    re.ASCII,
)
_ALSO_PLAIN = re.compile(r"and |past|up to|a (?:max|min)imum|\+|plus|以内|load(?:s|ed|ing)?$|負荷")
"""Prose uses these words more loosely than a question does, as in "up to 93%" or "under load"."""


def _comparisons(place: str, *sides: str) -> str:
    """This pattern matches the reader's words that stand `before` or `after` a level."""
    words = (
        word for word, (kind, meaning) in MEANINGS.items() if kind == place and SIDES.get(meaning) in sides
    )
    return "|".join(re.escape(word) for word in words if not _ALSO_PLAIN.match(word))


_BOUNDS = {
    "denied": (
        rf"(?:not|n't|never)(?: \w+)? (?:{_comparisons('before', 'above', 'below')}|at) ?$",
        r"^.{0,8}ない",
    ),
    **{
        side: (
            rf"(?:(?<![a-z])|(?![a-z]))(?:{_comparisons('before', side)})(?: the)? ?$",
            rf"^ ?を?(?:{_comparisons('after', side)})",
        )
        for side in ("above", "below")
    },
}
_FAMILIES = {key.partition("_")[0] for key in METRICS}
_TOPICS = {family: " ".join(key for key in METRICS if key.startswith(family)) for family in _FAMILIES}
_TOPICS["ディスク"] = _TOPICS["disk"]
_TOPICS |= {word: meaning for word, (kind, meaning) in MEANINGS.items() if kind == "metric"}
"""Each word names these metrics. In prose, "disk" alone does too, so that its figure is not another's."""


def _whole(word: str) -> str:
    """A family's word may run on, as in `MemoryUtilization`, but "mem" is not in "members"."""
    if not word.isascii():
        return re.escape(word)
    return rf"(?<![a-z]){re.escape(word)}" + ("" if word in _FAMILIES else "(?![a-z])")


_METRIC = re.compile(
    "|".join(_whole(word) for word in sorted(_TOPICS, key=len, reverse=True) if not _ALSO_PLAIN.match(word))
)
_MISSING = (
    r"no (?:\w+ )?(?:data|value)|not report|silent|missing|データ[がの]?(?:な|あり)|値[がの](?:な|あり)"
)


@dataclass(frozen=True)
class Figure:
    start: int
    text: str
    value: float
    """It is NaN for a time or a code such as p95, which match by text, and for words such as "twice"."""
    unit: str
    slack: float
    """Rounding to the digits written may have moved the value this far."""
    bound: str
    """It is "above" or "below" for a level that something is said to pass."""
    topic: str
    """These are the keys of the metrics named nearest to the figure, with spaces between them."""

    def restates(self, fact: "Figure", levels: set[float]) -> bool:
        if self.unit in ("clock", "code"):
            return self.text.lstrip("0") == fact.text.lstrip("0")
        units = {"": ("", "%", "size"), "size": ("size", ""), "window": ("window", "duration")}
        # 79.996 may be rounded, but not onto the level that it is under.
        slack = 0 if self.value in levels or self.bound else self.slack
        is_one_topic = not set(self.topic.split()).isdisjoint(fact.topic.split())
        return (
            fact.unit in units.get(self.unit, (self.unit,))
            and isclose(self.value, fact.value, abs_tol=slack + 1e-9)
            and self.bound == fact.bound
            and (is_one_topic or (not (self.topic and fact.topic) and fact.topic != "missing"))
        )


def topic_of(text: str) -> str:
    """This is the metric that a text names, if it names just one."""
    named = {_TOPICS[word] for word in _METRIC.findall(text.lower())}
    return named.pop() if len(named) == 1 else ""


def figures(sentence: str, topic: str = "") -> list[Figure]:
    """`sentence` is NFKC-normalised. `topic` holds where it names no metric."""
    text = "".join(lower if len(lower := c.lower()) == 1 else c for c in sentence)
    return [_figure(match, text, topic) for match in _FIGURE.finditer(text) if match.lastgroup]


def _figure(match: re.Match[str], text: str, topic: str) -> Figure:
    written, kind, before, after = match[0], match.lastgroup, text[: match.start()], text[match.end() :]
    if kind in ("clock", "code"):
        return Figure(match.start(), written, nan, kind, 0, "", "")
    unit, scale = "size" if before.endswith("$") else "", 1
    for pattern, meaning in _UNITS.items():
        if suffix := re.match(rf"[ -]?(?:{pattern})", after, re.ASCII):
            (unit, scale), after = meaning, after[suffix.end() :]
            break
    if kind == "none":
        unit = "count"
    elif unit in ("count", "") and (
        re.search(r"\bof (?:the |all )?$", before) or re.match("中|のうち", after)
    ):
        unit = "population" if unit or "." not in written else unit
    elif unit == "duration" and re.search(r"(?:last|past|previous|過去|直近) ?$", before):
        unit = "window"
    bounds = (
        name for name, (left, right) in _BOUNDS.items() if re.search(left, before) or re.search(right, after)
    )
    bound = "" if unit in ("count", "population", "window") else next(bounds, "")
    if unit == "count" and re.search(_MISSING, text):
        topic = "missing"
    elif unit in ("population", "window", "duration"):
        topic = ""
    else:
        topic = _nearest_topic(text, match.start(), match.end()) or topic
    slack = 0.5 * 10 ** -len(written.partition(".")[2]) * scale
    return Figure(match.start(), written, _value(written, kind) * scale, unit, slack, bound, topic)


def _value(written: str, kind: str | None) -> float:
    if kind in ("digits", "word") or written in (*KANJI_DIGITS, "十"):
        return number(written.replace("−", "-"))
    return 0 if kind == "none" else nan


def _nearest_topic(text: str, start: int, end: int) -> str:
    """A metric right after it wins, as in "93% CPU"; then the last before it; then the first after it."""
    found = [(word.start(), _TOPICS[word[0]]) for word in _METRIC.finditer(text)]
    adjacent = [t for at, t in found if at >= end and re.fullmatch(r"%? ?(?:of |の)?", text[end:at])]
    earlier = [topic for at, topic in reversed(found) if at < start]
    return next(iter(adjacent or earlier or [topic for _, topic in found]), "")
