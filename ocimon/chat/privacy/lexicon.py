"""This module finds where a text has names, in time that grows only with the text's length."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from ocimon.catalog.fleet import Fleet
from ocimon.chat.privacy.spans import Span, inside_word, spelling_of
from ocimon.core.input_limits import MAX_TEXT
from ocimon.tools.kit.names import PUBLIC_KINDS, names_in

Kind = Literal[
    "instance", "compartment", "pool", "cluster", "node_pool", "tag", "alarm", "person", "name", "public"
]
KINDS: Mapping[str, Kind] = {
    "instance": "instance",
    "instances": "instance",
    "compartment": "compartment",
    "pool": "pool",
    "cluster": "cluster",
    "node_pool": "node_pool",
    "tag": "tag",
    "group_tag": "tag",
    "alarm": "alarm",
    "actor": "person",
}
"""This is the kind of name that an argument, or a source in the index of names, holds."""

IDENTIFIER = re.compile(
    r"ocid1\.[\w.-]*\w|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)"
    r"|(?<![\w.-])[\w.-]+\.oraclevcn\.com|(?:[0-9a-f]{1,4}::?){3,7}[0-9a-f]{1,4}",
    re.ASCII | re.IGNORECASE,
)
"""These are names whether or not the fleet has them. A host's is tried only where a word begins."""
_TOKEN = re.compile(r"[a-z0-9]+|\S")
_STEM = re.compile(r"(?<![\w-])[a-z]+-(?=[a-z])")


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
