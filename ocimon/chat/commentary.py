"""This module drops each sentence of the model's that has a figure or an instance that no result backs."""

import re
import unicodedata
from itertools import groupby, pairwise

from ocimon.chat.evidence import MARK, Evidence
from ocimon.chat.figures import Figure, figures
from ocimon.chat.handles import HANDLE, Entity
from ocimon.chat.wording import split_sentences
from ocimon.core.i18n import sentences

_MAX_SENTENCES = 12
_LONGEST_SENTENCE = 600
_ABOUT_ALL = ("count", "population", "window", "clock", "code")
"""These kinds of figure may belong to a whole result even where they stand beside a name."""
_REFERENCE = re.compile(r"\{+ ?(r\d+)(?:\.(\w+))? ?\}+")
_DECORATION = re.compile(r"(?m)^\s*(?:[-*•#>]+|\d+[.)])\s+|\*\*|`")
_NOT_PROSE = re.compile(r"[{}|]|\]\s*[(\[:]|<[a-z/!]|://|\bwww\.|\w@\w|\w_\w|\.(?:com|net|org|io)\b", re.I)
"""This matches links, images, markup, JSON, and references or names that stand for nothing."""


def checked(text: str, evidence: Evidence, cut_short: bool = False) -> str:
    text = unicodedata.normalize("NFKC", text)
    text = _DECORATION.sub("", "".join(c for c in text if c.isprintable() or c == "\n"))
    marked, entities = evidence.marked(text)
    written, kept = split_sentences(marked), []
    for sentence in written[:-1] if cut_short else written:
        named, entities = entities[: sentence.count(MARK)], entities[sentence.count(MARK) :]
        sentence, named = _filled_in(sentence.strip(), named, evidence)
        if len(sentence) <= _LONGEST_SENTENCE and _is_backed(sentence, named, evidence):
            first, *pieces = sentence.split(MARK)
            kept.append(first + "".join(t.label + piece for t, piece in zip(named, pieces, strict=True)))
    # A heading whose list was dropped says nothing.
    while kept and kept[-1].endswith(":"):
        kept.pop()
    return sentences(*list(dict.fromkeys(kept))[:_MAX_SENTENCES])


def _filled_in(sentence: str, named: list[Entity], evidence: Evidence) -> tuple[str, list[Entity]]:
    """`{r1.value}` becomes that cell, with the row's own name unless the sentence names something."""
    added: list[tuple[int, list[Entity]]] = []

    def fill(reference: re.Match[str]) -> str:
        subject, cells = evidence.rows.get(reference[1], (None, {}))
        text, inside = evidence.marked(cells.get(reference[2] or "name", reference[0]))
        if subject and reference[2] not in (None, "name") and not is_named:
            text, inside = f"{MARK} ({text})", [subject, *inside]
        added.append((sentence.count(MARK, 0, reference.start()), inside))
        return text

    is_named = any(_is_subject(entity, evidence) for entity in named) or any(
        key in ("", "name") for _, key in _REFERENCE.findall(sentence)
    )
    filled, named = _REFERENCE.sub(fill, sentence), list(named)
    for at, inside in reversed(added):
        named[at:at] = inside
    return filled, named


def _is_subject(entity: Entity, evidence: Evidence) -> bool:
    return entity.kind == "instance" or entity.key in evidence.facts


def _is_backed(sentence: str, named: list[Entity], evidence: Evidence) -> bool:
    if _NOT_PROSE.search(sentence) or HANDLE.search(sentence) or not re.search(rf"[^\W\d]|{MARK}", sentence):
        return False
    if evidence.handles.invents_a_name(sentence):
        return False
    places = (mark.start() for mark in re.finditer(MARK, sentence))
    subjects = [
        (at, entity) for at, entity in zip(places, named, strict=True) if _is_subject(entity, evidence)
    ]
    if any(entity.key not in evidence.facts for _, entity in subjects):
        return False

    def among(figure: Figure, facts: list[Figure]) -> bool:
        return any(figure.restates(fact, evidence.levels) for fact in facts)

    own = [
        figure
        for figure in figures(sentence)
        if not ((figure.unit in _ABOUT_ALL or not subjects) and among(figure, evidence.general))
    ]
    if not subjects:
        # "It" can be only one instance when the results hold no other.
        only = next(iter(evidence.facts.values())) if len(evidence.facts) == 1 else []
        return all(among(figure, only) for figure in own)
    # "Over 80% are A (93%) and B (85%)": a level that leads the sentence is said of all of them.
    levels = [figure for figure in own if figure.bound and figure.start < subjects[0][0]]
    pairs = _pairs(subjects, [figure for figure in own if figure not in levels])
    pairs += [(entity, level) for _, entity in subjects for level in levels]
    return all(among(figure, evidence.facts[entity.key]) for entity, figure in pairs)


def _pairs(subjects: list[tuple[int, Entity]], stated: list[Figure]) -> list[tuple[Entity, Figure]]:
    """A reader might pair each run of names with each figure of the run beside it, so all are returned.

    Runs pair off from the start, and one left over at the end pairs with the run before it.
    """
    ordered = sorted([*subjects, *((figure.start, figure) for figure in stated)], key=lambda item: item[0])
    runs = [[item for _, item in run] for _, run in groupby(ordered, key=lambda item: type(item[1]))]
    neighbours = [first + second for first, second in pairwise(runs)]
    return [
        (entity, figure)
        for both in neighbours[::2] + neighbours[-1:]
        for entity in both
        for figure in both
        if isinstance(entity, Entity) and isinstance(figure, Figure)
    ]
