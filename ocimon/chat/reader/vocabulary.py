"""This module splits a question into terms: known words, numbers, times, names and whatever is left."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ocimon.catalog.fleet import Fleet
from ocimon.chat.reader.words import LISTED, MEANINGS, UNITS, WORDS
from ocimon.core.numerals import NUMBER, ORDINAL, number
from ocimon.core.periods.sentences import phrase_at
from ocimon.core.periods.tokens import fold_time
from ocimon.core.text import fold
from ocimon.tools.kit.names import NameIndex, names_in

NAME_KINDS = ("instance", *WORDS["field"])
NO_FLEET = Fleet({}, {}, ())


@dataclass(frozen=True)
class Term:
    kind: str
    """This is a kind in WORDS or NAME_KINDS, or else number, time or unknown."""
    value: str
    """This is a word's meaning, a name as an argument, or a number's unit."""
    text: str = ""
    """The text is folded."""
    start: int = 0
    end: int = 0
    """The start and end are places in the question as it was typed."""
    number: float = 0
    names: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The fleet has these by this name, one for each kind."""
    guessed: bool = False
    """The word is taken for a name that the fleet does not have as it was typed."""
    clause: int = 0
    """This many marks of punctuation stand before it."""
    kinds: tuple[str, ...] = ()
    """A word such as "databases" means these kinds of resource."""
    namesakes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Such a word also means the instances of this scope, which are named after it, as db-01 is."""
    topic: str = ""
    """A service's metric is this topic of `unseen.py` for whatever else it is asked of."""


_CLAUSE_ENDS = ",.;:?!—、。"
_KANJI = re.compile("[一-鿿]+")
_LONGEST_KEPT = 300
_CONTEXT = 20
"""No more of the terms before one can change its meaning."""
_LENGTHS = sorted({len(word) for word in MEANINGS}, reverse=True)
_SPELLINGS = [word for word in LISTED if re.fullmatch("[a-z]{5,}", word)]
_PAIR = re.compile("[a-z]+ [a-z]+")
_PAIRS = [word for word in filter(_PAIR.fullmatch, LISTED) if LISTED[word][0] in ("field", "metric")]

# A word needs no space in "top5" or "cpu/memory", but the name web-1 is not in web-10.
_SUFFIX = r"-(?:wise|hungry|heavy|bound|intensive)(?![\w-])"
_END_OF_WORD = re.compile(rf"(?={_SUFFIX})|(?!(?<=[a-z])(?:[a-z_*]|[-.][a-z*]))")
_END_OF_NAME = re.compile(r"(?!(?<=[a-z0-9_])(?:[a-z0-9_*]|[-.][a-z0-9*]))")
_QUANTITY = re.compile(
    rf"({NUMBER}|half)(?: ?({'|'.join(sorted(UNITS, key=len, reverse=True))}))?(?![a-z0-9]|\.\d)"
)
# "Or more" ends a comparison, but in "over 50 and under 80" the same words begin one.
_NUMBER_AHEAD = re.compile(rf" than| ?(?:{NUMBER}|half)(?![a-z])")
_ORDINAL = re.compile(f"(?:the )?{ORDINAL}")
_UNKNOWN = re.compile(r"[a-z0-9_*]+(?:[-./][a-z0-9_*]+)*|[ァ-ー]+|[ぁ-ゖ一-鿿]|\w+")
_SHAPED_LIKE = {
    "compartment": r"ocid1\.(?:compartment|tenancy)\.[\w.-]*\w",
    "pool": r"ocid1\.instancepool\.[\w.-]*\w",
    "cluster": r"ocid1\.cluster\.[\w.-]*\w",
    "node_pool": r"ocid1\.nodepool\.[\w.-]*\w",
    "image": r"ocid1\.image\.[\w.-]*\w",
    "availability_domain": r"ad-\d",
    "fault_domain": r"(?:fault[- ]domain[- ]|fd-?)\d",
    "region": r"(?:af|ap|ca|eu|il|me|mx|sa|uk|us)-[a-z]+-\d",
    "shape": r"[vb]m\.[\w.]*\w",
    "tag": r"[a-z][\w.-]*+=[\w.-]*\w",
    "instance": r"\d++(?:\.\d++){3}|[.-]*+\w[\w.-]*+\*[\w.*-]*|\*[.*-]*+\w(?:[\w.*-]*[\w*])?"
    r"|(?!(?:top|bottom|cpu|mem|memory|over|under)-?\d)[a-z][a-z_.-]++\d(?:[\w.-]*\w)?",
}
_LONGEST_NAME = 255
"""OCI allows no longer name, so no pattern need look further from each place in a question."""
_SHAPES = {kind: re.compile(pattern, re.ASCII) for kind, pattern in _SHAPED_LIKE.items()}


