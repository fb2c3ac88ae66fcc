"""This module finds the example questions that a question is most like.

Questions become TF-IDF vectors of words, meanings and runs of characters, and a ridge regression scores each
intent. It is fitted at first use, in a second or two.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import compress, pairwise
from math import hypot, log

import numpy as np

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import METRICS
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term, terms
from ocimon.chat.reader.words import MEANINGS
from ocimon.core.i18n import ENGLISH
from ocimon.core.text import fold
from ocimon.tools.kit.examples import Intent, load
from ocimon.tools.registry import TOOLS

INTENTS: dict[str, Intent] = load(files(__package__) / "intents.toml").intents | {
    f"{name}.{key}": intent for name, tool in TOOLS.items() for key, intent in tool.asked.intents.items()
}
"""Those of the tools are named `<tool>.<intent>`. The reader's own have no plain wording."""

_NO_FLEET = Fleet({}, {}, ())
_A_NAME = "name-01"
_RIDGE = 0.6
"""A larger penalty trusts any single example less."""
_RUN_IN_A_WORD = 4
_WEIGHTS = {"cue": 2.2, "meaning": 1.4, "word": 1.0, "kanji": 0.7, "filler": 0.6, "pair": 0.6}
_WEIGHTS |= {"kana": 0.5, "run": 0.4, "letters": 0.3}
_BALANCE = 0.15
"""An intent's scores shrink by this power of its number of examples, or the largest would win every doubt."""
_KANJI = re.compile("[一-鿿]")
_NOT_HIRAGANA = re.compile("[ァ-ヺ][ァ-ー]*|[一-鿿]+|[^ぁ-ー一-鿿]+")
_LATIN_WORD = re.compile("[a-z]+")

Feature = tuple[str, str]


def ranked(found: Sequence[Term]) -> list[tuple[str, float]]:
    """These are the intents, best first. An intent's own examples score near 1, and unlike ones near 0."""
    scores = _classifier().scores(_features(found))
    return sorted(zip(INTENTS, map(float, scores), strict=True), key=lambda pair: -pair[1])


@cache
def example_terms(intent: str) -> list[list[Term]]:
    return [terms(question.replace("@", _A_NAME), _NO_FLEET) for question in INTENTS[intent].questions]


def is_familiar(word: str, intent: str | None = None) -> bool:
    """The examples, or those of one intent, use the word. So it is neither a name nor a qualifier."""
    text, words = _vocabulary(intent)
    if not word.isascii():
        return all(run in text for run in _NOT_HIRAGANA.findall(word))
    parts = re.split("[-/]", word)
    return all(part in words or part in MEANINGS for part in parts) and min(map(len, parts)) > 1


def is_usual_pair(first: str, second: str) -> bool:
    """The examples have "in trouble", but not "in finance"."""
    return f" {first} {second}" in _vocabulary(None)[0]


@cache
def _vocabulary(intent: str | None) -> tuple[str, set[str]]:
    chosen = (one for name, one in INTENTS.items() if intent in (name, None))
    text = fold(" ".join(f"{one.examples} {one.cues}" for one in chosen))
    return text, set(_LATIN_WORD.findall(text))


def _features(found: Sequence[Term]) -> set[Feature]:
    found = [term for term in found if term.value != "polite"]
    words = [_abstracted(term) for term in found]
    features = {("meaning", meaning) for term in found for meaning in _meanings(term)}
    words_of_tools = (term for term in found if term.kind == "intent")
    features |= {("cue", _by_word()[term.value]) for term in words_of_tools if term.value in _by_word()}
    cued, _spans = _cue_text(found)
    features |= {("cue", name) for name, pattern in _cues().items() if pattern.search(cued)}
    kinds = ("filler" if term.kind in ("filler", "place") else "word" for term in found)
    features |= {(kind, word) for kind, word in zip(kinds, words, strict=True) if word.isascii()}
    features |= {("pair", f"{a} {b}") for a, b in pairwise(["^", *words, "$"]) if (a + b).isascii()}
    for word in filter(_LATIN_WORD.fullmatch, words):
        features |= {("letters", run) for run in _runs(f" {word} ", _RUN_IN_A_WORD)}
    # Japanese has no spaces, so the words that the vocabulary does not know have no edges.
    text = "".join(word if len(word) == 1 or not word.isascii() else " " for word in words) + "$"
    features |= {("kanji", letter) for letter in _KANJI.findall(text)}
    for run in (*_runs(text, 2), *_runs(text, 3)):
        if not run.isascii() and " " not in run:
            features.add(("kana" if re.fullmatch("[ぁ-ゖ@#M$]+", run) else "run", run))
    return features


