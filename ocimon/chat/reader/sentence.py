"""A Sentence gives up a question's terms pattern by pattern, so that none can be overlooked."""

import re
from collections.abc import Sequence

from ocimon.chat.reader.vocabulary import NAME_KINDS, Term
from ocimon.chat.reader.words import WORDS

_KINDS = [*WORDS, "metric", "intent", "aside", "name", "number", "time", "unknown", "taken"]
_LETTERS = {kind: chr(0x100 + place) for place, kind in enumerate(_KINDS)}
_TAKEN = _LETTERS["taken"]


class CannotRead(Exception):
    """No query says all that the question says."""


class Terms(tuple[Term, ...]):
    """Terms are a question, or a phrase of one."""

    @property
    def unbroken(self) -> bool:
        """Nothing longer than a space or a particle stands between the first term and the last."""
        return self[-1].start - self[0].end <= 1

    def of(self, kind: str) -> list[Term]:
        return [term for term in self if _kind(term) == kind]

    def value(self, kind: str) -> str | None:
        return next((term.value for term in self.of(kind)), None)


class Sentence:
    def __init__(self, terms: Sequence[Term]) -> None:
        self.all = Terms(terms)
        self._terms = [term for term in terms if term.kind != "filler"]
        self._letters = [_LETTERS[_kind(term)] for term in self._terms]

    @property
    def taken(self) -> list[Term]:
        return [term for term, letter in zip(self._terms, self._letters, strict=True) if letter == _TAKEN]

    def find(self, pattern: str) -> list[Terms]:
        """The pattern is a regular expression over kinds of term, such as `not? before number`."""
        coded = re.sub("[a-z]+", lambda kind: _LETTERS[kind[0]], pattern).replace(" ", "")
        matches = re.finditer(coded, "".join(self._letters))
        return [Terms(self._terms[match.start() : match.end()]) for match in matches]

    def take(self, pattern: str, keep: Sequence[str] = ()) -> list[Terms]:
        """This is like `find`, but it accounts for the matched terms, apart from the kinds to keep."""
        phrases = self.find(pattern)
        self.discard([term for phrase in phrases for term in phrase if _kind(term) not in keep])
        return phrases

    def discard(self, terms: Sequence[Term]) -> None:
        gone = set(map(id, terms))
        for index, term in enumerate(self._terms):
            if id(term) in gone:
                self._letters[index] = _TAKEN

    def take_one(self, pattern: str) -> str | None:
        """This takes the words that match, which must all have one meaning, and returns it."""
        meanings = {phrase[-1].value for phrase in self.take(pattern)}
        if len(meanings) > 1:
            raise CannotRead
        return next(iter(meanings), None)

    def finish(self) -> None:
        if self.find("(?!taken|place|and|to|with|follow|resource|named)."):
            raise CannotRead


def _kind(term: Term) -> str:
    return "name" if term.kind in NAME_KINDS else term.kind
