"""This module turns a question that the grammar cannot read in full into candidates that it can.

Each intent gives one candidate: its plain wording, filled with the names, time and figures that were found.
The candidate's confidence is the intent's score, halved if it drops an essential term. Intents whose
candidates make the same calls add their confidence together.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise, product

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.chat.answer import Call
from ocimon.chat.reader.essential import essential
from ocimon.chat.reader.follow_ups import LastQuestion
from ocimon.chat.reader.intents import AS_SAID, INTENTS, TALK, is_meant, scores
from ocimon.chat.reader.parts import COMPARISON, RANGE
from ocimon.chat.reader.phrasing import phrase, templates, worded
from ocimon.chat.reader.read import calls_for, understood
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.subject import Said, has_unknown_subject, said_in
from ocimon.chat.reader.vocabulary import Term
from ocimon.chat.reader.words import COMPLAINTS, FINDS_CAUSES
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

ENOUGH = 0.38
"""No candidate with less confidence is run."""
POSSIBLE = 0.2
"""This is enough for what costs little if it is wrong, such as a reply in words."""
_FAINT = 0.05
"""An intent with a lower score gives no candidate."""
_STATE = next(name for name, intent in INTENTS.items() if intent.fallback and intent.explains)
_CAUSE = next(name for name in INTENTS if name.startswith(f"{FINDS_CAUSES}."))
_DETAILS = {*Scope.model_fields, *Period.model_fields, "limit", "statistic", "metric_type", "group_by"}
"""These arguments come from the question. The others tell a tool's intents apart."""
_MOST_TAG_KEYS = 3


@dataclass(frozen=True)
class Candidate:
    """A Candidate is a question that has an exact reading, or an intent that needs no query."""

    question: str = ""
    calls: Sequence[Call] = ()
    dropped: Sequence[Term] = ()
    """It leaves out these terms, which would change the answer."""
    exact: bool = True
    """This is false if it has a name that the fleet does not. Running it finds what may have been meant."""
    intent: str = AS_SAID
    confidence: float = 0


def without_talk(question: str, found: Terms) -> str:
    """This leaves out each clause that is like the examples of talk, as "Sorry to bother you" is."""
    clauses = [Terms(clause) for _, clause in groupby(found, key=lambda term: term.clause)]
    if len(clauses) < 2:
        return question
    spans = pairwise([0, *(clause[0].start for clause in clauses[1:]), len(question)])
    kept = [question[slice(*span)] for span, one in zip(spans, clauses, strict=True) if not _is_talk(one)]
    return "".join(kept).strip(" ,、") if 0 < len(kept) < len(clauses) else question


def _is_talk(clause: Terms) -> bool:
    if Sentence(clause).find("name|metric|number|rank|statistic|state|time|except|by"):
        return False
    scored = scores(clause)
    return scored.pop(TALK) + scored.pop("small_talk") >= max(POSSIBLE, *scored.values())


