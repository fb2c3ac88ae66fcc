"""This module keeps what the grammar did find in a question, and says what a plain wording would drop."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from ocimon.catalog.metric import METRICS
from ocimon.chat.reader.intents import INTENTS, cued_terms, example_terms, is_familiar
from ocimon.chat.reader.parts import COMPARISON, comparison_in
from ocimon.chat.reader.phrasing import Subject, phrase
from ocimon.chat.reader.scopes import grouping_by_tag, named_scopes, referred_to
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term, may_be_a_name
from ocimon.chat.reader.words import OPPOSITE
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_WEIGHTY = ("number", "time", "metric", "not", "except", "excepted", "statistic", "ordinal", "state")
_FIRM = ("number", "metric")
_FULL = 100
_PERSONAL = ("i", "im", "sorry", "apologies", "question", "care", "idea", "sure")
_HIRAGANA = re.compile("[ぁ-ゖ]+")
_QUALIFIERS = "unknown resource | (by|with|count) unknown | unknown count"
"""An unknown word that stands here picks the instances or what is measured, as in "Windows machines"."""
_AS_A_METRIC = "(rank|sort) unknown | unknown (rank|sort)"


@dataclass(frozen=True)
class Said:
    """This is a question's subject, and the terms that gave each part of it."""

    subject: Subject
    found: Terms
    scoping: Sequence[Term]
    slots: dict[str, Sequence[Term]]

    def dropped(self, template: str, plain: Sequence[Term], intent: str | None = None) -> list[Term]:
        """These terms would change the answer, and neither the template nor the examples have them."""
        kept = [
            *self.scoping,
            *(term for slot in self.slots if slot in template for term in self.slots[slot]),
        ]
        known = {_sense(plain, place) for place, term in enumerate(plain) if term.kind != "number"} | (
            _known(intent) if intent else set()
        )
        if intent:
            # The figure in 「1台だけおかしい」 is part of the cue.
            kept += [t for t in cued_terms(self.found, intent) if t.kind not in _FIRM or t.number == 1]
        # Whatever is "not working", its findings are the answer.
        if intent and INTENTS[intent].explains:
            kept += [] if self.found.of("number") else self.found.of("not")
            # The figure in "Is 69% normal for web-01?" is quoted, and is no condition.
            if self.found.of("name") and not Sentence(self.found).find("before|after|reach"):
                kept += [term for term in self.found.of("number") if term.value == "%"]
        # No likeness makes up for a comparison, or for what picks "the busy hosts".
        sentence = Sentence(self.found)
        firm = [words[0] for words in sentence.find("before number") if "{level}" not in template]
        if "{count}" not in template and not (intent and INTENTS[intent].explains):
            firm += [words[0] for words in sentence.find("sort resource") if words[0].text.isascii()]
        return firm + [
            term
            for place, term in enumerate(self.found)
            if term not in kept and self._is_weighty(place) and _sense(self.found, place) not in known
        ]

    def _is_weighty(self, place: int) -> bool:
        term, sentence = self.found[place], Sentence(self.found)
        if term.kind in ("unknown", "not", "refer") and _is_an_excuse(self.found, term):
            return may_be_a_name(term)
        if term.kind == "unknown":
            phrases = [] if term.text.isascii() else sentence.find("unknown by")
            if not is_familiar(term.text):
                if may_be_a_name(term):
                    return True
                phrases += sentence.find(_QUALIFIERS)
                phrases += [] if self.found.of("metric") else sentence.find(_AS_A_METRIC)
            return not _HIRAGANA.fullmatch(term.text) and any(term in one and one.unbroken for one in phrases)
        if term.kind in ("before", "field"):
            return any(term in words for words in sentence.find("before name | by field | field by"))
        if term.kind in ("rank", "sort"):
            return term.value.startswith("asc")
        if term.kind == "intent":
            return "=" in term.value
        if term.kind == "refer":
            return any(term in words for words in sentence.find("refer resource")) and term.value != "those"
        if term.kind == "unsupported":
            return bool(term.value)
        if term.kind == "not":
            return not _is_a_tag_question(self.found, place)
        return term.kind in _WEIGHTY and term.value not in ("latest", "running") and term.text != "last"


def said_in(found: Terms, question: str, view: View, previous: Result | None) -> Said:
    sentence = Sentence(found)
    grouping, groups = _grouping(sentence)
    taken = set(map(id, sentence.taken))
    scopes = _scopes(sentence, view, previous)
    scoping = [term for term in sentence.taken if id(term) not in taken]
    # Two regions or compartments are compared by their totals.
    if len(scopes) > 1 and not grouping and len(kinds := set().union(*scopes) - {"tag", "instances"}) == 1:
        grouping = {"group_by": kinds.pop()}
    units = [term for term in found.of("unsupported") if term.value in METRICS]
    times, metrics = found.of("time")[:1], found.of("metric")
    level, compared = _level(sentence, question)
    counts = [term for [term] in sentence.find("number") if not term.value and not term.number % 1]
    subject = Subject(
        scopes,
        times[0].value if times else "",
        list(dict.fromkeys(key for term in metrics or units for key in term.value.split())),
        level,
        int(counts[0].number) if counts else _implied_count(found),
        grouping,
    )
    slots = {"{time}": times, "{since}": times, "{metric}": metrics, "{first}": metrics, "{level}": compared}
    return Said(subject, found, scoping, slots | {"{count}": counts[:1], "{group}": groups})


