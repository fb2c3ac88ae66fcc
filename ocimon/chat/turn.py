"""A Turn runs the queries of one question, and gathers what becomes its Answer."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Literal, TypeVar

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Answer, Call, Choice, Exchange
from ocimon.chat.assumptions import assumptions
from ocimon.chat.clarify import Unanswered, ask_which_one, did_you_mean
from ocimon.chat.conclusion import Conclusion, Line
from ocimon.chat.prompt import MAX_TURNS
from ocimon.chat.reader.follow_ups import last_question
from ocimon.chat.reader.services import may_need_services
from ocimon.chat.reader.vocabulary import may_be_a_name, terms
from ocimon.chat.suggestions import next_questions
from ocimon.chat.unseen import OF_SERVICES, cannot, seen_elsewhere, true_of
from ocimon.chat.variants import respelled
from ocimon.chat.waiting import run_unless_stopped
from ocimon.chat.wording import leads_on, summary_of
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import _, sentences, some_of
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.caveats import unread
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.scoping import SERVICE_PATIENCE
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.registry import find_tool, run
from ocimon.tools.view import View

T = TypeVar("T")
_NEXT_QUESTIONS, _QUOTED_READINGS, _FEATURED = 3, 2, 2


@dataclass
class Turn:
    layer: MetricsLayer
    question: str
    history: Sequence[Answer]
    view: View
    progress: Callable[[str], None] | None
    stop: Event | None
    explained: Answer | None = None
    """The turn adds to this answer, whose words stay."""
    results: list[Result] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    answered_by: Literal["model", "built-in"] = "built-in"
    method: str = ""
    notice: str = ""
    opening: str = ""
    """This comes before the results, or stands in their place."""
    unseen: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    conclusion: Conclusion = field(default_factory=Conclusion)
    _last: Result | None = None

    def wait_for(self, work: Callable[[], T]) -> T:
        return run_unless_stopped(work, self.stop)

    @property
    def fleet(self) -> Fleet:
        return self.wait_for(self.layer.snapshot).fleet

    def learn_names(self) -> None:
        """Services and clusters become known later than instances, so a question that may need them waits."""
        snapshot = self.wait_for(self.layer.snapshot)
        fleet, found = snapshot.fleet, terms(self.question, snapshot.fleet)
        is_searching = snapshot.service_gaps != fleet.service_gaps
        if any(map(may_be_a_name, found)) and any(one.cluster for one in fleet.instances.values()):
            self.wait_for(lambda: snapshot.with_details(SERVICE_PATIENCE))
        elif is_searching and may_need_services(found):
            self.wait_for(lambda: snapshot.with_services(SERVICE_PATIENCE))

    @cached_property
    def wording(self) -> str:
        """This is the question as the built-in reader takes it."""
        return respelled(self.question, self.fleet)

    @property
    def context(self) -> Context:
        return Context(self.layer.snapshot(), self.view, self.previous)

    @property
    def earlier(self) -> list[Result]:
        """These are the results of the turns that a model is reminded of."""
        return [result for answer in self.history[-MAX_TURNS:] for result in answer.results]

    @property
    def previous(self) -> Result | None:
        """The phrases "of those" and "the second one" refer to this result."""
        answers = (*self.history, *([self.explained] if self.explained else []))
        return self._last or last_question(answers).those

    @property
    def is_answered(self) -> bool:
        return bool(self.results or self.conclusion.remarks or cannot(self.conclusion.unseen))

    def report(self, activity: str) -> None:
        if self.progress:
            self.progress(activity)

    def run(self, calls: Sequence[Call]) -> list[Result]:
        """Calls run in order, each with the one before as `previous`. An answered query is not run again.

        All the results are kept or none, as one of two conditions would be a wrong answer.
        """
        results: list[Result] = []
        previous = self.previous
        for call in calls:
            results.append(self._result(call, previous, results))
            previous = results[-1] if leads_on(results) else previous
        for result in results:
            if not any(result is kept for kept in self.results):
                self.results.append(result)
            self._last = result
        return results

    def run_or_decline(self, calls: Sequence[Call]) -> None:
        try:
            self.run(calls)
        except InputError as error:
            raise self.declining(error) from error

    def declining(self, error: InputError) -> Unanswered:
        if isinstance(error, UnknownName):
            return did_you_mean(error, self.wording, self.fleet)
        return Unanswered(str(error))

    def offer(self, calls: Sequence[Call]) -> None:
        """A button asks the question again, to be read as these calls."""
        other = Turn(self.layer, self.question, self.history, self.view, None, self.stop)
        with suppress(OcimonError, Unanswered):
            if reading := some_of([result.read_as for result in other.run(calls)], _QUOTED_READINGS):
                self.choices = [
                    Choice(label=_("Read it as: {reading}", reading=reading), question=self.question)
                ]

    def _result(self, call: Call, previous: Result | None, pending: list[Result]) -> Result:
        tool = find_tool(call.tool)
        arguments = tool.validate(call.arguments)
        query = tool.name, arguments.model_dump(mode="json", exclude_unset=True)
        narrows = Call(*query).narrows
        before = None
        for result in (*self.results, *pending):
            if (result.tool, result.arguments) == query and (not narrows or previous in (before, result)):
                return result
            before = result
        # Asked to list instances by a name, the list is the answer.
        if isinstance(arguments, Scope) and not narrows and tool.role != "inventory":
            ask_which_one(arguments, self.wording, self.fleet)
        self.report(_("Running {tool}", tool=tool.name))
        return self.wait_for(lambda: run(tool.name, call.arguments, self.layer, self.view, previous))

    def answer(self, fleet: Fleet | None) -> Answer:
        """Without the fleet, as after a stop, nothing is suggested."""
        conclusion, old = self.conclusion, self.explained
        new = self.results[len(old.results) if old else 0 :]
        lines = [line for line in conclusion.lines if not old or line.adds_to(old)]
        featured = old.featured if old else None
        if lines and new:
            places = {id(result): place for place, result in enumerate(self.results)}
            featured = [places[id(result)] for result in conclusion.quoted[:_FEATURED]]
        stated = [entry.fact for line in lines for entry in line.entries]
        return Answer(
            question=self.question,
            answer="\n".join(dict.fromkeys(filter(None, self._sentences(lines, new, fleet)))),
            results=self.results,
            featured=featured,
            facts=[*old.facts, *stated] if old else stated,
            answered_by=self.answered_by,
            method=self.method,
            language=self.view.language,
            commentary=conclusion.text("guess"),
            next_steps=conclusion.text("next_steps"),
            background=conclusion.text("background"),
            notice=self.notice,
            choices=self._choices(fleet) if fleet else self.choices,
            exchanges=self.exchanges,
        )

    def _sentences(self, lines: Sequence[Line], new: Sequence[Result], fleet: Fleet | None) -> Iterator[str]:
        """Chosen facts open the answer. Without any, what limits it comes first, and then each summary."""
        topics, shown = [*self.unseen, *self.conclusion.unseen], new
        limits = sentences(
            cannot(true_of(topics, fleet) if fleet else topics),
            self._about_services(topics, fleet) if fleet and not new else "",
        )
        if self.explained:
            yield self.explained.answer
        if lines:
            shown = [result for result in new if result in self.conclusion.quoted]
            # Whatever limits any result is said, but an estimate only if it is quoted.
            caveats = (c.text for r in new for c in r.caveats if c.kind != "estimate" or r in shown)
            yield from (line.text for line in lines)
            yield from (sentences(*dict.fromkeys(caveats)), limits, self.opening)
        else:
            yield from (limits, self.opening, summary_of(new))
        if fleet and (self.answered_by == "model" or self.explained):
            yield assumptions(shown, self.wording, self.history[-MAX_TURNS:], fleet)

    def _about_services(self, topics: Sequence[str], fleet: Fleet) -> str:
        """What could not be seen may be a service's, or belong to one that could not be listed."""
        gaps = self.layer.snapshot().service_gaps if OF_SERVICES.intersection(topics) else ()
        return sentences(seen_elsewhere(topics, fleet), *(caveat.text for caveat in unread(gaps)))

    def _choices(self, fleet: Fleet) -> list[Choice]:
        """The choices of a declined question stand alone. Any others are followed by next questions."""
        if self.choices and not self.results:
            return self.choices
        fresh = (
            one
            for one in next_questions(self.conclusion.leading or self.results, fleet)
            if one.question != self.question
        )
        return [*self.choices, *fresh][: max(_NEXT_QUESTIONS, len(self.choices))]
