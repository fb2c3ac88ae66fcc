"""This module scores each intent by how like its example questions a question is.

A question is a TF-IDF vector of runs of words, runs of letters, meanings and cues. Ridge regression writes it
as a blend of the examples, and an intent's score is the share of its own examples in that blend.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import count

import numpy as np

from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.metric import CPU, METRICS
from ocimon.chat.reader.vocabulary import NAME_KINDS, NO_FLEET, Term, terms
from ocimon.chat.reader.words import LISTED, MEANINGS
from ocimon.core.i18n import ENGLISH
from ocimon.core.text import fold
from ocimon.tools.kit.examples import Intent, load
from ocimon.tools.registry import TOOLS

INTENTS: dict[str, Intent] = load(files(__package__) / "intents.toml").intents | {
    f"{name}.{key}": intent for name, tool in TOOLS.items() for key, intent in tool.asked.intents.items()
}
"""Those of the tools are named `<tool>.<intent>`. The reader's own have no plain wording."""
AS_SAID, TALK = "as_said", "talk"

_RIDGE = 0.6
"""A larger penalty trusts any single example less."""
_STEPS = 12
"""After this many steps of conjugate gradients, the scores have settled to two decimals."""
_WEIGHTS = {"cue": 1.6, "meaning": 1.3, "word": 1.0, "run": 0.6, "letters": 0.3}
_LETTERS = 4
_MEANINGFUL = ("intent", "elsewhere", "metric", "statistic", "rank", "sort", "state", "field")
_TELLING = ("elsewhere", "before", "after", "count", "by", "field", "not", "resource", "metric")
_TOKEN = re.compile(r"[a-z]+|\d[\d.:]*|[\w@%^$]")
"""Japanese has no spaces, so each of its characters is a token."""
_NOT_HIRAGANA = re.compile("[ァ-ヺ][ァ-ー]*|[一-鿿]+|[^ぁ-ー一-鿿]+")

Feature = tuple[str, str]


def scores(found: Sequence[Term]) -> dict[str, float]:
    """An intent's own examples score near 1, and questions unlike them near 0."""
    found = list(map(_as_of_instances, found))
    text = " ".join("@" if term.kind in NAME_KINDS else term.text for term in found)
    # The terms add the meanings of mistyped words.
    features = _features(text).union(*(_meanings(term.kind, term.value) for term in found))
    return dict(zip(INTENTS, map(float, _examples().shares(features)), strict=True))


def _as_of_instances(term: Term) -> Term:
    """What people ask of a service is what the examples ask of instances."""
    if term.topic:
        return replace(term, value=CPU.key, text=CPU.key)
    if term.kinds and INSTANCE not in term.kinds:
        return replace(
            term, text=("servers" if term.value == "many" else "@") if term.text.isascii() else "@"
        )
    return term


def is_familiar(word: str, *intents: str) -> bool:
    """The examples of these intents, or of any, use the word. So it is neither a name nor a qualifier."""
    parts = re.split("[-/]", word) if word.isascii() else _NOT_HIRAGANA.findall(word)
    is_name_like = word.isascii() and len(parts) > 1 and min(map(len, parts)) < 2
    return not is_name_like and all(part in MEANINGS or is_usual(part, *intents) for part in parts)


def is_usual(phrase: str, *intents: str) -> bool:
    """The examples have "in trouble", but not "in finance"."""
    return any(_searchable(phrase) in _text_of(name) for name in intents or INTENTS)


def is_meant(term: Term, intent: str) -> bool:
    """The intent's examples use the term, or a word that means the same."""
    entries = (word for word, meaning in LISTED.items() if meaning == (term.kind, term.value))
    synonyms = entries if term.kind in _MEANINGFUL or term.value in METRICS else ()
    return any(is_usual(word, intent) for word in (term.text, *synonyms))


def _spaced(text: str) -> str:
    """Each token is followed by a space."""
    return " ".join(_TOKEN.findall(text.replace("'", ""))) + " "


def _searchable(text: str) -> str:
    """This leaves out "the", which would make a usual pair with any noun."""
    return f" {_spaced(text)}".replace(" the ", " ")


@cache
def _text_of(intent: str) -> str:
    return _searchable(fold(" $ ".join([*INTENTS[intent].questions, *INTENTS[intent].cues.split(",")])))


def _meanings(kind: str, value: str) -> list[Feature]:
    """Through its meaning, a word of the vocabulary stands for all its synonyms in both languages."""
    meanings = [f"{kind} {value.removeprefix('perhaps ')}"] if kind in _MEANINGFUL or value in METRICS else []
    return [("meaning", meaning) for meaning in ([*meanings, kind] if kind in _TELLING else meanings)]