def _implied_count(found: Terms) -> int | None:
    """A superlative or a singular noun asks for one, unless there is a plural."""
    if any(term.value == "many" for term in found):
        return None
    is_singular = any(term.value == "one" and term.text.isascii() for term in found.of("resource"))
    is_superlative = any(term.value or term.text in ("一番", "いちばん", "最も") for term in found.of("rank"))
    may_be_plural = any(term.text.endswith("s") for term in found.of("unknown"))
    return 1 if is_singular or (is_superlative and not may_be_plural) else None


def _grouping(sentence: Sentence) -> tuple[dict[str, str], Sequence[Term]]:
    if grouping := grouping_by_tag(sentence):
        return grouping, sentence.taken
    kinds = {name.kind for name in sentence.all.of("name")}
    fields = [term for term in sentence.all.of("field") if term.value not in {*kinds, "tag"}][:1]
    return ({"group_by": fields[0].value} if fields else {}), fields


def _scopes(sentence: Sentence, view: View, previous: Result | None) -> list[dict[str, object]]:
    """A pronoun that refers to nothing is passed over, as in "how is it going?"."""
    referred: dict[str, object] = {}
    found = sentence.all
    # A bare "since when?" asks about what was just shown.
    if all(term.kind in ("aside", "filler", "to", "and") for term in found) and found.of("aside"):
        found = Terms([Term("refer", "it")])
    pronouns = Sentence([term for term in found if term.text not in ("last", "first", "最初", "最後")])
    with suppress(CannotRead):
        referred = referred_to(pronouns, view, previous)
        sentence.discard(pronouns.taken)
    if not previous:
        referred = {key: value for key, value in referred.items() if value != "previous"}
    return named_scopes(sentence, referred)


def _level(sentence: Sentence, question: str) -> tuple[str, Sequence[Term]]:
    for words in sentence.find(COMPARISON)[:1]:
        [number] = words.of("number")
        if (side := comparison_in(words)) in OPPOSITE:
            sentence.discard(words)
            compared = [term for term in words if term.kind not in ("metric", "statistic")]
            return phrase(side, question[number.start : number.end]), compared
    # A percentage with no comparison may be a level, though nothing accounts for it.
    levels = (term for term in sentence.all.of("number") if term.value == "%" and term.number < _FULL)
    return next((phrase("gt", question[term.start : term.end]) for term in levels), ""), ()


def _is_a_tag_question(found: Sequence[Term], place: int) -> bool:
    """「リークしてない？」 asks whether there is a leak, but 「リークしてないのは？」 negates."""
    rest = "".join(term.text for term in found[place + 1 :])
    return not found[place].text.isascii() and (
        not rest or rest.startswith(("か", "です", "でしょう", "よね"))
    )


def _is_an_excuse(found: Terms, word: Term) -> bool:
    """The word's clause is about the asker, as "I haven't read the channel" and "sorry, a basic one" are."""
    clause = Sentence([term for term in found if term.clause == word.clause and term.text != "one"])
    is_personal = any(term.text in _PERSONAL for term in clause.all)
    return is_personal and not clause.find("name|metric|number|intent|state|resource|time")


def _sense(found: Sequence[Term], place: int) -> tuple[str, str]:
    """An example accounts for a term if it has one of the same sense. A negation goes with its word."""
    term = found[place]
    if term.kind == "not":
        return "not", next(_negated(found, place), "")
    if term.kind == "number":
        return "number", f"{term.number:g}"
    if term.kind == "unsupported" and term.value in METRICS:
        return "unit", term.value
    return term.kind, term.text if term.kind in ("unsupported", "time", "unknown", "before") else term.value


def _negated(found: Sequence[Term], place: int) -> Iterator[str]:
    words = found[place + 1 :] if found[place].text.isascii() else reversed(found[:place])
    for term in words:
        if term.kind not in ("filler", "place") or (len(term.text) > 1 and not term.text.isascii()):
            yield term.text[:4]


@cache
def _known(intent: str) -> set[tuple[str, str]]:
    """An example's figure is only an example, except in "stuck at 100%"."""
    senses = {_sense(found, place) for found in example_terms(intent) for place in range(len(found))}
    return {(kind, sense) for kind, sense in senses if kind != "number" or sense == str(_FULL)}
