"""Names leave for the model as handles, such as `instance_1 (db)`, and are restored on the way back."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ocimon.catalog.fleet import Fleet
from ocimon.chat.privacy import lookalikes, people
from ocimon.chat.privacy.lexicon import IDENTIFIER, KINDS, Entity, Lexicon, lexicon_of
from ocimon.chat.privacy.roles import COPIED_ROLES, roles_in, roles_of
from ocimon.chat.privacy.spans import Span, fold_in_place, longest, normal, replaced, spelling_of
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term, terms
from ocimon.chat.reader.words import MEANINGS
from ocimon.chat.variants import variants
from ocimon.core.input_limits import MAX_TEXT
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.names import PUBLIC_KINDS, key_spellings, names_in
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.registry import TOOLS

__all__ = ["HANDLE", "Entity", "Handles"]

HANDLE = re.compile(
    r"(?<![a-z0-9])(?:instance|compartment|pool|cluster|node_pool|tag|alarm|person|name)_\d+",
    re.ASCII | re.IGNORECASE,
)
_WITH_ROLES = re.compile(f"({HANDLE.pattern}){COPIED_ROLES}", HANDLE.flags)
_ROWS_REMEMBERED = 30
_NAMES = {*NAME_KINDS, "alarm"}
_OPEN_ARGUMENTS = PUBLIC_KINDS.union(Period.model_fields, *(t.arguments.choices() for t in TOOLS.values()))


class _Meaning(NamedTuple):
    """A _Meaning is what a handle stands for."""

    entity: Entity
    argument: str
    """A call gets this, unless it puts the handle where another kind of name belongs."""
    word: str
    """This is the name that was typed, or else without the key of a tag or the glob of a family."""


class Handles:
    """Handles is one question's table of handles. With `share`, names stand for themselves."""

    def __init__(
        self, fleet: Fleet, question: str, share: bool = False, earlier: Sequence[Result] = ()
    ) -> None:
        self._share = share
        self._learnt = Lexicon()
        self._lexicons = [self._learnt]
        """The newest fleet's comes first."""
        self._from_the_model: set[str] = set()
        self._reserved = {typed.lower() for typed in HANDLE.findall(normal(question))}
        self._counts = Counter[str]()
        self._handles: dict[str, str] = {}
        self._meanings: dict[str, _Meaning] = {}
        self._described: set[str] = set()
        self.know(fleet)
        # What earlier results name stays hidden, though it may have been renamed or ended since.
        for result in earlier:
            for row in result.rows[:_ROWS_REMEMBERED]:
                self.subject(row)
            self._learn_events(result)
            _with_texts(result.arguments, self._learn_argument)
        self.question = self.typed(question)

    def know(self, fleet: Fleet) -> None:
        """This adds the names of a newer fleet to those that are known."""
        self._fleet = fleet
        self._lexicons = list(dict.fromkeys([lexicon_of(fleet), *self._lexicons]))

    def learn(self, name: str, kind: str = "", ocid: str | None = None) -> Entity:
        """This notes a name that a result has, which the inventory may lack or a sentence may disguise."""
        spelling = spelling_of(name)
        entity = Entity(KINDS.get(kind, "name"), name, ocid or spelling)
        known = self._named(spelling) or entity
        self._learnt.add(spelling, known)
        for short in people.short_forms(spelling) if entity.kind == "person" else ():
            self._learnt.add(short, known)
        return entity if ocid else known

    def subject(self, row: Row) -> None:
        """This learns the names of the instance or group that a row is about."""
        if row.get("id") and row.get("label"):
            for name in (row["name"], row["label"]):
                self.learn(name, "instance", row["id"])
        for column in filter(row.get, ("compartment", "pool", "group")):
            self.learn(str(row[column]), column)

    def _learn_events(self, result: Result) -> None:
        """No inventory has people, deployments or long-gone instances. Only a result's events name them."""
        events = [row for row in result.rows if "actor" in row]
        for column in ("actor", "name"):
            for name in dict.fromkeys(row[column] for row in events if row.get(column)):
                self.learn(name, column)
        for text in (normal(fact.text) for fact in result.facts):
            for start, end in people.quoted_in(text):
                self.learn(text[start:end], "actor")
            for start, end in lookalikes.quoted_names(text):
                if not lookalikes.reads_as_words(text[start:end], self._fleet):
                    self.learn(text[start:end])

    def of(self, entity: Entity, argument: str | None = None, word: str | None = None) -> str:
        """This is an entity's handle. A call that uses it gets `argument`, or else the OCID or name."""
        if entity.kind == "public" or self._share:
            return argument or entity.label
        while entity.key not in self._handles:
            self._counts[entity.kind] += 1
            handle = f"{entity.kind}_{self._counts[entity.kind]}"
            if not self.is_a_name(handle):
                self._handles[entity.key] = handle
                argument = argument or (entity.key if entity.key.startswith("ocid1.") else entity.label)
                self._meanings[handle] = _Meaning(entity, argument, word or self._bare(entity))
        return self._handles[entity.key]

    def described(self, entity: Entity, argument: str | None = None, word: str | None = None) -> str:
        """This is an entity's handle, followed by its role words the first time."""
        handle = self.of(entity, argument, word)
        if entity.kind == "public" or self._share or handle in self._described:
            return handle
        self._described.add(handle)
        if resource := self._fleet.resources.get(entity.key):
            roles = roles_of(resource)
        else:  # Letters fall into words by chance in an OCID.
            roles = roles_in(IDENTIFIER.sub("", entity.label[:MAX_TEXT]))
        return f"{handle} ({', '.join(roles)})" if roles else handle

    def arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """This hides the names in a call's arguments. Their handles have no role words."""
        given = {key: value for key, value in arguments.items() if value is not None}
        return _with_texts(given, lambda key, text: self.of(self._learn_argument(key, text), text))

    def typed(self, question: str) -> str:
        """This hides the names in a question, but only where they are used as names."""
        text = normal(question)
        read = terms(text, self._fleet)
        spans: list[Span[Term | Entity]] = [
            (term.start, term.end, term)
            for term in [*variants(text, self._fleet, read), *read]
            if term.kind in (*_NAMES, "number", "time") or term.text in MEANINGS
        ]
        # A name can hide in whatever else there is, so it is searched for too.
        spans += [span for span in self._candidates(text) if not self._is_a_phrase(span[2])]
        return replaced(text, longest(spans), self._shown)

    def prose(self, text: str) -> str:
        """This hides every name in a sentence that code wrote, and whatever it quotes as one."""
        text = normal(text)
        found = self.find(text)
        if quoted := list(self._quoted(text, found)):
            found = longest([*self.find(text), *quoted])
        return replaced(text, found, self._shown)

    def find(self, text: str) -> list[Span[Entity]]:
        """This finds where a normalised text has a handle or a name. The longest name wins."""
        return longest(
            (start, end, entity)
            for start, end, entity in self._candidates(text)
            # Code writes an alarm's name as it is, so any other "high CPU" is just words.
            if not self._is_a_phrase(entity)
            or text[start:end] == normal(entity.label)
            or HANDLE.match(text, start)
        )

    def restore_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """This replaces each handle in a model's arguments with what it stands for in that argument.

        A handle that stands for nothing is left as it is.
        """
        return _with_texts(arguments, self._restore)

    def _restore(self, key: str, text: str) -> str:
        self._from_the_model.add(spelling_of(text))
        return _WITH_ROLES.sub(partial(self._restored, key), text.strip())

    def is_a_name(self, text: str) -> bool:
        """What looks like a handle may be a real name, or may have been typed by the user."""
        return text.lower() in self._reserved or self._named(text.lower()) is not None

    def invents_a_name(self, text: str) -> bool:
        """A text with its names taken out may still have a word formed like them, such as `db-primary`."""
        folded = fold_in_place(text)
        return any(lexicon.has_stem_in(folded) for lexicon in self._lexicons)

    def _named(self, spelling: str) -> Entity | None:
        return next(filter(None, (lexicon.entities.get(spelling) for lexicon in self._lexicons)), None)

    def _learn_argument(self, key: str, text: str) -> Entity:
        """Any text counts as a name, unless its argument is known to hold none."""
        return Entity("public", text, text) if key in _OPEN_ARGUMENTS else self.learn(text, key)

    def _meaning(self, found: re.Match[str]) -> _Meaning | None:
        return self._meanings.get(found[1].lower())

    def _candidates(self, text: str) -> Iterator[Span[Entity]]:
        """This yields the handles, names and identifiers in a text, which may overlap."""
        folded = fold_in_place(text)
        for found in _WITH_ROLES.finditer(text):
            if meaning := self._meaning(found):
                yield *found.span(), meaning.entity
        for start, end, entity in [span for lexicon in self._lexicons for span in lexicon.find(folded)]:
            spelling = folded[start:end]
            # An instance that is called "memory" must not take the place of the metric.
            is_subject = spelling in self._learnt.entities and entity.kind != "instance"
            if not lookalikes.looks_like_a_word(spelling, entity.kind) or lookalikes.stands_as_a_name(
                text, start, end, is_subject
            ):
                yield start, end, entity
        for found in IDENTIFIER.finditer(text):
            yield *found.span(), Entity("instance", found[0], found[0].lower())
        for found in people.EMAIL.finditer(text):
            yield *found.span(), Entity("person", found[0], found[0].lower())

    def _is_a_phrase(self, entity: Entity) -> bool:
        return entity.kind == "alarm" and lookalikes.reads_as_words(entity.label, self._fleet)

    def _quoted(self, text: str, names: Sequence[Span[Entity]]) -> Iterator[Span[Entity]]:
        """Code quotes what others wrote, such as the name of an alarm that has since been deleted."""
        for start, end in people.quoted_in(text):
            yield start, end, self.learn(text[start:end], "actor")
        # A quotation mark inside a known name opens and closes nothing.
        unmarked = list(text)
        for start, end, _entity in names:
            unmarked[start:end] = re.sub('["“”「」]', "'", text[start:end])
        for start, end in lookalikes.quoted_names("".join(unmarked)):
            spelling = spelling_of(text[start:end])
            is_the_models = spelling in self._from_the_model or _WITH_ROLES.fullmatch(spelling)
            if self._named(spelling) or not is_the_models:
                yield start, end, self.learn(text[start:end])

    def _shown(self, found: Term | Entity, written: str) -> str:
        """This is what the model is shown of a name, or of any term of a question."""
        if isinstance(found, Entity):
            return written if found.kind == "public" else self.described(found)
        if found.kind not in _NAMES - PUBLIC_KINDS:
            return written
        return self.described(self.learn(found.value, found.kind), found.value, found.text)

    def _bare(self, entity: Entity) -> str:
        """This is "web" for `service=web`, `prod/web` and `web-*`."""
        if resource := self._fleet.resources.get(entity.key):
            return resource.name
        if entity.kind == "tag":
            return entity.label.split("=", 1)[-1]
        if entity.kind == "compartment":
            return entity.label.rpartition("/")[2]
        return re.sub(r"[-_]\*$", "", entity.label)

    def _restored(self, key: str, found: re.Match[str]) -> str:
        """A word may name several kinds of thing, and the place of its handle says which is meant."""
        if not (meaning := self._meaning(found)):
            return found[0]
        entity, argument, word = meaning
        kind, bare = KINDS.get(key), self._bare(entity)
        text, (start, end) = found.string, found.span()
        before, after = text[max(start - 2, 0) : start], text[end : end + 2]
        if key == "group_tag" or (after.lstrip().startswith(("=", ":")) and kind in ("tag", None)):
            return self._tag_key(meaning)
        if before.rstrip().endswith(("=", ":")):
            return bare
        if before or after:
            is_path = entity.kind == "compartment" and after.startswith("/")
            return argument if is_path else bare
        if kind in (None, entity.kind) or entity.kind == "name":
            return argument
        senses = names_in(self._fleet).meanings
        return {**senses.get(fold(bare), {}), **senses.get(fold(word), {})}.get(str(kind), bare)

    def _tag_key(self, meaning: _Meaning) -> str:
        """A word that is a tag's key stands for that, and one that is a value stands for its key."""
        keys = [key for key, _value in names_in(self._fleet).targets("tag", meaning.word)]
        if any(fold(meaning.word) in key_spellings(fold(key)) for key in keys):
            return meaning.word
        return keys[0] if keys and "=" not in meaning.argument else meaning.argument.partition("=")[0]


def _with_texts(arguments: Mapping[str, Any], change: Callable[[str, str], object]) -> dict[str, Any]:
    """This changes each text in a call's arguments, given the argument's name."""

    def changed(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [changed(key, one) for one in value]
        return change(key, value) if isinstance(value, str) else value

    return {key: changed(key, value) for key, value in arguments.items()}
