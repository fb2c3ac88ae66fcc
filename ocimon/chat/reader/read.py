"""The grammar reads a question only when it can account for every word."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.chat.answer import Call
from ocimon.chat.reader.ambiguous import time_words, with_figures_read
from ocimon.chat.reader.calls import MAX_TERMS, compose
from ocimon.chat.reader.follow_ups import NO_QUESTION, LastQuestion
from ocimon.chat.reader.intents import is_familiar, is_usual
from ocimon.chat.reader.kinds import metric_of
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.services import DATABASE, with_services
from ocimon.chat.reader.vocabulary import Term, may_be_a_name, terms
from ocimon.chat.reader.words import COMPLAINTS, EVERYTHING, FINDS_TROUBLE, MEANINGS
from ocimon.core.periods.sentences import is_moment, is_time
from ocimon.core.text import fold
from ocimon.tools.kit.names import names_in
from ocimon.tools.view import View

_MAX_LOOKED_UP = 8
_LOOKS_ALIKE = 85
_DISK_TRAFFIC = {"writ[ei]|書[きい]": "disk write", "read[si]|読[みん]": "disk read", "i/?o$": "disk io"}
_ALARM = Term(*MEANINGS["alarm"], "alarm")
_DRAFT = Term(*MEANINGS["create an alarm"], "create an alarm")
_ORDERS = ("alert", "alarm", "アラート", "アラーム")
_QUOTED_WORDS = re.compile('["“「]([^"“”「」]{1,255})["”」]')
_TICKET = re.compile(r"\[?[A-Z]{2,10}-\d{3,10}[:\]]")
"""A question may open with the number of its incident, which is shaped like a name."""
_SINCE = {"since": "since {}", "以降": "{}以降"}
_PRONOUNS = ("that", "thats", "that one", "which", "it", "its", "they", "those")
_SEEKING = (
    "which",
    "what",
    "who",
    "any",
    "anyone",
    "something",
    "where",
    "どれ",
    "どの",
    "どこ",
    "何",
    "なに",
)
_ACT = re.compile("rollback|revert|restart|reboot|resize|fail-?over|(?:hot)?fix|patch|upgrade|deploy|release")
_OUTCOME = re.compile("(?:help|work|fix)(?:ed)?")
_SUPPOSING = re.compile(r"\b(?:if|survive|withstand|cope|can|could)\b|[てで]も|たら|耐え")
_LOST_BEFORE = re.compile(r"(?:los(?:e|t|ing)|loss of)(?: all of| the)? $")
_LOST_AFTER = re.compile(
    r"(?: region)? (?:go(?:es|ing)|went) down|(?: region)? (?:outage|failure|fails|dies)"
    r"|(?:リージョン)?(?:(?:全体)?が(?:落ち|止ま|ダウン)|の?障害に|を失)"
)
_INFLECTED = re.compile(r"(?:ing|ed|ly|est|[ぁ-ゖ])$")


def read(question: str, fleet: Fleet, view: View, last: LastQuestion = NO_QUESTION) -> list[Call]:
    """There are no calls unless every word is accounted for, and no name is a guess."""
    found = understood(question, fleet)
    return [] if any(term.guessed for term in found) else calls_for(found, fleet, view, last)


def calls_for(found: Sequence[Term], fleet: Fleet, view: View, last: LastQuestion) -> list[Call]:
    try:
        return compose(found, fleet, view, last)
    except CannotRead:
        return []


def understood(question: str, fleet: Fleet) -> list[Term]:
    """These are a question's terms, each read in the light of the whole question."""
    found = list(terms(question, fleet))
    if len(found) > MAX_TERMS:
        return found
    if (ticket := _TICKET.match(question)) and not any(t.names for t in found if t.start < ticket.end()):
        found = [term for term in found if term.start >= ticket.end()]
    found = _with_disk_traffic(_without_reasons(_with_alarm_names(found, question, fleet)))
    found = _with_lost_place(_with_alarm_level(found, question), question)
    found = with_services(_with_open_end(_with_whole_moment(found)), fleet)
    named = _with_complaint(_with_whole_families(_with_unknown_names(_with_outcome(found), fleet), fleet))
    return with_figures_read(_with_shapes(named), question)


def _with_alarm_names(found: list[Term], question: str, fleet: Fleet) -> list[Term]:
    """The words of an alarm's name, as in 'Why is "Checkout CPU high" firing?', ask for nothing."""
    names = [name for name in fleet.alarm_names if " " in name and name.lower() in question.lower()]
    if any(term.value == _ALARM.value for term in found):
        names += _QUOTED_WORDS.findall(question)
    for name in names[:1]:
        start = question.lower().find(name.lower())
        inside = [term for term in found if start <= term.start < start + len(name)]
        if len(inside) > 1:
            alarm = replace(_ALARM, start=start, end=inside[-1].end, clause=inside[0].clause)
            return [alarm if term is inside[0] else term for term in found if term not in inside[1:]]
    return found