@cache
def _phrases() -> dict[str, list[tuple[str, list[Feature]]]]:
    """Each cue and each word of the vocabulary has its features, and is filed by its first two characters."""
    phrases = defaultdict[str, list[Feature]](list)
    # A tool's own words are cues too, each for the first intent that is worded with one of its meaning.
    cued: dict[tuple[str, str], list[Feature]] = {}
    for name, intent in INTENTS.items():
        for term in terms(" ".join(intent.plainly.get(ENGLISH, ())), NO_FLEET):
            if term.kind == "intent" and name.startswith(f"{term.value.split()[0]}."):
                cued.setdefault((term.kind, term.value), [("cue", name)])
    for word, meaning in MEANINGS.items():
        if features := _meanings(*meaning) + cued.get(meaning, []):
            phrases[_spaced(word)] += features
    for name, intent in INTENTS.items():
        for cue in filter(None, map(str.strip, intent.cues.split(","))):
            phrases[_spaced(cue).removesuffix(" ").removesuffix("$").ljust(2)].append(("cue", name))
    filed = defaultdict(list)
    for phrase, features in phrases.items():
        filed[phrase[:2]].append((phrase, features))
    return filed


def _features(question: str) -> set[Feature]:
    text, phrases = _spaced(f"^{question}"), _phrases()
    features, start = set(), 0
    for token in text.split():
        for phrase, given in phrases.get(text[start : start + 2], ()):
            if text.startswith(phrase, start):
                features.update(given)
        features.update(_of_token(token))
        start += len(token) + 1
    tokens = re.sub(r"\d[\d.:]*", "#", f"{text}$").split()
    return features.union(("run", run) for length in (2, 3) for run in _runs(tokens, length))


@cache
def _of_token(token: str) -> list[Feature]:
    if not token.isalpha():
        return [("run", "#" if token[0].isdigit() else token)]
    kind = "word" if token.isascii() or token >= "一" else "letters"
    return [(kind, token), *(("letters", run) for run in _runs(f" {token} ", _LETTERS))]


def _runs(items: Sequence[str], length: int) -> Iterator[str]:
    return map("".join, zip(*(items[start:] for start in range(length)), strict=False))


class _Examples:
    """The examples form a sparse matrix. Solving for one question is far quicker than fitting a model."""

    def __init__(self, examples: Sequence[set[Feature]], labels: Sequence[int]) -> None:
        places = defaultdict[Feature, int](count().__next__)
        self._columns = np.array([places[feature] for features in examples for feature in features])
        self._rows = np.repeat(np.arange(len(examples)), [len(features) for features in examples])
        self._places, self._labels = dict(places), np.array(labels)
        rarities = np.log1p(len(examples) / (1 + np.bincount(self._columns)))
        self._weights = rarities * [_WEIGHTS[kind] for kind, _ in places]
        values = self._weights[self._columns]
        self._values = values / np.sqrt(np.bincount(self._rows, values**2))[self._rows]

    def shares(self, features: set[Feature]) -> np.ndarray:
        """A feature that no example has still counts in the length, so a strange question scores low."""
        known = [self._places[feature] for feature in features if feature in self._places]
        strange = [_WEIGHTS[kind] * np.log1p(len(self._labels)) for kind, _ in features - self._places.keys()]
        vector = np.zeros(len(self._weights))
        vector[known] = self._weights[known] / np.linalg.norm([*self._weights[known], *strange])
        blend = self._blend(self._cosines(vector))
        return np.bincount(self._labels, blend, len(INTENTS))

    def _cosines(self, vector: np.ndarray) -> np.ndarray:
        return np.bincount(self._rows, self._values * vector[self._columns])

    def _blend(self, cosines: np.ndarray) -> np.ndarray:
        """This solves (XX' + ridge) blend = cosines by conjugate gradients."""
        blend, residual, direction = np.zeros_like(cosines), cosines, cosines
        for _ in range(_STEPS):
            vector = np.bincount(self._columns, self._values * direction[self._rows])
            image, error = self._cosines(vector) + _RIDGE * direction, residual @ residual
            step = error / (direction @ image)
            blend, residual = blend + step * direction, residual - step * image
            direction = residual + (residual @ residual) / error * direction
        return blend


@cache
def _examples() -> _Examples:
    labelled = [(label, text) for label, intent in enumerate(INTENTS.values()) for text in intent.questions]
    return _Examples([_features(fold(text)) for _, text in labelled], [label for label, _ in labelled])
