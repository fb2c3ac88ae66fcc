"""Names leave for the model as handles, such as `instance_1`, and are restored on the way back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

from ocimon.catalog.fleet import Fleet
from ocimon.chat.reader.vocabulary import NAME_KINDS, terms
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.names import PUBLIC_KINDS, names_in
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.registry import TOOLS

Kind = Literal["instance", "compartment", "pool", "tag", "name", "public"]
_Span = tuple[int, int, Callable[[], str]]
"""A span is a part of a text and its replacement, which is lazy so that handles count in reading order."""

HANDLE = re.compile(r"(?<![a-z0-9])(?:instance|compartment|pool|tag|name)_\d+", re.ASCII | re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"ocid1\.[\w.-]*\w|(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\d)|(?:[0-9a-f]{1,4}::?){3,7}[0-9a-f]{1,4}"
    r"|[\w.-]+\.oraclevcn\.com",
    re.ASCII | re.IGNORECASE,
)
_ROWS_REMEMBERED = 30
_KINDS: Mapping[str, Kind] = {
    "instance": "instance",
    "instances": "instance",
    "compartment": "compartment",
    "pool": "pool",
    "tag": "tag",
    "group_tag": "tag",
}
_SHORTEST_TAG = 3
"""In a sentence, a shorter key or value alone is taken for a word."""
_OPEN_ARGUMENTS = PUBLIC_KINDS.union(Period.model_fields, *(t.arguments.choices() for t in TOOLS.values()))
_ORDINARY = frozenset(
    """cpu memory load disk network in out read write mean max min peak average latest high low none no not
    all of and or the a an is are at to for on off over under now last day days hour hours time data value
    instance instances name root pool region shape state running stopped idle agent monitoring alarm host
    compartment tag true false yes メモリ メモリー""".split()  # noqa: SIM905
)
"""In a sentence these are words, even if something is named so: ocimon says them about any fleet."""


class Entity(NamedTuple):
    """An Entity is anything that has a name."""

    kind: Kind
    label: str
    key: str
    """This is an instance's OCID, or anything else's folded name."""


def _fold_in_place(text: str) -> str:
    """This is like `fold`, but each character stays in its place."""
    return "".join(folded if len(folded := c.casefold()) == 1 else c for c in text)


def _normal(text: str) -> str:
    visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).split())


def _term(text: str) -> str:
    return _fold_in_place(_normal(text))


def _inside_word(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


@lru_cache(maxsize=2)
def _entities_in(fleet: Fleet) -> dict[str, Entity]:
    """This maps each spelling that selects something to what it stands for."""
    entities: dict[str, Entity] = {}
    for kind, word, written, targets in names_in(fleet).selecting():
        if word in entities or (kind == "tag" and len(word) < _SHORTEST_TAG):
            continue
        if kind in PUBLIC_KINDS:
            if written in targets:  # A part of one, such as "tokyo", may also be a private name.
                entities[word] = Entity("public", written, word)
        elif kind == "instance" and len(set(targets)) == 1:
            entities[word] = Entity("instance", fleet.labels[targets[0]], targets[0])
        else:
            entities[word] = Entity(_KINDS.get(kind, "name"), written, word)
        if word in entities and not written.isascii():
            entities.setdefault(_term(written), entities[word])  # Folding spells ß as ss.
    entities.pop("", None)
    return entities


class Handles:
    """Handles is one question's table of handles. With `share`, names stand for themselves."""

    def __init__(
        self, fleet: Fleet, question: str, share: bool = False, earlier: Sequence[Result] = ()
    ) -> None:
        self._fleet = fleet
        self._share = share
        self._entities: dict[str, Entity] = {}
        self._lengths: set[int] = set()
        self.know(fleet)
        # What earlier results name stays hidden, though it may have been renamed or ended since.
        for result in earlier:
            for row in result.rows[:_ROWS_REMEMBERED]:
                self.subject(row)
            _with_names(result.arguments, self.learn)
        self._reserved = {typed.lower() for typed in HANDLE.findall(_normal(question))}
        self._counts = Counter[str]()
        self._handles: dict[str, str] = {}
        self._meanings: dict[str, tuple[Entity, str]] = {}
        self.question = self.typed(question)

    def know(self, fleet: Fleet) -> None:
        self._entities |= _entities_in(fleet)
        self._lengths |= set(map(len, self._entities))

    def is_a_name(self, text: str) -> bool:
        """What looks like a handle may be a real name, or may have been typed by the user."""
        return text.lower() in self._reserved or text.lower() in self._entities

    def learn(self, name: str, kind: Kind = "name", ocid: str | None = None) -> Entity:
        """This adds a name that the inventory may lack, such as an alarm's or a departed instance's."""
        term = _term(name)
        entity = Entity(kind, name, ocid or term)
        self._lengths.add(len(term))
        known = self._entities.setdefault(term, entity) if term else entity
        return entity if ocid else known

    def subject(self, row: Row) -> Entity | None:
        """This is the instance or group that a row is about."""
        for kind in ("compartment", "pool"):
            if row.get(kind):
                self.learn(row[kind], kind)
        if row.get("id") and row.get("label"):
            self.learn(row["name"], "instance", row["id"])
            return self.learn(row["label"], "instance", row["id"])
        return self.learn(str(row["group"])) if row.get("group") else None

    def of(self, entity: Entity, argument: str | None = None) -> str:
        """This is an entity's handle. A call that uses it gets `argument`, or else the OCID or name."""
        if entity.kind == "public" or self._share:
            return argument or entity.label
        while entity.key not in self._handles:
            self._counts[entity.kind] += 1
            handle = f"{entity.kind}_{self._counts[entity.kind]}"
            if not self.is_a_name(handle):
                self._handles[entity.key] = handle
                by_default = entity.key if entity.key.startswith("ocid1.") else entity.label
                self._meanings[handle] = entity, argument or by_default
        return self._handles[entity.key]

    def value(self, text: str, kind: Kind = "name") -> str:
        """This hides a text that is a name from end to end."""
        return self.of(self.learn(text, kind), text)

    def typed(self, question: str) -> str:
        """This hides the names in a question, but only where they are used as names."""
        text = _normal(question)
        spans: list[_Span] = [
            (t.start, t.end, partial(self.value, t.value, _KINDS.get(t.kind, "name")))
            if t.kind in NAME_KINDS and t.kind not in PUBLIC_KINDS
            else (t.start, t.end, partial(str, text[t.start : t.end]))
            for t in terms(text, self._fleet)
            if t.kind != "unknown"
        ]
        # A name can hide in what the vocabulary could not read, so it is searched for too. The longer wins.
        chosen: list[_Span] = []
        for span in sorted([*spans, *self._spans(text)], key=lambda span: span[0] - span[1]):
            if all(span[1] <= start or end <= span[0] for start, end, _ in chosen):
                chosen.append(span)
        return _replaced(text, sorted(chosen, key=lambda span: span[0]))

    def prose(self, text: str) -> str:
        """This hides every name in a sentence that code wrote."""
        text = _normal(text)
        return _replaced(text, self._spans(text))

    def arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return _with_names(arguments, self.value)

    def restore(self, value: Any) -> Any:
        """This replaces each handle in an argument from the model with what it stands for."""
        if isinstance(value, list):
            return [self.restore(one) for one in value]
        if not isinstance(value, str):
            return value
        return HANDLE.sub(lambda found: self._meanings.get(found[0].lower(), (None, found[0]))[1], value)

    def restore_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """This replaces each handle in a model's arguments with what it stands for."""
        return {key: self.restore(value) for key, value in arguments.items()}

    def plain(self, text: str) -> str:
        """This replaces each handle in a model's words with the real name."""
        labels = {handle: entity.label for handle, (entity, _) in self._meanings.items()}
        return HANDLE.sub(lambda found: labels.get(found[0].lower(), found[0]), text)

    def described(self, entity: Entity) -> str:
        return self.of(entity)

    def find(self, text: str) -> Iterator[tuple[int, int, Entity]]:
        """This finds where a normalised text has a handle or a name. The longest name wins."""
        folded, lengths, start = _fold_in_place(text), sorted(self._lengths, reverse=True), 0
        while start < len(text):
            end, entity = self._at(text, folded, start, lengths)
            if entity:
                yield start, end, entity
            start = end

    def invents_a_name(self, text: str) -> bool:
        """A text with its names taken out may still have a word formed like them, such as `db-primary`."""
        stems = tuple(re.findall(r"(?<![\w-])[a-z]+-(?=[a-z])", _fold_in_place(text)))
        return any(t.kind == "instance" and term.startswith(stems) for term, t in self._entities.items())

    def _spans(self, text: str) -> list[_Span]:
        found = self.find(text)
        return [
            (start, end, partial(self.of, entity)) for start, end, entity in found if entity.kind != "public"
        ]

    def _at(self, text: str, folded: str, start: int, lengths: list[int]) -> tuple[int, Entity | None]:
        if (found := HANDLE.match(folded, start)) and found[0] in self._meanings:
            return found.end(), self._meanings[found[0]][0]
        identifier = _IDENTIFIER.match(text, start)
        for length in () if _inside_word(folded, start) else lengths:
            end = start + length
            if identifier and end < identifier.end():
                break
            term = folded[start:end]
            if term in self._entities and len(term) == length and not _inside_word(folded, end):
                entity = self._entities[term]
                is_number = re.fullmatch(r"[\d.,:% -]+", term) and not (
                    entity.kind == "instance" and length > 3
                )
                if term not in _ORDINARY and not is_number:
                    return end, entity
        if identifier:
            return identifier.end(), self.learn(identifier[0], "instance")
        return start + 1, None


def _with_names(arguments: Mapping[str, Any], change: Callable[[str, Kind], object]) -> dict[str, Any]:
    """Any text counts as a name, unless its argument is known to hold none."""

    def changed(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [changed(key, one) for one in value]
        is_name = isinstance(value, str) and key not in _OPEN_ARGUMENTS
        return change(value, _KINDS.get(key, "name")) if is_name else value

    return {key: changed(key, value) for key, value in arguments.items() if value is not None}


def _replaced(text: str, spans: Sequence[_Span]) -> str:
    written, done = "", 0
    for start, end, replacement in spans:
        written += text[done:start]
        new, done = replacement(), end
        if new != text[start:end]:
            # A handle needs spaces where the Japanese name that it replaces did not.
            if _inside_word(written[-1:] + new[:1], 1):
                new = f" {new}"
            if _inside_word(new[-1:] + text[end:], 1):
                new = f"{new} "
        written += new
    return written + text[done:]
