"""This module answers what the grammar cannot read in full, with the closest question that it can."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import LIVE_METRICS, METRICS
from ocimon.chat.answer import Call
from ocimon.chat.reader.follow_ups import LastQuestion
from ocimon.chat.reader.intents import INTENTS, example_terms, is_familiar, ranked
from ocimon.chat.reader.parts import COMPARISON, RANGE
from ocimon.chat.reader.phrasing import phrase, templates, worded
from ocimon.chat.reader.read import calls_for, understood
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.subject import Said, said_in
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term, may_be_a_name
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View

AS_SAID = "as_said"
"""This intent is whatever the known words ask, the others being talk."""
ALIKE = 0.3
"""At this score a question may lose a word that the examples have, as "memory" in "any memory trouble?"."""
_PASSED_OVER = ("unknown", "aside", "elsewhere")
_MODIFIERS = ("statistic", "span", "sort", "rank", "filler")
_ESSENTIAL = ("number", "before", "ordinal", "time", "not", "except", "excepted", *NAME_KINDS)
_MOST_TAG_KEYS = 3


@dataclass(frozen=True)
class Candidate:
    """A Candidate is a question that has an exact reading, and may be what was meant."""

    question: str
    calls: Sequence[Call]
    dropped: Sequence[Term] = ()
    """It leaves out these terms, which would change the answer."""
    exact: bool = True
    """This is false if it has a name that the fleet does not. Running it finds what may have been meant."""

    @property
    def is_faithful(self) -> bool:
        """It keeps every figure, time, name and negation."""
        return not any(term.kind in _ESSENTIAL or may_be_a_name(term) for term in self.dropped)


@dataclass(frozen=True)
class Question:
    text: str
    found: Terms
    fleet: Fleet
    view: View
    last: LastQuestion

    @cached_property
    def scores(self) -> dict[str, float]:
        """Each intent has its score, the best first."""
        return dict(ranked(self.found))

    @cached_property
    def said(self) -> Said:
        return said_in(self.found, self.text, self.view, self.last.previous)

    @property
    def has_scope(self) -> bool:
        return any(Scope.model_fields.keys() & scope.keys() for scope in self.said.subject.scopes)

    def is_foreign_to(self, intent: str) -> bool:
        """The question names nothing of the fleet, and has a word that the intent's examples do not."""
        words = (word.text for word in self.found.of("unknown"))
        is_anchored = Sentence(self.found).find("name|metric|resource|intent")
        return not is_anchored and not all(is_familiar(word, intent) for word in words)

    def guesses_an_order(self, candidate: Candidate) -> bool:
        """The candidate ranks one way, where a strange word may be what says which way."""
        is_stated = any(term.value for term in (*self.found.of("rank"), *self.found.of("sort")))
        is_strange = not all(is_familiar(word.text) for word in self.found.of("unknown"))
        ranks = any("order" in call.arguments for call in candidate.calls)
        return ranks and is_strange and not is_stated

    @property
    def ends_plainly(self) -> bool:
        """The last clause asks for a metric in known words, as in "Paged for web-01, what's its CPU?"."""
        clause = Terms(term for term in self.found if term.clause == self.found[-1].clause)
        return bool(clause.of("metric")) and not any(term in self._others for term in clause)

    def candidate(self, intent: str) -> Candidate | None:
        """This is the intent's first wording that drops nothing, or else its first that can be read."""
        if intent == AS_SAID:
            return self.as_said
        wordings = list(self._wordings(intent))
        return next((one for one in wordings if not one.dropped), next(iter(wordings), None))

    @cached_property
    def as_said(self) -> Candidate | None:
        """This is the question without the words that the grammar does not know."""
        if not self._known.find("metric|intent|count|state|rank|follow|number|^and"):
            return None
        others = self._others
        dropped = [term for term in self.said.dropped("", ()) if term in others]
        if self._known.find("number|not|count|state"):
            dropped += [term for term in self.found.of("unknown") if not self._is_harmless(term)]
        return self._tidied(self.read(self._without(others), dropped))

    def _is_harmless(self, word: Term) -> bool:
        """Beside a figure, a word may be passed over if it is talk, or a verb that leads to a comparison."""
        if is_familiar(word.text, AS_SAID):
            return True
        verbs = (words[0] for words in Sentence(self.found).find("unknown metric? before number"))
        return word in verbs and word.text.endswith(("ing", "ed"))

    def _tidied(self, candidate: Candidate | None) -> Candidate | None:
        """A question with words cut out reads badly, so a plain wording with the same calls replaces it."""
        if candidate is None or candidate.question == self.text:
            return candidate
        cut = replace(self, text=candidate.question, found=Terms(understood(candidate.question, self.fleet)))
        intents = (INTENTS[name] for name in INTENTS if name.startswith(f"{candidate.calls[0].tool}."))
        texts = (worded(one, i, cut.said.subject, self.fleet) for i in intents for one in templates(i))
        plain = filter(None, map(self.read, filter(None, texts)))
        question = next((one.question for one in plain if one.calls == candidate.calls), candidate.question)
        return replace(candidate, question=question)

    def with_remarks(self) -> Iterator[Candidate]:
        """What was taken for talk may have been meant."""
        if self._remarks:
            unknown = [term for term in self._others if term not in self._remarks]
            yield from filter(None, [self._tidied(self.read(self._without(unknown), unknown))])

    def guesses(self) -> Iterator[Candidate]:
        """An unknown word may stand for the comparison, the metric or the tag that the question lacks."""
        if not (unknown := self.found.of("unknown")) and not self.found.of("number"):
            return
        sentence = Sentence(self._known.all)
        sentence.take(f"{RANGE}|{COMPARISON}")
        texts = [self._without(self._others)]
        for [level] in sentence.find("(?<!rank|sort) number (?!rank)")[:1]:
            typed = self.text[level.start : level.end]
            sides = ("gt", "lt", "ge", "le")
            texts = [self._without(self._others, (level, phrase(side, typed))) for side in sides]
            texts = texts if level.value or not self._known.find("number (metric|resource)") else []
        groups = Sentence(self.found).find("by unknown | unknown by") if not self.found.of("field") else []
        for words in groups[:1]:
            tags = (key for instance in self.fleet.instances.values() for key in instance.tags)
            keys = list(dict.fromkeys(tags))[:_MOST_TAG_KEYS]
            texts = [self._without(self._others, (words.of("unknown")[0], key)) for key in keys]
        if not self.found.of("metric") and self._known.find("number|rank"):
            titles = [METRICS[key].title for key in LIVE_METRICS]
            texts += [phrase("with_metric", metric=title, question=one) for one in texts for title in titles]
        yield from filter(None, (self._tidied(self.read(text, unknown)) for text in texts))

    @cached_property
    def _others(self) -> list[Term]:
        loose = [term for term in self.found.of("unsupported") if not term.value and _is_talk(term)]
        # With no figure, "hit" in "the peak that it hit" compares nothing.
        loose += [] if self.found.of("number") else self.found.of("reach")
        return [term for term in self.found if term.kind in _PASSED_OVER or term in (*loose, *self._remarks)]

    @cached_property
    def _remarks(self) -> list[Term]:
        """In "CPU of web-01, the peak season starts soon", the clause of talk may not modify the query."""
        asking = {term.clause for term in self.found.of("metric")}
        talking = {word.clause for word in self.found.of("unknown") if not is_familiar(word.text, AS_SAID)}
        talking -= asking | {term.clause for term in self.found.of("number")}
        doubtful = (t for t in self.found if asking and t.clause in talking)
        # A time before the question sets its scene.
        return [t for t in doubtful if t.kind in _MODIFIERS or (t.kind == "time" and t.clause > max(asking))]

    @cached_property
    def _known(self) -> Sentence:
        return Sentence([term for term in self.found if term not in self._others])

    def _without(self, terms: Sequence[Term], *replaced: tuple[Term, str]) -> str:
        edits = {(term.start, term.end): "" for term in terms}
        edits |= {(term.start, term.end): text for term, text in replaced}
        text = self.text
        for (start, end), new in sorted(edits.items(), reverse=True):
            text = text[:start] + new + text[end:]
        return re.sub(" (?=[?,.](?: |$))", "", " ".join(text.split())).strip(" ,、")

    def _wordings(self, name: str) -> Iterator[Candidate]:
        intent, said = INTENTS[name], self.said
        like = name if self.scores[name] >= ALIKE else None
        for template in templates(intent):
            text = worded(template, intent, said.subject, self.fleet)
            if text and (candidate := self.read(text)):
                yield replace(candidate, dropped=said.dropped(template, understood(text, self.fleet), like))
        if said.subject.time or said.subject.metrics:
            bare = replace(said.subject, time="", metrics=())
            texts = (worded(template, intent, bare, self.fleet) for template in templates(intent))
            dropped = [*self.found.of("time"), *self.found.of("metric")]
            yield from filter(None, (self.read(text, dropped) for text in texts if text))

    def read(self, text: str, dropped: Sequence[Term] = ()) -> Candidate | None:
        found = understood(text, self.fleet)
        calls = calls_for(found, self.view, self.last)
        return Candidate(text, calls, dropped, not any(term.guessed for term in found)) if calls else None


def _is_talk(term: Term) -> bool:
    return any(term.text == other.text for found in example_terms(AS_SAID) for other in found)