def mentions(question: str, fleet: Fleet) -> list[Term]:
    """These are a question's names: those that the fleet has, and those that can be nothing else."""
    return [term for term in terms(question, fleet) if term.kind in NAME_KINDS]


def may_be_a_name(word: Term) -> bool:
    """The unknown word is like "auth-service", and not like "auto-resolved"."""
    return word.kind == "unknown" and bool(re.search(r"\w[-_.]\w", word.text)) and word.text[-2:] != "ed"


def terms(question: str, fleet: Fleet) -> tuple[Term, ...]:
    return _remembering(fleet)(question) if len(question) <= _LONGEST_KEPT else _split(fleet, question)


@lru_cache(maxsize=2)
def _remembering(fleet: Fleet) -> Callable[[str], tuple[Term, ...]]:
    """A turn splits its question many times. This keeps no more fleets than the index of names does."""
    return lru_cache(maxsize=128)(partial(_split, fleet))


def _split(fleet: Fleet, question: str) -> tuple[Term, ...]:
    text, places = _folded(question)
    names, position, clause = names_in(fleet), 0, 0
    found: list[Term] = []
    while position < len(text):
        candidates = _candidates(text, position, names, _calls_for_a_level(found))
        term = max(candidates, key=lambda term: len(term.text), default=None)
        word = _UNKNOWN.match(text, position)
        if term is None and word:
            term = _unknown(word[0])
        if term is None:
            clause += text[position] in _CLAUSE_ENDS
            position += 1
            continue
        start, position = places[position], position + len(term.text)
        if term.kind == "unknown" and found and found[-1].kind == "unknown" and found[-1].end == start:
            before = found.pop()
            term, start = Term("unknown", before.text + term.text, before.text + term.text), before.start
        if found and found[-1].clause == clause and (pair := _mistyped_pair(found[-1], term)):
            term, start = pair, found.pop().start
        if term.kind == "time" and term.value == term.text:
            term = replace(term, value=fold_time(question[start : places[position]]))
        found.append(replace(term, start=start, end=places[position], clause=clause))
    return tuple(_in_context(found, index, question) for index in range(len(found)))


def _folded(question: str) -> tuple[str, list[int]]:
    """This returns the folded question, and where each of its characters came from."""
    text, places = "", []
    for match in re.finditer(r"\s+|.[\u0300-\u036f\u3099\u309a\uff9e\uff9f]*", question):
        piece = " " if match[0].isspace() else fold(match[0])
        text += piece.replace("’", "'")
        places += [match.start()] * len(piece)
    return text, [*places, len(question)]


def _calls_for_a_level(found: list[Term]) -> bool:
    """A level is due after "over" or "10 to"."""
    kinds = [term.kind for term in found[-2:]]
    return kinds[-1:] in (["before"], ["reach"]) or kinds in (["number", "to"], ["number", "and"])


