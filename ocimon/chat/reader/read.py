"""The built-in reader answers without a model, but only when it can account for every word."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import METRICS
from ocimon.chat.answer import Call
from ocimon.chat.examples import examples
from ocimon.chat.reader.ambiguous import time_fault, time_words, with_figures_read
from ocimon.chat.reader.calls import MAX_TERMS, compose
from ocimon.chat.reader.follow_ups import LastQuestion
from ocimon.chat.reader.intents import is_familiar
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term, terms
from ocimon.chat.unseen import cannot
from ocimon.core.i18n import _, current_language, listed, sentences
from ocimon.tools.kit.names import names_in
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_MAX_LOOKED_UP = 8
_DATABASE = ("database", "databases", "dbs", "データベース")
_INFLECTED = re.compile(r"(?:ing|ed|ly|est|[ぁ-ゖ])$")


def read(question: str, fleet: Fleet, view: View, previous: Result | None = None) -> list[Call] | str:
    """This returns the calls that answer a question, or why it is declined and what to ask instead."""
    found = understood(question, fleet)
    try:
        return compose(found, view, LastQuestion([previous] if previous else [], (), previous))
    except CannotRead:
        return refusal(found, fleet, question)


def exact_calls(question: str, fleet: Fleet, view: View, last: LastQuestion) -> list[Call]:
    """There are none unless every word is accounted for, and no name is a guess."""
    found = understood(question, fleet)
    return [] if any(term.guessed for term in found) else calls_for(found, view, last)


def calls_for(found: Sequence[Term], view: View, last: LastQuestion) -> list[Call]:
    try:
        return compose(found, view, last)
    except CannotRead:
        return []


def understood(question: str, fleet: Fleet) -> list[Term]:
    """These are a question's terms, each read in the light of the whole question."""
    found = terms(question, fleet)
    if len(found) > MAX_TERMS:
        return found
    named = _with_whole_families(_with_unknown_names(found, fleet), fleet)
    return with_figures_read(_with_shapes(named), question)


def out_of_scope(question: str, fleet: Fleet) -> str | None:
    """This declines a question that is surely about what ocimon does not see."""
    found = Terms(terms(question, fleet))
    # "Is web-01 slow because of its containers?" is still about web-01.
    about_more = found.of("intent") or found.of("resource") or found.of("name")
    topics = [term.value for term in found.of("elsewhere") if not term.value.startswith("perhaps")]
    return cannot(topics) if topics and not about_more else None


def refusal(found: Sequence[Term], fleet: Fleet, question: str) -> str:
    if topic := Terms(found).value("elsewhere"):
        return cannot([topic.removeprefix("perhaps ")])
    if reason := time_fault(found, question):
        return sentences(reason, _suggestions(fleet))
    return decline(fleet, [term.text[:30] for term in found if term.kind in ("unknown", "unsupported")][:3])


def decline(fleet: Fleet, unknown: Sequence[str] = ()) -> str:
    reason = _("I could not read all of that, and will not guess.")
    if unknown:
        reason = _("I could not read all of that ({words}), and will not guess.", words=listed(unknown))
    return sentences(reason, _suggestions(fleet))


def _suggestions(fleet: Fleet) -> str:
    quoted = (_('"{question}"', question=example) for example in examples(fleet, current_language()))
    return _("You can ask, for example: {questions}", questions=sentences(*quoted))


def _with_shapes(found: list[Term]) -> list[Term]:
    """In "CPU of GPU machines", a metric stands for the shapes that have it."""
    sentence = Sentence(found)
    asks_more = sentence.find("count|intent|state") and not sentence.find("number")
    if len(sentence.all.of("metric")) < 2 and not asks_more:
        return found
    phrases = sentence.find("metric resource | resource with metric (?!before|reach|number|and|metric)")
    phrases += [words for words in sentence.find("metric place resource") if words[1].text == "の"]
    scopes = {}
    for [word] in (words.of("metric") for words in phrases):
        glob, *others = METRICS[word.value.split()[0]].shapes
        if glob != "*":
            scopes[word.start] = replace(word, kind="unsupported" if others else "shape", value=glob)
    return [scopes.get(term.start, term) for term in found]


def _with_unknown_names(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """An unknown word that looks or stands like a name is taken for one. The tool says what it meant."""
    sentence, meanings = Sentence(found), names_in(fleet).meanings
    places = sentence.find("place resource? unknown (?!unknown)") + sentence.find(
        "with unknown (?!metric|unknown)"
    )
    phrases = [phrase for phrase in places if phrase[0].text.isascii()]
    phrases += [words for words in sentence.find("unknown place? resource") if words.unbroken]
    phrases += [words for words in sentence.find("unknown place metric") if words[1].text == "の"]
    if not sentence.find("resource|name"):
        # The first word of all is a verb, unless it touches what is asked of it: "frodo cpu".
        subjects = sentence.find("^unknown (metric|before|intent|state)")
        phrases += [words for words in subjects if words[0].start or words.unbroken]
    kinds = {
        word.start: "compartment" if phrase[0].text == "in" else "instance"
        for phrase in phrases
        for word in phrase.of("unknown")
        if not (_INFLECTED.search(word.text) or is_familiar(word.text))
    }
    # A Latin word in a Japanese question is a name, unless the question has its subject, as in 「web-01のIP」.
    stands_out = any(re.match("[ぁ-ゖ]", term.text) for term in found) and not sentence.find("name")
    for [word] in sentence.find("unknown")[:_MAX_LOOKED_UP]:
        if is_familiar(word.text):
            continue
        if close := process.extractOne(word.text, meanings.keys(), scorer=fuzz.ratio, score_cutoff=85):
            kinds[word.start] = next(iter(meanings[close[0]]))
        elif word.text.endswith("-pool"):
            kinds[word.start] = "pool"  # Pools' names may not have been read yet.
        elif re.search(r"\w[-_.]\w", word.text) or (stands_out and word.text.isascii()):
            kinds.setdefault(word.start, "instance")
    for word in time_words(found):
        kinds.pop(word.start, None)
    for phrase in sentence.find("place field unknown | place unknown field | unknown field place"):
        kinds[phrase.of("unknown")[0].start] = phrase.of("field")[0].value
    return [replace(t, kind=kinds[t.start], guessed=True) if t.start in kinds else t for t in found]


def _with_whole_families(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """By "the db" people mean checkout-db-01 as well as db-01, though nothing makes that certain."""
    widened = []
    for term in found:
        if term.kind == "elsewhere" and term.text in _DATABASE and "db" in names_in(fleet).meanings:
            [(kind, value), *_others] = names_in(fleet).meanings["db"].items()
            term = replace(term, kind=kind, value=value, guessed=True)
        widened.append(term)
        if term.kind == "instance" and term.value.endswith("*") and "*" not in term.text:
            inside = term.value[-2] + term.value[:-1]
            if any(inside in instance.name for instance in fleet.instances.values()):
                widened.append(replace(term, value=f"*{inside}*", guessed=True))
    return widened
