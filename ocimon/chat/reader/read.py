"""The built-in reader answers without a model, but only when it can account for every word."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import METRICS
from ocimon.chat.answer import Call
from ocimon.chat.examples import examples
from ocimon.chat.reader.ambiguous import ambiguity, time_words, unread_time, with_figures_read
from ocimon.chat.reader.calls import compose
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term, terms
from ocimon.chat.wording import declined
from ocimon.core.i18n import _, current_language, listed, sentences
from ocimon.core.input_limits import excerpt
from ocimon.tools.kit.names import names_in
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_MAX_LOOKED_UP = 8
_INFLECTED = re.compile(r"(?:ing|ed|ly|est|[ぁ-ゖ])$")


def read(question: str, fleet: Fleet, view: View, previous: Result | None = None) -> list[Call] | str:
    """This returns the calls that answer a question, or why it is declined and what to ask instead."""
    found = understood(question, fleet)
    try:
        return compose(found, view, previous)
    except CannotRead:
        return refusal(found, fleet, question)


def understood(question: str, fleet: Fleet) -> list[Term]:
    """These are a question's terms, each read in the light of the whole question."""
    return with_figures_read(_with_shapes(_with_unknown_names(terms(question, fleet), fleet)), question)


def out_of_scope(question: str, fleet: Fleet) -> str | None:
    """This declines a question that is surely about what ocimon does not see."""
    found = Terms(terms(question, fleet))
    # "Is web-01 slow because of its containers?" is still about web-01.
    partly_answerable = {
        "not_compute": found.of("resource") or any(name.kind == "instance" for name in found.of("name")),
        "not_measured": found.of("metric") or any(term.text in ("why", "なぜ") for term in found),
    }
    topics = (term.value for term in found.of("elsewhere") if not partly_answerable.get(term.value, True))
    return next((declined(topic) for topic in topics), None)


def refusal(found: Sequence[Term], fleet: Fleet, question: str) -> str:
    if topic := Terms(found).value("elsewhere"):
        return declined(topic.removeprefix("perhaps "))
    if reason := ambiguity(found, question):
        return reason
    if time := unread_time(found, question):
        reason = _(
            'I could not read the time in "{time}", and will not guess. Name one stretch, such as '
            '"the last 3 hours", "yesterday 15:00" or "Dec 14 to 18".',
            time=excerpt(time),
        )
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
        if not _INFLECTED.search(word.text)
    }
    is_japanese = any(re.match("[ぁ-ゖ]", term.text) for term in found)
    for [word] in sentence.find("unknown")[:_MAX_LOOKED_UP]:
        if close := process.extractOne(word.text, meanings.keys(), scorer=fuzz.ratio, score_cutoff=85):
            kinds[word.start] = next(iter(meanings[close[0]]))
        elif word.text.endswith("-pool"):
            kinds[word.start] = "pool"  # Pools' names may not have been read yet.
        elif re.search(r"\w[-_.]\w", word.text) or (is_japanese and word.text.isascii()):
            kinds.setdefault(word.start, "instance")
    for word in time_words(found):
        kinds.pop(word.start, None)
    for phrase in sentence.find("place field unknown | place unknown field | unknown field place"):
        kinds[phrase.of("unknown")[0].start] = phrase.of("field")[0].value
    return [replace(term, kind=kinds[term.start]) if term.start in kinds else term for term in found]