@dataclass(frozen=True)
class Question:
    text: str
    found: Terms
    fleet: Fleet
    view: View
    last: LastQuestion

    @cached_property
    def candidates(self) -> list[Candidate]:
        """These are the likeliest first. A named scope gets its state, if nothing else seems wanted."""
        scored = scores(self.found) | {TALK: 0}
        if self.has_scope and all(scored[name] < POSSIBLE / 2 for name in scored if name != _STATE):
            scored[_STATE] = max(scored[_STATE], ENOUGH)
        if any(term.value == COMPLAINTS.get(term.text) for term in self.found):
            # It is a complaint about something named, which asks for more than its state.
            scored[_CAUSE], scored[_STATE] = scored[_CAUSE] + max(0, scored[_STATE]), 0
        pooled: dict[str, Candidate] = {}
        for name in sorted(scored, key=scored.__getitem__, reverse=True):
            if scored[name] >= _FAINT and (one := self.candidate(name)):
                first = pooled.get(key := repr(one.calls or name), one)
                confidence = scored[name] / 2 if one.dropped else scored[name]
                pooled[key] = replace(first, confidence=first.confidence + confidence)
        return sorted(pooled.values(), key=lambda one: -one.confidence)

    @property
    def has_scope(self) -> bool:
        subject = self._said.subject
        return bool(subject.kinds) or any(Scope.model_fields.keys() & one.keys() for one in subject.scopes)

    def candidate(self, name: str) -> Candidate | None:
        """The question's own known words stand for the plain wording if they agree, as they may say more."""
        if name == AS_SAID:
            return self._as_said
        if not INTENTS[name].plainly:
            return Candidate(intent=name)
        plain = min(self._wordings(name), key=lambda one: bool(one.dropped), default=None)
        own = self._as_said
        if plain and own and not own.dropped and name.startswith(f"{own.calls[0].tool}."):
            wanted = plain.calls[0].arguments.items()
            if all(key in _DETAILS or own.calls[0].arguments.get(key) == value for key, value in wanted):
                plain = own
        return plain and replace(plain, intent=name)

    def guesses(self) -> Iterator[Candidate]:
        """An unknown word may stand for the comparison, the metric or the tag that the question lacks."""
        sentence = Sentence([term for term in self.found if term not in self._passed_over])
        if not sentence.find("number|rank|by"):
            return
        texts = [self._cut()]
        sentence.take(f"{RANGE}|{COMPARISON}")
        for [level] in sentence.find("(?<!rank|sort) number (?!rank)")[:1]:
            typed = self.text[level.start : level.end]
            texts = [self._cut((level, phrase(side, typed))) for side in ("gt", "lt", "ge", "le")]
            texts = texts if level.value or not sentence.find("number (metric|resource)") else []
        groups = Sentence(self.found).find("by unknown | unknown by") if not self.found.of("field") else []
        for words in groups[:1]:
            keys = dict.fromkeys(key for instance in self.fleet.instances.values() for key in instance.tags)
            texts = [self._cut((words.of("unknown")[0], key)) for key in list(keys)[:_MOST_TAG_KEYS]]
        if not self.found.of("metric") and Sentence(self.found).find("number|rank"):
            kinds = self._said.subject.kinds or [INSTANCE]
            titles = [metric.title for metric in RESOURCE_KINDS[kinds[0]].main_metrics]
            texts += [phrase("with_metric", metric=title, question=one) for one in texts for title in titles]
        yield from filter(None, map(self._tidied, texts))

    def read(self, text: str) -> Candidate | None:
        found = understood(text, self.fleet)
        calls = calls_for(found, self.fleet, self.view, self.last)
        if not calls or (calls[0].arguments.get("within") == "previous" and not self.last.previous):
            return None
        return Candidate(text, calls, exact=not any(term.guessed for term in found))

    @cached_property
    def _said(self) -> Said:
        return said_in(self.found, self.text, self.view, self.last.previous)

    @cached_property
    def _passed_over(self) -> list[Term]:
        kinds = ("unknown", "aside", "elsewhere", *(() if self.found.of("number") else ("reach",)))
        loose = [term for term in self.found.of("unsupported") if not term.value and is_meant(term, AS_SAID)]
        return [term for term in self.found if term.kind in kinds or term in loose]

    @cached_property
    def _as_said(self) -> Candidate | None:
        """This is the question without the words that the grammar does not know."""
        known = Sentence([term for term in self.found if term not in self._passed_over])
        if not known.find("metric|intent|count|state|rank|follow|number|^and"):
            return None
        dropped = [term for term in essential(self.found, AS_SAID) if term in self._passed_over]
        candidate = self._tidied(self._cut())
        # Without "site", "why is the site slow?" would be about the last answer.
        if candidate and TOOLS[candidate.calls[0].tool].explains and has_unknown_subject(self.found):
            return None
        return candidate and replace(candidate, dropped=dropped)

    def _cut(self, *replaced: tuple[Term, str]) -> str:
        edits = {(term.start, term.end): "" for term in self._passed_over}
        edits |= {(term.start, term.end): text for term, text in replaced}
        text = self.text
        for (start, end), new in sorted(edits.items(), reverse=True):
            text = text[:start] + new + text[end:]
        return re.sub(" (?=[?,.](?: |$))", "", " ".join(text.split())).strip(" ,.、。")

    def _tidied(self, text: str) -> Candidate | None:
        """A question with words cut out reads badly, so a plain wording with the same calls replaces it."""
        if not (cut := self.read(text)):
            return None
        subject = said_in(Terms(understood(text, self.fleet)), text, self.view, self.last.previous).subject
        intents = (INTENTS[name] for name in INTENTS if name.startswith(f"{cut.calls[0].tool}."))
        texts = (worded(one, intent, subject, self.fleet) for intent in intents for one in templates(intent))
        plain = filter(None, map(self.read, filter(None, texts)))
        return next((one for one in plain if one.calls == cut.calls), cut)

    def _wordings(self, name: str) -> Iterator[Candidate]:
        """A wording that cannot be read with the time and the metric is tried without them."""
        intent, said, needed = INTENTS[name], self._said, essential(self.found, name)
        bare = Said(replace(said.subject, time="", metrics=()), {"": said.slots[""]})
        for given, template in product((said, bare), templates(intent)):
            text = worded(template, intent, given.subject, self.fleet)
            if text and (candidate := self.read(text)):
                held = given.held_by(template)
                own = {(t.kind, t.value) for t in understood(text, self.fleet) if t.kind != "number"}
                left = (term for term in needed if term not in held and (term.kind, term.value) not in own)
                yield replace(candidate, dropped=list(left))