def cued_terms(found: Sequence[Term], intent: str) -> list[Term]:
    """These terms are part of a cue for the intent, as "not" is in "not used"."""
    text, spans = _cue_text(found)
    cues = [match.span() for match in _cues()[intent].finditer(text)] if intent in _cues() else []
    touched = (any(start < last and first < end for first, last in cues) for start, end in spans)
    return list(compress(found, touched))


def _cue_text(found: Sequence[Term]) -> tuple[str, list[tuple[int, int]]]:
    """This is the question as cues are written, and where each term stands in it."""
    text, spans = "^", []
    for before, term in zip([None, *found], found, strict=False):
        if before and before.end < term.start and term.text.isascii():
            text += " "
        word = "@" if term.kind in NAME_KINDS else term.text
        spans.append((len(text), len(text) + len(word)))
        text += word
    return text, spans


@cache
def _cues() -> dict[str, re.Pattern[str]]:
    def pattern(cues: str) -> re.Pattern[str]:
        longest_first = sorted(re.split(r",\s+", cues.strip()), key=len, reverse=True)
        choices = "|".join(map(re.escape, longest_first)).replace(r"\$", "(?![a-z])")
        return re.compile(f"(?!(?<=[a-z])[a-z])(?:{choices})")

    return {name: pattern(intent.cues) for name, intent in INTENTS.items() if intent.cues}


@cache
def _by_word() -> dict[str, str]:
    """A tool's own words are cues too, each for the first intent that is worded with one of its meaning."""
    intents: dict[str, str] = {}
    for name, intent in INTENTS.items():
        for term in terms(" ".join(intent.plainly.get(ENGLISH, ())), _NO_FLEET):
            if term.kind == "intent" and term.value.split()[0] == name.partition(".")[0]:
                intents.setdefault(term.value, name)
    return intents


def _abstracted(term: Term) -> str:
    if term.kind in NAME_KINDS:
        return "@"
    return {"metric": "M", "number": "#", "time": "T"}.get(term.kind, term.text)


def _meanings(term: Term) -> Iterator[str]:
    """Through its meaning, a word of the vocabulary stands for all its synonyms in both languages."""
    if term.kind in ("intent", "elsewhere", "metric", "statistic", "rank", "sort", "state", "field"):
        yield f"{term.kind} {term.value.removeprefix('perhaps ')}"
    if term.kind in ("elsewhere", "before", "after", "count", "by", "field", "not", "resource"):
        yield term.kind
    if term.kind == "unsupported" and term.value in METRICS:
        yield "unit"
    if term.kind == "time":
        yield from re.findall("yesterday|last week|same|night|昨日|先週|同じ|夜", term.text)


def _runs(text: str, length: int) -> Iterator[str]:
    return (text[start : start + length] for start in range(len(text) - length + 1))


class _Classifier:
    """The regression is solved in its dual form, since there are far fewer examples than features."""

    def __init__(self, examples: Sequence[set[Feature]], labels: Sequence[int]) -> None:
        self._counts = Counter(feature for features in examples for feature in features)
        self._size = len(examples)
        postings = defaultdict[Feature, dict[int, float]](dict)
        for row, features in enumerate(examples):
            for feature, weight in self._vector(features).items():
                postings[feature][row] = weight
        self._columns = {f: (np.array([*rows]), np.array([*rows.values()])) for f, rows in postings.items()}
        similarities = np.zeros((self._size, self._size))
        for rows, weights in self._columns.values():
            similarities[rows[:, None], rows] += weights[:, None] * weights
        sizes = np.bincount(labels, minlength=len(INTENTS)).clip(1)
        targets = np.diag((np.median(sizes) / sizes) ** _BALANCE)[list(labels)]
        self._coefficients = np.linalg.solve(similarities + _RIDGE * np.eye(self._size), targets)

    def scores(self, features: set[Feature]) -> np.ndarray:
        return np.asarray(self._similarities(features) @ self._coefficients)

    def _vector(self, features: set[Feature]) -> dict[Feature, float]:
        """A feature that no example has still counts in the length, so a strange question scores low."""
        weights = {f: _WEIGHTS[f[0]] * log(1 + self._size / (1 + self._counts[f])) for f in sorted(features)}
        length = hypot(*weights.values())
        return {feature: weight / length for feature, weight in weights.items()}

    def _similarities(self, features: set[Feature]) -> np.ndarray:
        cosines = np.zeros(self._size)
        for feature, weight in self._vector(features).items():
            if feature in self._columns:
                rows, weights = self._columns[feature]
                cosines[rows] += weight * weights
        return cosines


@cache
def _classifier() -> _Classifier:
    labelled = [(label, found) for label, name in enumerate(INTENTS) for found in example_terms(name)]
    return _Classifier([_features(found) for _, found in labelled], [label for label, _ in labelled])