def _with_alarm_level(found: list[Term], question: str) -> list[Term]:
    """ "Alert at 85%" and 「85%でアラート」 ask for a draft, which fires over that level."""
    levels = [term for term in found if term.kind == "number" and term.value == "%"]
    words = [term for term in found if term.kind != "filler"]
    if len(levels) != 1:
        return found
    # As a verb, the word opens an English sentence and ends a Japanese one. "An alarm at 85%?" is a noun.
    verb = found[0] if found[0].text.isascii() and found[0].text in _ORDERS else words[-1]
    is_asking = re.search("[?？]|ある|あり|どれ", question) and verb is not found[0]
    if verb.text in _ORDERS and (verb is found[0] or not verb.text.isascii()) and not is_asking:
        found = [replace(term, value=_DRAFT.value) if term is verb else term for term in found]
    is_draft = any((term.kind, term.value) == (_DRAFT.kind, _DRAFT.value) for term in found)
    if not is_draft or Sentence(found).find("before|after|reach|to"):
        return found
    place = found.index(levels[0])
    return [*found[:place], replace(levels[0], kind="before", value="gt", text=""), *found[place:]]


def _with_lost_place(found: list[Term], question: str) -> list[Term]:
    """In "what if we lose Tokyo?" the place is no scope, but a wider failure than any tool weighs."""

    def is_lost(place: Term) -> bool:
        before, after = fold(question[: place.start] + "|")[:-1], fold("|" + question[place.end :])[1:]
        return bool(_LOST_BEFORE.search(before) or _LOST_AFTER.match(after))

    places = [term for term in found if term.kind in ("region", "availability_domain")]
    lost = list(filter(is_lost, places)) if places and _SUPPOSING.search(fold(question)) else []
    return [replace(term, kind="elsewhere", value="what_if") if term in lost else term for term in found]


def _without_reasons(found: list[Term]) -> list[Term]:
    """The end of "ignore web-01, it's always hot" says why, and asks for nothing."""
    for phrase in Sentence(found).find("except name (and? name)*"):
        rest = found[found.index(phrase[-1]) + 1 :]
        is_a_reason = all(term.kind in ("filler", "refer", "span", "sort") for term in rest)
        if rest and is_a_reason and rest[0].text in _PRONOUNS:
            return found[: -len(rest)]
    return found


def _with_whole_moment(found: list[Term]) -> list[Term]:
    """The day and the hour are one time in "yesterday's 14:00 deploy" and "the 14:00 deploy yesterday"."""
    for words in Sentence(found).find("time aside? time"):
        day, hour = sorted(words.of("time"), key=lambda time: is_moment(time.value))
        both = f"{day.value} {hour.value.removeprefix('the ')}"
        is_of_an_event = Sentence(found).find("time aside") and not is_moment(day.value)
        if is_of_an_event and is_time(both) and is_moment(both):
            return [replace(hour, value=both) if term is hour else term for term in found if term is not day]
    return found


def _with_open_end(found: list[Term]) -> list[Term]:
    """In "we shipped at noon, what has moved since?" the moment is where the window starts."""
    times = Terms(found).of("time")
    ends = [term for term in found if term.text in _SINCE and times and term.clause > times[0].clause]
    if len(times) != 1 or not ends:
        return found
    since = replace(times[0], value=_SINCE[ends[0].text].format(times[0].value.removeprefix("at ")))
    dropped = [ends[0], *(term for term in found if term.kind == "refer" and term.end == ends[0].start)]
    return [since if term is times[0] else term for term in found if term not in dropped]


def _with_disk_traffic(found: list[Term]) -> list[Term]:
    """In "writing to disk" and "is it IO bound?" the disk is a metric, and not its space."""
    for word in Terms(found).of("unknown") + Terms(found).of("aside"):
        traffic = next((name for stem, name in _DISK_TRAFFIC.items() if re.match(stem, word.text)), None)
        disks = [term for term in found if term.value == "perhaps disk_space" or term.text == "disks"]
        if traffic and (disks or traffic == "disk io"):
            metric = replace(word, kind="metric", value=MEANINGS[traffic][1])
            return [metric if term is word else term for term in found if term not in disks]
    return found


def _with_outcome(found: list[Term]) -> list[Term]:
    """ "Rollback helped?" and "did the restart work?" give no order, but compare before and after."""
    acts = [term for term in found if _ACT.fullmatch(term.text)]
    opens = any(term.text in ("did", "has", "have") for term in found if acts and term.start < acts[0].start)
    for term in (
        term for term in found if acts and term.start > acts[0].start and _OUTCOME.fullmatch(term.text)
    ):
        if (opens or term.text.endswith("ed")) and term.clause == acts[0].clause:
            kind, value = MEANINGS["before and after"]
            return [replace(t, kind=kind, value=value) if t in (acts[0], term) else t for t in found]
    return found