def _candidates(text: str, position: int, names: NameIndex, compared: bool) -> Iterator[Term]:
    """These readings start at the position. Of two as long the first wins, so a word beats a name."""
    for word in _whole_words(text, position, _LENGTHS, MEANINGS, ends=_END_OF_WORD):
        if not (word.startswith(("and ", "or ")) and _NUMBER_AHEAD.match(text, position + len(word))):
            yield Term(*MEANINGS[word], word, names=names.meanings.get(word, {}))
    phrase = phrase_at(text, position, compared)
    if phrase and names.meanings.get(phrase, {}).keys().isdisjoint(("instance", "compartment", "pool")):
        yield Term("time", phrase, phrase)
    if match := _QUANTITY.match(text, position):
        scale, unit = UNITS.get(match[2], (1, ""))
        amount, unit = (50, "%") if match[1] == "half" else (number(match[1]) * scale, unit)
        yield Term("number", unit, match[0], number=amount, names=names.meanings.get(match[0], {}))
    for word in _whole_words(text, position, names.lengths, names.meanings, ends=_END_OF_NAME):
        kind, value = next(iter(names.meanings[word].items()))
        yield Term(kind, value, word, names=names.meanings[word])
    # A pasted alert names its instance by a label, as in `resourceDisplayName=web-01`.
    labelled = _SHAPES["tag"].match(text, position, position + _LONGEST_NAME)
    if labelled and names.targets("instance", named := labelled[0].partition("=")[2]):
        yield Term("instance", named, labelled[0])
    for kind, shape in _SHAPES.items():
        if match := shape.match(text, position, position + _LONGEST_NAME):
            yield Term(kind, f"FAULT-DOMAIN-{match[0][-1]}" if kind == "fault_domain" else match[0], match[0])


def _whole_words(
    text: str, position: int, lengths: list[int], known: Mapping[str, object], ends: re.Pattern[str]
) -> Iterator[str]:
    words = (text[position : position + length] for length in lengths)
    return (word for word in words if word in known and ends.match(text, position + len(word)))


def _unknown(word: str) -> Term:
    """A word is unknown unless it is one typing slip from a known one."""
    near = process.extract(word, _SPELLINGS, scorer=OSA.distance, score_cutoff=1) if len(word) > 4 else []
    meanings = {MEANINGS[known] for known, _, _ in near if known[0] == word[0] and _is_a_slip(word, known)}
    if len(meanings) == 1:
        return Term(*meanings.pop(), word)
    if OSA.distance(word, "yesterday") == 1 or word == "yday":
        return Term("time", "yesterday", word)
    return Term("unknown", word, word)


def _mistyped_pair(first: Term, second: Term) -> Term | None:
    """Two words are one term if they are a slip from it, as "fault domian" is. Neither may be a name."""
    words, text = (first, second), f"{first.text} {second.text}"
    if any(word.names or word.kind in NAME_KINDS for word in words) or not _PAIR.fullmatch(text):
        return None
    if not any(word.text not in MEANINGS and len(word.text) > 4 for word in words):
        return None
    near = process.extractOne(text, _PAIRS, scorer=OSA.distance, score_cutoff=1)
    return Term(*MEANINGS[near[0]], text) if near else None


def _is_a_slip(word: str, known: str) -> bool:
    """One other letter in a short word is as often another word: "share" is not "shape".

    A word that picks a tool must be longer still, since "chance" is not "change".
    """
    is_short = len(word) <= (6 if MEANINGS[known][0] == "intent" else 5)
    return not is_short or len(known) != len(word) or set(known) == set(word)


