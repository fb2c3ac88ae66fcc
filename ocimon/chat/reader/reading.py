"""A Reading is what the built-in reader makes of a question.

If the grammar accounts for every word, its calls are the answer. Otherwise the best candidate is run, if it
drops nothing and is clearly ahead. Failing that, the candidates are offered as choices.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.chat.answer import Answer, Call, Choice
from ocimon.chat.examples import starters
from ocimon.chat.reader.ambiguous import time_fault, unread_times
from ocimon.chat.reader.calls import MAX_TERMS
from ocimon.chat.reader.closest import ENOUGH, POSSIBLE, Candidate, Question, without_talk
from ocimon.chat.reader.follow_ups import NO_QUESTION, last_question
from ocimon.chat.reader.intents import INTENTS
from ocimon.chat.reader.kinds import kinds_in
from ocimon.chat.reader.read import calls_for, understood, without_weak_guesses
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.services import without_services
from ocimon.chat.reader.vocabulary import may_be_a_name
from ocimon.chat.unseen import ACTING, LOOSELY_MEANT
from ocimon.core.i18n import N_, _, all_of, listed
from ocimon.core.input_limits import excerpt
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Period
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_CLEAR_LEAD = 1.4
"""The candidate that is run has this many times the confidence of the next."""
_FEWEST_CHOICES, _MOST_CHOICES = 3, 4
_FIRM = "number|before|ordinal|time|not|except|excepted|name"
"""A small model may not choose a reading that drops a term of these kinds."""
_DEFINITION = re.compile(
    r"^what (?:does|do) .{1,60} (?:mean|stand for|measure)\b(?! cpu| mem)|^define |(?:meaning|definition) of"
    r"|difference between|の違い"
    r"|とは(?:何|なに|なん|[?。]|$)|って(?:何|なに|なん)(?:[?。]|$|で[すし]|だ|のこと|者)|(?:どういう|の)意味"
)
_WHAT_IS = re.compile(r"(?:what|wt[fh])(?: the \w+| on earth| exactly)?(?:'s|s| is| are) (?:an? )?")
_FRAGMENT = re.compile("[ぁ-ゖ]|^[一-鿿]$")
"""Japanese has no spaces, so such an unknown term may be a piece of a word, and is never quoted."""
_WHAT_IS_THIS = re.compile(
    r"(?:what(?:'s|s| is| was)|explain) (?:this|that)"
    r"(?: (?:spike|peak|dip|drop|bump|jump|gap))?(?: here)?[?.! ]*"
    r"|(?:これ|ここ|この(?:スパイク|山|ピーク|急増|落ち込み))(?:は|って)?"
    r"(?:何|なに|なん)(?:ですか|でしょう|だろう|なの|だ)?[?。! ]*"
    r"|(?:これ|ここ)を説明して(?:ください)?[?。! ]*"
)
"""Of something that is picked on a chart, this asks "why this?"."""
_JARGON = ("metric", "statistic", "field", "unsupported")
_REPLIES = {
    "help": N_(
        "Ask me about the fleet's instances, load balancers and databases: what needs attention, why "
        "something is slow, what changed and who changed it, which alarms are firing, what can shrink, or "
        "their {metrics}. You can name a resource, a compartment, a region or a time, and go on with a few "
        'words such as "only prod".'
    ),
    "general": N_("A general question needs a language model. Without one, I answer only about the fleet."),
    "mute": N_("The chat cannot mute. You can mute a finding on the Triage page."),
    "small_talk": N_("I answer questions about the fleet, such as these."),
}


class Option(NamedTuple):
    calls: Sequence[Call]
    choice: Choice
    """This button asks for the calls."""


@dataclass(frozen=True)
class Reading:
    calls: Sequence[Call] = ()
    """These answer the question. There are none if it is declined, or is answered by `text` alone."""
    exact: bool = False
    """Every word is accounted for. Without calls, the question surely needs no query."""
    text: str = ""
    """This opens the answer: that the calls are the closest reading, why there are none, or help."""
    choices: Sequence[Choice] = ()
    """These are other readings, the closest first. Each question has an exact reading."""
    unseen: Sequence[str] = ()
    """The question is about these topics of `unseen.py`, which `text` leaves out."""
    plausible: Sequence[Option] = ()
    """These choices may be meant, and lose no figure, time, name or negation."""


def interpret(question: str, fleet: Fleet, view: View, history: Sequence[Answer] = ()) -> Reading:
    is_picked = view.dragged or view.instance_id
    if is_picked and _WHAT_IS_THIS.fullmatch(fold(question)):
        question = "why this?"
    found = Terms(understood(question, fleet))
    if len(found) > MAX_TERMS:
        return Reading(text=_("That is too long for me to read. Try one of these."), choices=starters(fleet))
    asked = Question(question, Terms(without_weak_guesses(found, fleet)), fleet, view, last_question(history))
    if _asks_for_a_definition(asked):
        return _without_a_query("general", asked)
    if calls := calls_for(found, fleet, view, asked.last):
        reading = Reading(calls, exact=not any(term.guessed for term in found), unseen=_left_out(found))
    elif any(term.topic for term in found) and calls_for(found, fleet, view, NO_QUESTION):
        # It follows a question about instances, which have no such metric.
        reading = _without_a_query("unseen", replace(asked, found=Terms(without_services(asked.found))))
    elif (shorter := without_talk(question, found)) != question:
        reading = replace(interpret(shorter, fleet, view, history), exact=False)
        reading = replace(reading, text=reading.text or _closest_is(shorter)) if reading.calls else reading
    else:
        reading = _closest(asked) if found else _without_a_query("help", asked)
    reading = replace(reading, calls=[_with_reach(call, question) for call in reading.calls])
    return _as_of_now(reading) if view.window and not view.about_now and _says_now(asked) else reading


def _with_reach(call: Call, question: str) -> Call:
    """With no time in a question, its words may still say how far back the tool is to look."""
    if call.arguments.keys().isdisjoint(Period.model_fields):
        return Call(call.tool, call.arguments | TOOLS[call.tool].undated(fold(question)))
    return call


def _says_now(asked: Question) -> bool:
    """The first word of "now do memory" only goes on from the last question."""
    words = (word for word in asked.found.of("statistic") if word.value == "latest")
    return any(word.start or word.text != "now" or not asked.last.results for word in words)


def _as_of_now(reading: Reading) -> Reading:
    """Beside a page that is fixed in the past, a call that names no time would be about that past."""
    calls = [
        Call(call.tool, call.arguments | {"end": "now"})
        if TOOLS[call.tool].takes("end") and call.arguments.keys().isdisjoint(Period.model_fields)
        else call
        for call in reading.calls
    ]
    return replace(reading, calls=calls, plausible=())


def _closest(asked: Question) -> Reading:
    best, second, *_others = (*asked.candidates, Candidate(), Candidate())
    if asked.found.of("metric") and unread_times(asked.found):
        return _choosing(asked, best)
    # Words alone need no lead, since the other candidates are offered beside them.
    if best.confidence >= POSSIBLE and not best.calls:
        return _without_a_query(best.intent, asked)
    if best.dropped or best.confidence < max(ENOUGH, _CLEAR_LEAD * second.confidence):
        return _choosing(asked, best)
    # A word such as "patch" may only give a reason.
    needless = () if INTENTS[best.intent].explains else LOOSELY_MEANT
    topics = dict.fromkeys([*_topics(asked.found), INTENTS[best.intent].unseen])
    unseen = [topic for topic in topics if topic and topic not in needless]
    return Reading(best.calls, text=_closest_is(best.question), unseen=unseen)


def _closest_is(question: str) -> str:
    return _('The closest question that I can answer is "{question}"', question=question)


def _topics(found: Terms) -> list[str]:
    return list(dict.fromkeys(term.value.removeprefix("perhaps ") for term in found.of("elsewhere")))


def _left_out(found: Terms) -> list[str]:
    """Whoever asks for "storage" and names nothing may also mean the disks of instances."""
    is_open = not any(term.kinds or term.kind in ("instance", "refer") for term in found)
    return ["disk_space"] if is_open and any(term.topic.endswith("disk_space") for term in found) else []


def _asks_for_a_definition(asked: Question) -> bool:
    """ "What is load average?" does, but "What is the load average?" and "What is CPU usage?" do not."""
    found, text = asked.found, fold(asked.text)
    if Sentence(found).find("name|time|refer|resource|rank"):
        return False
    opening = _WHAT_IS.match(text)
    words = [term for term in found if opening and term.start >= opening.end() and term.kind != "filler"]
    if opening and len(words) == 1 and words[0].start == opening.end():
        return words[0].kind in _JARGON and (words[0].kind != "metric" or words[0].value not in LIVE_METRICS)
    return bool(_DEFINITION.search(text))


def _without_a_query(intent: str, asked: Question) -> Reading:
    # The time in "mute it for 2h" is no window for any choice.
    timeless = replace(asked, found=Terms(term for term in asked.found if term.kind != "time"))
    choices = starters(asked.fleet) if intent == "help" else [option.choice for option in _options(timeless)]
    topic, named = INTENTS[intent].unseen, _topics(asked.found)
    if topic == ACTING:
        return Reading(choices=choices, unseen=[*named, topic])
    if topic:
        return Reading(exact=_is_only_about_the_unseen(asked), choices=choices, unseen=named or [topic])
    kinds = (RESOURCE_KINDS[kind] for kind in (INSTANCE, *kinds_in(asked.fleet)))
    titles = dict.fromkeys(metric.title for kind in kinds for metric in kind.metrics.values())
    text = _(_REPLIES[intent], metrics=all_of(titles))
    return Reading(text=text, choices=choices, unseen=named if intent != "general" else ())


def _is_only_about_the_unseen(asked: Question) -> bool:
    words = asked.found.of("elsewhere")
    is_sure = bool(words) and not any(word.value.startswith("perhaps") for word in words)
    return is_sure and not (asked.has_scope or Sentence(asked.found).find("intent|and"))


def _choosing(asked: Question, best: Candidate) -> Reading:
    options = _options(asked)
    choices = [option.choice for option in options]
    unseen = _topics(asked.found)
    if fault := time_fault(asked.found, asked.text):
        return Reading(text=fault, choices=choices, unseen=unseen)
    if unseen:
        return Reading(exact=_is_only_about_the_unseen(asked), choices=choices, unseen=unseen)
    text = _("I am not sure what you mean. Is it one of these?")
    whole = (term for term in best.dropped if term.kind != "unknown" or not _FRAGMENT.search(term.text))
    if words := dict.fromkeys(excerpt(asked.text[term.start : term.end]) for term in whole):
        text = _("I cannot take all of that into account ({words}). These come closest.", words=listed(words))
    # The runner-up may be something that no choice can stand for, such as a request to act.
    rivals = (one for one in asked.candidates[:2] if one.confidence >= POSSIBLE and not one.calls)
    if unseen := [INTENTS[one.intent].unseen for one in rivals if INTENTS[one.intent].unseen]:
        return Reading(text=text, choices=choices, unseen=unseen)
    faithful = [one.calls for one in _alternatives(asked) if _is_faithful(one)]
    return Reading(text=text, choices=choices, plausible=[one for one in options if one.calls in faithful])


def _is_faithful(candidate: Candidate) -> bool:
    return not (Sentence(candidate.dropped).find(_FIRM) or any(map(may_be_a_name, candidate.dropped)))


def _alternatives(asked: Question) -> Iterator[Candidate]:
    """These are the likeliest first. A figure that was typed counts for more than a faint likeness."""
    yield from (one for one in asked.candidates if one.confidence >= POSSIBLE)
    yield from asked.guesses()
    is_anchored = asked.has_scope or asked.found.of("metric")
    names = (name for name, intent in INTENTS.items() if intent.fallback and is_anchored)
    usual = list(filter(None, map(asked.candidate, names)))
    # An unclear question about something often asks for a cause. One about nothing in particular does not.
    yield from filter(_explains, usual if not asked.found.of("metric") else ())
    yield from (one for one in asked.candidates if is_anchored or not _explains(one))
    yield from usual


def _explains(candidate: Candidate) -> bool:
    return any(TOOLS[call.tool].explains for call in candidate.calls)


def _options(asked: Question) -> list[Option]:
    starting = filter(None, (asked.read(choice.question) for choice in starters(asked.fleet)))
    options: list[Option] = []
    for candidates, most in ((_alternatives(asked), _MOST_CHOICES), (starting, _FEWEST_CHOICES)):
        for one in candidates:
            if len(options) >= most:
                break
            if one.calls and one.exact and all(one.calls != option.calls for option in options):
                options.append(Option(one.calls, Choice(label=one.question, question=one.question)))
    return options