def _with_complaint(found: list[Term]) -> list[Term]:
    """ "Checkout is slow" asks why, but "is anything slow in checkout?" asks what."""
    sentence, complaints = Sentence(found), [term for term in found if term.text in COMPLAINTS]
    # 「エラー出てる」 is "throwing errors".
    for metric, verb in sentence.find("metric unknown"):
        if metric.value == "errors" and verb.text == "出":
            return _with_complaint([replace(t, text="throwing") if t is verb else t for t in found])
    nouns = sentence.all.of("resource")
    is_named = all(noun.kinds and INSTANCE not in noun.kinds for noun in nouns) and (
        nouns or sentence.find("name")
    )
    is_open = any(term.text in EVERYTHING or term.text in _SEEKING for term in found)
    asks_more = sentence.find("rank|by|count|number|not|except|excepted|state") or any(
        term.value != FINDS_TROUBLE for term in sentence.all.of("intent")
    )
    if not is_named or is_open or asks_more:
        return found
    return [replace(t, kind="intent", value=COMPLAINTS[t.text]) if t in complaints else t for t in found]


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
        glob, *others = metric_of(word.value.split()[0]).shapes
        if glob != "*":
            scopes[word.start] = replace(word, kind="unsupported" if others else "shape", value=glob)
    return [scopes.get(term.start, term) for term in found]


def _with_unknown_names(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """An unknown word that looks or stands like a name is taken for one. The tool says what it meant."""
    sentence = Sentence(found)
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
        # So it is in "why is frodo slow?" and "what's wrong with frodo?".
        phrases += [
            words
            for words in sentence.find("^intent unknown (metric|intent|sort|$)")
            if _is_named_after(words, found)
        ]
    kinds = {
        word.start: "compartment" if phrase[0].text == "in" else "instance"
        for phrase in phrases
        for word in phrase.of("unknown")
        if not (_INFLECTED.search(word.text) or _is_ordinary(word, phrase, found))
    }
    # A Latin word among Japanese ones is a name, unless another is, as in 「web-01のIP」.
    stands_out = any(re.match("[ぁ-ゖ]", term.text) for term in found) and not sentence.find("name")
    for [word] in sentence.find("unknown")[:_MAX_LOOKED_UP]:
        if is_familiar(word.text):
            continue
        if kind := _kind_of_lookalike(word.text, fleet):
            kinds[word.start] = kind
        elif word.text.endswith("-pool"):
            kinds[word.start] = "pool"  # Pools' names may not have been read yet.
        elif may_be_a_name(word) or (stands_out and word.text.isascii()):
            kinds.setdefault(word.start, "instance")
    for word in time_words(found):
        kinds.pop(word.start, None)
    for phrase in sentence.find("place field unknown | place unknown field | unknown field place"):
        kinds[phrase.of("unknown")[0].start] = phrase.of("field")[0].value
    return [replace(t, kind=kinds[t.start], guessed=True) if t.start in kinds else t for t in found]


def _is_named_after(words: Terms, found: Sequence[Term]) -> bool:
    """A name follows "is" or "with", where any other noun would have an article."""
    return found[found.index(words[1]) - 1].text.endswith(("is", "was", "'s", " with"))


def _is_ordinary(word: Term, phrase: Terms, found: Sequence[Term]) -> bool:
    if phrase[0].kind == "place" and word.text.isalpha():
        return is_usual(f"{phrase[0].text} {word.text}")
    return is_familiar(word.text)


def _kind_of_lookalike(word: str, fleet: Fleet) -> str | None:
    meanings = names_in(fleet).meanings
    close = process.extractOne(word, meanings.keys(), scorer=fuzz.ratio, score_cutoff=_LOOKS_ALIKE)
    return next(iter(meanings[close[0]])) if close else None


def without_weak_guesses(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """A word's place or hyphen makes it a name only in a question that is then read in full."""
    weak = [term for term in found if term.guessed and term.value.replace("-", "").isalpha()][:_MAX_LOOKED_UP]
    weak = [term for term in weak if term.kind != "pool" and not _kind_of_lookalike(term.text, fleet)]
    return [replace(term, kind="unknown", guessed=False) if term in weak else term for term in found]


def _with_whole_families(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """By "the db" people mean checkout-db-01 as well as db-01, though nothing makes that certain."""
    widened = []
    for term in found:
        if term.kind == "elsewhere" and term.text in DATABASE and "db" in names_in(fleet).meanings:
            [(kind, value), *_others] = names_in(fleet).meanings["db"].items()
            term = replace(term, kind=kind, value=value, guessed=True)
        widened.append(term)
        if term.kind == "instance" and term.value.endswith("*") and "*" not in term.text:
            inside = term.value[-2] + term.value[:-1]
            if any(inside in instance.name for instance in fleet.instances.values()):
                widened.append(replace(term, value=f"*{inside}*", guessed=True))
    return widened
