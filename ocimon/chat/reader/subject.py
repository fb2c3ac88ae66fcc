"""This module keeps what the grammar did find in a question, for a plain wording to hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.metric import METRICS
from ocimon.chat.reader.parts import COMPARISON, comparison_in, kinds_said
from ocimon.chat.reader.phrasing import Subject, phrase
from ocimon.chat.reader.scopes import grouping_by_tag, named_scopes, referred_to
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term
from ocimon.chat.reader.words import EVERYTHING, OPPOSITE
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_FULL = 100
_WHICH = ("which", "what", "どの", "どんな")


@dataclass(frozen=True)
class Said:
    """This is a question's subject, and the terms that fill each slot of a plain wording."""

    subject: Subject
    slots: dict[str, Sequence[Term]]

    def held_by(self, template: str) -> list[Term]:
        return [term for slot, terms in self.slots.items() if slot in template for term in terms]


def said_in(found: Terms, question: str, view: View, previous: Result | None) -> Said:
    sentence = Sentence(found)
    grouping, groups = _grouping(sentence)
    scopes = _scopes(sentence, view, previous)
    scoping = [term for term in sentence.taken if term not in groups]
    # Two regions or compartments are compared by their totals.
    if len(scopes) > 1 and not grouping and len(kinds := set().union(*scopes) - {"tag", "instances"}) == 1:
        grouping = {"group_by": kinds.pop()}
    units = [term for term in found.of("unsupported") if term.value in METRICS]
    times, metrics = found.of("time")[:1], found.of("metric") or units
    level, compared = _level(sentence, question)
    counts = [term for [term] in sentence.find("number") if not term.value and not term.number % 1]
    subject = Subject(
        scopes,
        times[0].value if times else "",
        list(dict.fromkeys(key for term in metrics for key in term.value.split())),
        level,
        int(counts[0].number) if counts else _implied_count(found),
        grouping,
        [kind for kind in kinds_said(found) if kind != INSTANCE],
        bool(previous or view.instance_id) and not has_unknown_subject(found),
        next((question[term.start : term.end] for term in found if term.namesakes), ""),
    )
    slots = {"": scoping, "{time}": times, "{moment}": times, "{level}": compared, "{group}": groups}
    slots |= dict.fromkeys(("{metric}", "{first}"), found.of("metric"))
    return Said(subject, slots | {"{count}": counts[:1]})


def has_unknown_subject(found: Terms) -> bool:
    """The question is about "the site", or 「サイト」, whatever the one before was about."""
    return any(
        (first.text in ("the", "our") and second.kind == "unknown" and not found.of("refer"))
        or (first.kind == "unknown" and len(first.text) > 1 and second.text in ("が", "は"))
        or second.text in EVERYTHING
        for first, second in pairwise(found)
    )


def _implied_count(found: Terms) -> int | None:
    """A superlative or a singular noun asks for one, unless there is a plural."""
    if any(term.value == "many" for term in found):
        return None
    is_singular = any(term.value == "one" for term in found.of("resource")) and all(
        term.text.isascii() for term in found if term.kind in ("resource", "place", "filler")
    )
    is_superlative = any(term.value or term.text in ("一番", "いちばん", "最も") for term in found.of("rank"))
    may_be_plural = any(term.text.endswith("s") for term in found.of("unknown"))
    return 1 if is_singular or (is_superlative and not may_be_plural) else None


def _grouping(sentence: Sentence) -> tuple[dict[str, str], Sequence[Term]]:
    if grouping := grouping_by_tag(sentence):
        return grouping, sentence.taken
    kinds = {name.kind for name in sentence.all.of("name")}
    asked = [term for word, term in pairwise(sentence.all) if word.text in _WHICH and term.kind == "field"]
    asked += [term for words in sentence.find("by field | field by") for term in words.of("field")]
    fields = [term for term in asked if term.value not in {*kinds, "tag"}][:1]
    return ({"group_by": fields[0].value} if fields else {}), fields


def _scopes(sentence: Sentence, view: View, previous: Result | None) -> list[dict[str, object]]:
    """A pronoun that refers to nothing is passed over, as in "how is it going?"."""
    referred: dict[str, object] = {}
    pronouns = Sentence([term for term in sentence.all if term.text not in ("last", "first", "最初", "最後")])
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
            compared = [term for term in words if term.kind not in ("metric", "statistic", "time")]
            return phrase(side, question[number.start : number.end]), compared
    # A percentage with no comparison may be a level, though nothing accounts for it.
    levels = (term for term in sentence.all.of("number") if term.value == "%" and term.number < _FULL)
    return next((phrase("gt", question[term.start : term.end]) for term in levels), ""), ()
