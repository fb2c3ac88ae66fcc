"""This module finds where a text has names, in time that grows only with the text's length."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, TypeVar

from ocimon.catalog.fleet import Fleet
from ocimon.core.input_limits import MAX_QUESTION, MAX_TEXT
from ocimon.tools.kit.names import PUBLIC_KINDS, names_in

Kind = Literal["instance", "compartment", "pool", "tag", "alarm", "name", "public"]
KINDS: Mapping[str, Kind] = {
    "instance": "instance",
    "instances": "instance",
    "compartment": "compartment",
    "pool": "pool",
    "tag": "tag",
    "group_tag": "tag",
    "alarm": "alarm",
}
"""This is the kind of name that an argument, or a source in the index of names, holds."""

Value = TypeVar("Value")
Span = tuple[int, int, Value]

IDENTIFIER = re.compile(
    r"ocid1\.[\w.-]*\w|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)"
    r"|(?<![\w.-])[\w.-]+\.oraclevcn\.com|(?:[0-9a-f]{1,4}::?){3,7}[0-9a-f]{1,4}",
    re.ASCII | re.IGNORECASE,
)
"""These are names whether or not the fleet has them. A host's is tried only where a word begins."""
_TOKEN = re.compile(r"[a-z0-9]+|\S")
_STEM = re.compile(r"(?<![\w-])[a-z]+-(?=[a-z])")
_UNBROKEN = re.compile(rf"\S{{1,{MAX_QUESTION}}}")


class Entity(NamedTuple):
    """An Entity is anything that has a name."""

    kind: Kind
    label: str
    key: str
    """This is an instance's OCID, or anything else's folded name."""


class Lexicon:
    """A Lexicon maps folded spellings to what they stand for."""

    def __init__(self) -> None:
        self.entities: dict[str, Entity] = {}
        self._lengths = defaultdict[str, set[int]](set)
        """These are the lengths of the spellings that begin with each token."""
        self._stems: set[str] = set()

    def add(self, spelling: str, entity: Entity) -> None:
        """The first meaning of a spelling stands."""
        if spelling in self.entities or not (first := _TOKEN.match(spelling)):
            return
        self.entities[spelling] = entity
        if len(spelling) <= MAX_TEXT:
            self._lengths[first[0]].add(len(spelling))
        if entity.kind == "instance" and spelling.startswith("-", first.end()):
            self._stems.add(f"{first[0]}-")

    def find(self, folded: str) -> Iterator[Span[Entity]]:
        """This yields every spelling that stands as whole words, even inside another."""
        for token in _TOKEN.finditer(folded):
            for length in self._lengths.get(token[0], ()):
                start, end = token.start(), token.start() + length
                entity = self.entities.get(folded[start:end])
                if entity and end <= len(folded) and not inside_word(folded, end):
                    yield start, end, entity

    def has_stem_in(self, folded: str) -> bool:
        """It is true if a word begins as some instance's name does, as `db-primary` does beside `db-01`."""
        return not self._stems.isdisjoint(_STEM.findall(folded))


@lru_cache(maxsize=2)
def lexicon_of(fleet: Fleet) -> Lexicon:
    """All questions about a fleet share this, so nothing may be added to it."""
    lexicon = Lexicon()
    for kind, word, written, targets in names_in(fleet).selecting():
        if kind in PUBLIC_KINDS:
            if written not in targets:  # A part of one, such as "tokyo", may also be a private name.
                continue
            entity = Entity("public", written, word)
        elif kind == "instance" and len(set(targets)) == 1:
            entity = Entity("instance", fleet.labels[targets[0]], targets[0])
        else:
            entity = Entity(KINDS.get(kind, "name"), written, word)
        lexicon.add(word, entity)
        if not written.isascii():
            lexicon.add(spelling_of(written), entity)  # The index spells ß as ss.
    return lexicon


def normal(text: str) -> str:
    """In normal text, width, spacing and invisible marks no longer matter, but case is kept."""
    if not text.isascii():
        visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
        # Sorting a run of combining marks takes quadratic time, so no more than a question is done at once.
        text = _UNBROKEN.sub(lambda run: unicodedata.normalize("NFKC", run[0]), visible)
    return " ".join(text.split())


def fold_in_place(text: str) -> str:
    """This folds case, and each character stays in its place."""
    if text.isascii():
        return text.lower()
    return "".join(folded if len(folded := c.casefold()) == 1 else c for c in text)


def spelling_of(name: str) -> str:
    return fold_in_place(normal(name))


def inside_word(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def longest(spans: Iterable[Span[Value]]) -> list[Span[Value]]:
    """Of spans that overlap, the longer is kept, or else the first given. They return in reading order."""
    taken: set[int] = set()
    kept = []
    for start, end, value in sorted(spans, key=lambda span: span[0] - span[1]):
        # A span can overlap one that is at least as long only at one of its own ends.
        if start not in taken and end - 1 not in taken:
            taken.update(range(start, end))
            kept.append((start, end, value))
    return sorted(kept, key=lambda span: span[0])


def replaced(text: str, spans: Iterable[Span[str]]) -> str:
    """Each span gives way to its text, with the spaces that a handle needs and a Japanese name did not."""
    parts, done = [""], 0
    for start, end, new in spans:
        if start > done:
            parts.append(text[done:start])
        if new != text[start:end]:
            if inside_word(parts[-1][-1:] + new[:1], 1):
                new = f" {new}"
            if inside_word(new[-1:] + text[end : end + 1], 1):
                new = f"{new} "
        parts.append(new)
        done = end
    return "".join([*parts, text[done:]])