def _in_context(found: list[Term], index: int, question: str) -> Term:
    """A few readings depend on a term's neighbours."""
    term, before, after = _near(found, index), _near(found, index - 1), _near(found, index + 1)
    if term.text == "network in" and after.kind in NAME_KINDS:
        return replace(term, value=MEANINGS["network"][1])
    if term.kind == "unknown" and "*" in term.text and term.text.strip("*"):
        return replace(term, kind="instance")  # A glob such as 「経理*」, which no pattern can delimit.
    # "On the 2nd host" and "the 7th busiest" are no dates.
    if term.kind == "time" and _ORDINAL.fullmatch(term.text) and after.kind in ("resource", "rank"):
        kind, value = MEANINGS.get(term.text.removeprefix("the "), ("unsupported", ""))
        return replace(term, kind=kind, value=value)
    # "OK, and memory?" asks after nobody's health, and "hosts and their memory" means no earlier answer.
    has_subject = any(other.kind in ("resource", *NAME_KINDS) for other in _leading_up_to(found, index))
    is_theirs = term.text in ("their", "they", "its") or (before.text, term.text) == ("on", "them")
    if (term.text in ("ok", "okay") and not index) or (is_theirs and has_subject):
        return replace(term, kind="filler", value="")
    if term.text in ("leave", "leaving", "keep") and _is_split_from_out(found, index):
        return replace(term, kind="except", value="")  # "Leave web-01 out" has the name inside its verb.
    # 「夜勤」 names no time, 「一報」 no number, and 「最大手」 no statistic.
    piece = {"time": term.text, "number": term.text, "statistic": after.text}.get(term.kind, "")
    is_glued = after.kind == "unknown" and after.start == term.end
    if is_glued and len(piece) == 1 and _KANJI.fullmatch(term.text + after.text[0]):
        return replace(term, kind="unknown")
    # 「止まっているサーバーないか」 negates nothing, and 「CPUはいくつ」 counts nothing.
    ends_question = after.text in ("", "か", "かな", "です", "でしょう")
    if ends_question and term.kind == "not" and before.kind == "resource" and not term.text.isascii():
        return replace(term, kind="filler")
    if (
        ends_question
        and term.text == "いくつ"
        and any(t.kind == "metric" for t in _leading_up_to(found, index))
    ):
        return replace(term, kind="filler")
    for noun in (after, before):
        # In "the payments team" the tag's key only says what the name is.
        if noun.kind == "tag" and term.names.get("tag", "").startswith(f"{noun.value}="):
            return replace(term, kind="tag", value=term.names["tag"])
        if term.kind == "tag" and noun.names.get("tag", "").startswith(f"{term.value}="):
            return replace(term, kind="field", value="tag")
        if noun.kind == "field" and noun.value in term.names and term.kind not in ("field", "place", "by"):
            return replace(term, kind=noun.value, value=term.names[noun.value])
    # What the fleet calls "billing" or "db" is something that ocimon does see.
    if term.kind == "elsewhere" and term.names:
        kind, value = next(iter(term.names.items()))
        return replace(term, kind=kind, value=value)
    could_be_name = term.names or term.kind == "unknown" or term.text == "a"
    if could_be_name and term.kind not in NAME_KINDS and _is_used_as_name(found, index, question):
        kind, value = next(iter(term.names.items()), ("instance", term.text))
        return replace(term, kind=kind, value=value)
    return term


def _is_used_as_name(found: list[Term], index: int, question: str) -> bool:
    """A word is used as a name in "named top", "CPU of memory", "server A" and "in data"."""
    term, before, after = found[index], _near(found, index - 1), _near(found, index + 1)
    quotes = question[term.start - 1 : term.start] + question[term.end : term.end + 1]
    if quotes in ('""', "''", "``", "“”", "「」") or before.kind == "named":
        return True
    if not term.names:
        return term.text == "a" and before.kind == "resource" and after.kind in ("place", "")
    subject = [other.kind for other in _leading_up_to(found, index - 1) if other.kind != "filler"][-1:]
    ends_phrase = after.kind not in ("metric", "number", "filler", *NAME_KINDS)
    measured = before.text in ("of", "on", "for") and subject == ["metric"] and ends_phrase
    measured |= after.text in ("の", "'s") and _near(found, index + 2).kind == "metric"
    if term.kind in ("unsupported", "aside") or (term.kind == "filler" and term.value in ("noun", "how")):
        return measured or (before.text == "in" and ends_phrase) or after.kind == "resource"
    return measured and "instance" in term.names


def _is_split_from_out(found: list[Term], index: int) -> bool:
    """Only names, and the small words around them, stand between the verb and its "out"."""
    following = found[index + 1 : index + _CONTEXT]
    others = (term for term in following if term.kind not in (*NAME_KINDS, "and", "filler", "resource"))
    return any(term.text.startswith("out") for term in islice(others, 1))


def _leading_up_to(found: list[Term], index: int) -> list[Term]:
    return found[max(index - _CONTEXT, 0) : max(index, 0)]


def _near(found: list[Term], index: int) -> Term:
    return found[index] if 0 <= index < len(found) else Term("", "")
