"""A question as a list of terms: known words, numbers, times, names, and whatever is left over."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ocimon.chat.names import Names, names_in
from ocimon.chat.words import UNITS, WORDS
from ocimon.fleet import Fleet
from ocimon.numerals import NUMBER, number
from ocimon.periods import phrase_at
from ocimon.text import Language

NAME_KINDS = ("instance", *WORDS["field"])


@dataclass(frozen=True)
class Term:
    kind: str
    """A kind in WORDS or NAME_KINDS; or number, time or unknown."""
    value: str
    """A word's meaning, a name as an argument, or a number's unit."""
    text: str = ""
    """Folded."""
    start: int = 0
    end: int = 0
    """The place in the question as it was typed."""
    number: float = 0
    names: Mapping[str, str] = field(default_factory=dict)
    """What the fleet has by this name, for each kind."""


Mention = Term


def _spelled_out(entries: str) -> Iterator[str]:
    for entry in entries.split(", "):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", entry))))


_MEANINGS = {
    word: (kind, value)
    for kind, meanings in WORDS.items()
    for value, entries in meanings.items()
    for word in _spelled_out(entries)
}
_SPELLINGS = [word for word in _MEANINGS if re.fullmatch("[a-z]{5,}", word)] + [
    "yesterday",
    "hours",
    "minutes",
]
_MEANINGS = {
    word + ending: meaning
    for word, meaning in _MEANINGS.items()
    if re.search("[a-z]{3}$", word) and word not in ("the", "can", "any", "all", "are", "was", "has", "and")
    for ending in ("s", "es", "d", "ed", "ing")
} | _MEANINGS
_LENGTHS = sorted({len(word) for word in _MEANINGS}, reverse=True)

_JAPANESE = "\u3041-\u30ff\u4e00-\u9fff"
_INSIDE_A_WORD = re.compile(r"(?<=[a-z0-9_])(?:[a-z0-9_*]|[-./][a-z0-9*])|(?<=[ァ-ヺ])[ァ-ー]")
_QUANTITY = re.compile(
    rf"({NUMBER}|half)(?: ?({'|'.join(sorted(UNITS, key=len, reverse=True))}))?(?![a-z0-9])"
)
_UNKNOWN = re.compile(r"[a-z0-9_*]+(?:[-./][a-z0-9_*]+)*|[ァ-ー]+|[\u4e00-\u9fff]+|[ぁ-ゖ]|\w+|!=|[^\w\s]")
_PUNCTUATION = " ,.?!:;'\"`()[]、。・「」『』“”‘…"
_SHAPED_LIKE = {
    "compartment": r"ocid1\.(?:compartment|tenancy)\.[\w.-]*\w",
    "pool": r"ocid1\.instancepool\.[\w.-]*\w",
    "image": r"ocid1\.image\.[\w.-]*\w",
    "availability_domain": r"ad-\d",
    "fault_domain": r"(?:fault[- ]domain[- ]|fd-?)\d",
    "region": r"(?:af|ap|ca|eu|il|me|mx|sa|uk|us)-[a-z]+-\d",
    "shape": r"[vb]m\.[\w.]*\w",
    "tag": r"[a-z][\w.-]*=[\w.-]*\w",
    "instance": r"\d+(?:\.\d+){3}|[\w.-]*\w[\w.-]*\*[\w.*-]*|\*[\w.*-]*\w\*?"
    r"|(?!(?:top|bottom|cpu|mem|memory|over|under)-?\d)[a-z][a-z_.-]+\d(?:[\w.-]*\w)?",
}
_SHAPES = {kind: re.compile(pattern, re.ASCII) for kind, pattern in _SHAPED_LIKE.items()}


def language_of(question: str) -> Language:
    """Japanese needs hiragana, or no English beside it: an English question may hold a Japanese name."""
    text = unicodedata.normalize("NFKC", question).casefold()
    english = re.search(r"(?<![\w-])(?:what|which|how|is|are|show|of|the|for|on|in|and|list)(?![\w-])", text)
    return "ja" if re.search(f"[{_JAPANESE}]", text) and not english else "en"


def mentions(question: str, fleet: Fleet) -> list[Mention]:
    """The names in a question: those that the fleet has, and those that can be nothing but names."""
    return [term for term in terms(question, fleet) if term.kind in NAME_KINDS]


def terms(question: str, fleet: Fleet) -> list[Term]:
    text, places = _folded(question)
    names, position = names_in(fleet), 0
    found: list[Term] = []
    while position < len(text):
        term = max(_candidates(text, position, names), key=lambda term: len(term.text), default=None)
        if term is None and text[position] in _PUNCTUATION:
            position += 1
            continue
        term = term or _unknown(text, position)
        start, position = places[position], position + len(term.text)
        if term.kind == "unknown" and found and found[-1].kind == "unknown" and found[-1].end == start:
            before = found.pop()
            term, start = Term("unknown", before.text + term.text, before.text + term.text), before.start
        found.append(replace(term, start=start, end=places[position]))
    return [_in_context(found, index, question) for index in range(len(found))]


def _folded(question: str) -> tuple[str, list[int]]:
    """The folded question, and where each of its characters came from."""
    text, places = "", []
    for match in re.finditer(r"\s+|.[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", question):
        piece = " " if match[0].isspace() else unicodedata.normalize("NFKC", match[0]).casefold()
        text += piece.replace("’", "'")
        places += [match.start()] * len(piece)
    return text, [*places, len(question)]


def _candidates(text: str, position: int, names: Names) -> Iterator[Term]:
    """The readings of what starts at a position. Of two as long, the first wins: a word before a name."""

    def whole(lengths: list[int], known: Mapping[str, object]) -> Iterator[str]:
        for word in (text[position : position + length] for length in lengths):
            glued = _INSIDE_A_WORD.match(text, position + len(word))
            # Japanese compounds have no spaces, and "top5" or "cpu/memory" need none.
            if word in known and (
                not glued or (known is _MEANINGS and _may_touch(word, text[glued.start() :]))
            ):
                yield word

    if phrase := phrase_at(text, position):
        yield Term("time", phrase, phrase)
    for word in whole(_LENGTHS, _MEANINGS):
        yield Term(*_MEANINGS[word], word, names=names.meanings.get(word, {}))
    if match := _QUANTITY.match(text, position):
        scale, unit = UNITS.get(match[2], (1, ""))
        amount, unit = (50, "%") if match[1] == "half" else (number(match[1]) * scale, unit)
        yield Term("number", unit, match[0], number=amount, names=names.meanings.get(match[0], {}))
    for word in whole(names.lengths, names.meanings):
        kind, value = next(iter(names.meanings[word].items()))
        yield Term(kind, value, word, names=names.meanings[word])
    for kind, shape in _SHAPES.items():
        if match := shape.match(text, position):
            yield Term(kind, f"FAULT-DOMAIN-{match[0][-1]}" if kind == "fault_domain" else match[0], match[0])


def _may_touch(word: str, rest: str) -> bool:
    return not word.isascii() or bool(re.match(r"-?\d|/", rest))


def _unknown(text: str, position: int) -> Term:
    """An unknown word, unless it is one slip of the fingers from a known one."""
    word = _UNKNOWN.findall(text[position:])[0]
    near = process.extract(word, _SPELLINGS, scorer=OSA.distance, score_cutoff=1) if len(word) > 4 else []
    meanings = {_MEANINGS.get(known) for known, _, _ in near if known[0] == word[0]}
    if len(meanings) == 1 and (meaning := meanings.pop()):
        return Term(*meaning, word)
    return Term("unknown", word, word)


def _in_context(found: list[Term], index: int, question: str) -> Term:
    """A word is a name only where the sentence says so: `the compartment network`, `CPU of memory`."""
    term, nothing = found[index], Term("", "")
    if not term.names and term.kind != "unknown":
        return term
    earlier, before, _, after, later = [nothing, nothing, *found, nothing, nothing][index : index + 5]
    for noun in (after, before):
        if noun.kind == "field" and noun.value in term.names and term.kind in (*NAME_KINDS, "metric"):
            return replace(term, kind=noun.value, value=term.names[noun.value])
    quoted = re.fullmatch(
        "[\"'`“「『][\"'`”」』]", question[term.start - 1 : term.start] + question[term.end :][:1]
    )
    measured = (
        before.text in ("of", "on", "for")
        and after.kind not in ("metric", "thing", "number", *NAME_KINDS)
        and "metric"
        in (earlier.kind, found[index - 3].kind if earlier.kind == "filler" and index > 2 else "")
    ) or (after.text in ("の", "'s") and later.kind == "metric")
    if term.kind not in NAME_KINDS and (
        quoted or before.kind == "named" or (measured and "instance" in term.names)
    ):
        kind, value = next(iter(term.names.items()), ("instance", term.text))
        return replace(term, kind=kind, value=value)
    return term
