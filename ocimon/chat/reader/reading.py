"""A Reading is what the built-in reader makes of a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import LIVE_METRICS, METRICS
from ocimon.chat.answer import Answer, Call, Choice
from ocimon.chat.examples import starters
from ocimon.chat.reader.ambiguous import time_fault, time_words
from ocimon.chat.reader.calls import MAX_TERMS
from ocimon.chat.reader.closest import AS_SAID, Candidate, Question
from ocimon.chat.reader.follow_ups import last_question
from ocimon.chat.reader.intents import INTENTS, cued_terms, is_familiar
from ocimon.chat.reader.read import calls_for, understood, without_weak_guesses
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.words import MEANINGS
from ocimon.chat.unseen import ACTING, SYMPTOMS
from ocimon.core.i18n import N_, _, all_of, listed
from ocimon.core.input_limits import excerpt
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Period
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

# An intent's score is compared with these.
_FAINT, _POSSIBLE, _LIKELY, _SURE, _CERTAIN = 0.05, 0.12, 0.23, 0.4, 0.55
_UNCUED = 0.35
"""A likeness in small words alone must be this strong."""
_NEAR = 0.1
"""Two intents whose scores differ by less cannot be told apart."""
_FEWEST_CHOICES, _MOST_CHOICES = 3, 4
_OF_ANY_SCOPE = [name for name, intent in INTENTS.items() if intent.fallback]
_STATE = next(name for name in _OF_ANY_SCOPE if INTENTS[name].explains)
_DEFINITION = re.compile(
    r"^what (?:does|do) .{1,60} (?:mean|stand for|measure)\b(?! cpu| mem)|^define |(?:meaning|definition) of"
    r"|difference between|の違い"
    r"|とは(?:何|なに|なん|[?。]|$)|って(?:何|なに|なん)(?:[?。]|$|で[すし]|だ|のこと|者)|(?:どういう|の)意味"
)
_GREETING = re.compile(
    r"^(?:(?:hi|hey|hello|(?:good )?(?:morning|evening))(?: (?:team|all|there|folks))?[,.!]"
    r"|(?:お疲れ(?:さま|様)?(?:です)?|おはよう(?:ございます)?|こん(?:にち|ばん)は|すみません)[、。！])"
    r" ?(?=\S)",
    re.IGNORECASE,
)
_WHAT_IS = re.compile(r"(?:what|wt[fh])(?: the \w+| on earth| exactly)?(?:'s|s| is| are) (?:an? )?")
_FRAGMENT = re.compile("[ぁ-ゖ]|^[一-鿿]$")
"""Japanese has no spaces, so such an unknown term may be a piece of a word, and is never quoted."""
_JARGON = ("metric", "statistic", "field", "unsupported")
_REPLIES = {
    "help": N_(
        "Ask me about the fleet's compute instances: what needs attention, what changed, which alarms are "
        "firing, what can shrink, or their {metrics}. You can name an instance, a compartment, a region or a "
        'time, and go on with a few words such as "only prod".'
    ),
    "general": N_("A general question needs a language model. Without one, I answer only about the fleet."),
    "mute": N_("The chat cannot mute. You can mute a finding on the Triage page."),
    "small_talk": N_("I answer questions about the fleet's compute instances, such as these."),
}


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
    plausible: Sequence[Sequence[Call]] = ()
    """These are the calls of the choices that may be meant, and lose no figure, time, name or negation."""


def interpret(question: str, fleet: Fleet, view: View, history: Sequence[Answer] = ()) -> Reading:
    question = _GREETING.sub("", question)
    found = Terms(understood(question, fleet))
    if len(found) > MAX_TERMS:
        return Reading(text=_("That is too long for me to read. Try one of these."), choices=starters(fleet))
    asked = Question(question, Terms(without_weak_guesses(found, fleet)), fleet, view, last_question(history))
    reading = _reading(asked, found)
    return _as_of_now(reading) if view.window and not view.about_now and _says_now(asked) else reading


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


def _reading(asked: Question, found: Terms) -> Reading:
    unseen = _topics(found)
    if _asks_for_a_definition(asked):
        return _without_a_query("general", asked, ())
    if calls := calls_for(found, asked.view, asked.last):
        return Reading(calls, exact=not any(term.guessed for term in found), unseen=unseen)
    if found.of("elsewhere"):
        return _beside_the_unseen(asked, unseen)
    if not found:
        return _without_a_query("help", asked, ())
    return _closest(asked, unseen)


def _topics(found: Terms) -> list[str]:
    """The word "db" may name instances, and a managed database as well."""
    topics = [term.value.removeprefix("perhaps ") for term in found.of("elsewhere")]
    if any(MEANINGS.get(term.text) == ("elsewhere", "perhaps databases") for term in found.of("name")):
        topics.append("databases")
    return list(dict.fromkeys(topics))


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


def _closest(asked: Question, unseen: Sequence[str]) -> Reading:
    (best, score), (_second, next_score), *_others = asked.scores.items()
    intent = INTENTS[best]
    needs_no_query = best != AS_SAID and not intent.plainly
    chosen = _chosen(asked)
    if chosen and asked.guesses_an_order(chosen):
        chosen = None
    # The examples may know the words that the grammar took for a time, such as "morning" and "through".
    strays = time_words(asked.found)
    is_talk = all(is_familiar(word.text) for word in strays) and score >= (_LIKELY if strays else _CERTAIN)
    fault = time_fault(asked.found, asked.text)
    if fault and not (is_talk and chosen) and not (needs_no_query and score >= _SURE):
        return Reading(text=fault, choices=_choices(asked), unseen=unseen)
    if needs_no_query and score >= _LIKELY and (intent.unseen or score - next_score >= _NEAR):
        return _without_a_query(best, asked, unseen)
    if chosen:
        return _run(chosen, [*unseen, intent.unseen] if intent.plainly and intent.unseen else unseen)
    if asked.scores[ACTING] >= _SURE:
        return _without_a_query(ACTING, asked, unseen)
    dropped = next((one.dropped for one in _candidates(asked) if one.dropped), ())
    state = asked.candidate(_STATE) if asked.has_scope else None
    has_rival = any(asked.scores[name] >= _POSSIBLE for name in INTENTS if name not in (_STATE, AS_SAID))
    if state and not (state.dropped or has_rival or Sentence(asked.found).find("metric|time")):
        text = _('I could not tell what you want to know, so I asked "{question}"', question=state.question)
        return Reading(state.calls, text=text, choices=_choices(asked, state), unseen=unseen)
    text = _("I am not sure what you mean. Is it one of these?")
    whole = (term for term in dropped if term.kind != "unknown" or not _FRAGMENT.search(term.text))
    if words := dict.fromkeys(excerpt(asked.text[term.start : term.end]) for term in whole):
        text = _("I cannot take all of that into account ({words}). These come closest.", words=listed(words))
    choices = _choices(asked)
    offered = {one.question: one.calls for one in _candidates(asked) if one.is_faithful}
    plausible = [offered[choice.question] for choice in choices if choice.question in offered]
    return Reading(text=text, choices=choices, unseen=unseen, plausible=plausible)


def _chosen(asked: Question) -> Candidate | None:
    """The best intent is run if it drops nothing, and no intent that would ask something else is near."""
    (best, score), *others = asked.scores.items()
    candidate, as_said = asked.candidate(best), asked.as_said
    # "Unused memory" is like "unused servers", but only the next intent can hold the metric.
    if candidate and [term.kind for term in candidate.dropped] == ["metric"] and others[0][1] >= _LIKELY:
        (best, score), *others = others
        candidate = asked.candidate(best)
    sentence = Sentence(asked.found)
    if as_said and not as_said.dropped:
        is_weak = score < _LIKELY or score - asked.scores[AS_SAID] < _NEAR or asked.ends_plainly
        is_weak |= score < _CERTAIN and bool(sentence.find("statistic")) and _says_how(as_said)
        if not candidate or candidate.dropped or is_weak or _says_more(as_said, candidate):
            is_rival = score >= _SURE and best != AS_SAID and not _tools(as_said) & {best.partition(".")[0]}
            return None if is_rival and not is_weak and not sentence.find("number") else as_said
    # The grammar had a reason to refuse a question whose words it all knows.
    least = _LIKELY if sentence.find("unknown|unsupported|aside") or not sentence.find("metric") else _SURE
    if not (cued_terms(asked.found, best) or sentence.find("intent")):
        least = max(least, _UNCUED)
    if asked.is_foreign_to(best) and not INTENTS[best].explains:
        least = _SURE
    if not candidate or candidate.dropped or score < least:
        return None
    for name in (name for name, other in others if score - other < _NEAR):
        rival = asked.candidate(name)
        if name == AS_SAID and not rival:
            continue
        if not INTENTS[name].plainly or (
            rival and not rival.dropped and not _tools(rival) & _tools(candidate)
        ):
            return None
    return candidate


def _tools(candidate: Candidate) -> set[str]:
    return {call.tool for call in candidate.calls}


def _says_how(candidate: Candidate) -> bool:
    return any(call.arguments.get("statistic", "latest") != "latest" for call in candidate.calls)


def _says_more(one: Candidate, other: Candidate) -> bool:
    """The first has all the arguments of the second, with whatever values."""
    keys = [
        {(call.tool, key) for call in each.calls for key in ("", *call.arguments)} for each in (one, other)
    ]
    return keys[0] >= keys[1]


def _run(candidate: Candidate, unseen: Sequence[str]) -> Reading:
    text = _('The closest question that I can answer is "{question}"', question=candidate.question)
    return Reading(candidate.calls, text=text, unseen=list(dict.fromkeys(unseen)))


def _beside_the_unseen(asked: Question, unseen: Sequence[str]) -> Reading:
    """What ocimon has is run only to explain what it cannot see, and never in its place."""
    best, score = next(iter(asked.scores.items()))
    if best in (ACTING, "general", "mute") and score >= _SURE:
        return _without_a_query(best, asked, ())
    sentence, as_said = Sentence(asked.found), asked.as_said
    if not sentence.find("intent|time") and (fault := time_fault(asked.found, asked.text)):
        return Reading(text=fault, choices=_choices(asked), unseen=unseen)
    asks_for_both = sentence.find("metric and elsewhere | elsewhere and metric")
    if asks_for_both and as_said and not as_said.dropped:
        return _run(as_said, unseen)
    if score >= _LIKELY and INTENTS[best].explains and (asked.has_scope or set(unseen) <= set(SYMPTOMS)):
        chosen = _chosen(asked) or asked.candidate(best)
        if chosen and not chosen.dropped:
            # A deployment whose time is given need not be seen.
            return _run(chosen, [t for t in unseen if t != "deploys" or not sentence.find("time")])
    is_sure = not any(term.value.startswith("perhaps") for term in asked.found.of("elsewhere"))
    is_all = is_sure and not (asked.has_scope or asks_for_both or sentence.find("intent"))
    return Reading(exact=is_all and not INTENTS[best].explains, choices=_choices(asked), unseen=unseen)


def _without_a_query(intent: str, asked: Question, unseen: Sequence[str]) -> Reading:
    # The time in "mute it for 2h" is no window for any choice.
    timeless = replace(asked, found=Terms(term for term in asked.found if term.kind != "time"))
    if topic := INTENTS[intent].unseen:
        return Reading(
            choices=_choices(timeless), unseen=[*unseen, topic] if topic == ACTING else unseen or [topic]
        )
    text = _(_REPLIES[intent], metrics=all_of(metric.title for metric in METRICS.values()))
    choices = starters(asked.fleet) if intent in ("help", "small_talk") else _choices(timeless)
    is_sure = intent in ("help", "mute") and asked.scores[intent] >= _SURE and not unseen
    return Reading(exact=is_sure, text=text, choices=choices, unseen=unseen)


def _candidates(asked: Question) -> Iterator[Candidate]:
    """These are the likeliest first. A figure that was typed counts for more than any likeness."""
    likely = [name for name, score in asked.scores.items() if score >= _POSSIBLE]
    if Sentence(asked.found).find("number|rank|by") and asked.scores[AS_SAID] >= _POSSIBLE:
        yield from asked.guesses()
    yield from asked.with_remarks()
    fallbacks = [AS_SAID, _STATE, *(_OF_ANY_SCOPE if asked.has_scope or asked.found.of("metric") else ())]
    faint = [name for name, score in asked.scores.items() if score >= _FAINT]
    yield from filter(None, map(asked.candidate, dict.fromkeys([*likely, *fallbacks, *faint])))


def _choices(asked: Question, answered: Candidate | None = None) -> list[Choice]:
    starting = (asked.read(choice.question) for choice in starters(asked.fleet))
    questions: dict[str, Sequence[Call]] = {}
    for candidates, most in ((_candidates(asked), _MOST_CHOICES), (filter(None, starting), _FEWEST_CHOICES)):
        for candidate in candidates:
            if len(questions) >= most:
                break
            if candidate.exact and candidate.calls not in (*questions.values(), answered and answered.calls):
                questions[candidate.question] = candidate.calls
    return [Choice(label=question, question=question) for question in questions]
