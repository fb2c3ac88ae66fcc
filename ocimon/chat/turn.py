"""A Turn runs the queries of one question, and gathers what becomes its Answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Literal

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Answer, Call, Exchange
from ocimon.chat.clarify import Unanswered, ask_which_one, did_you_mean
from ocimon.chat.waiting import run_unless_stopped
from ocimon.chat.wording import summary_of
from ocimon.core.i18n import _
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.registry import find_tool, run
from ocimon.tools.view import View


@dataclass
class Turn:
    layer: MetricsLayer
    question: str
    history: Sequence[Answer]
    view: View
    progress: Callable[[str], None] | None
    stop: Event | None
    results: list[Result] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    answered_by: Literal["model", "built-in"] = "built-in"
    commentary: str = ""
    notice: str = ""
    _last: Result | None = None

    @property
    def fleet(self) -> Fleet:
        return run_unless_stopped(self.layer.snapshot, self.stop).fleet

    @property
    def previous(self) -> Result | None:
        """The phrases "of those" and "the second one" refer to this result."""
        earlier = [*(result for answer in self.history for result in answer.results), *self.results]
        return self._last or (earlier[-1] if earlier else None)

    def report(self, activity: str) -> None:
        if self.progress:
            self.progress(activity)

    def run(self, calls: Sequence[Call]) -> list[Result]:
        """Calls run in order, each with the one before as `previous`. An answered query is not run again.

        All the results are kept or none, as one of two conditions would be a wrong answer.
        """
        results: list[Result] = []
        for call in calls:
            results.append(self._result(call, results[-1] if results else self.previous, results))
        for result in results:
            if not any(result is kept for kept in self.results):
                self.results.append(result)
            self._last = result
        return results

    def _result(self, call: Call, previous: Result | None, pending: list[Result]) -> Result:
        tool = find_tool(call.tool)
        arguments = tool.validate(call.arguments)
        query = tool.name, arguments.model_dump(mode="json", exclude_unset=True)
        narrows = query[1].get("within") == "previous"
        before = None
        for result in (*self.results, *pending):
            if (result.tool, result.arguments) == query and (not narrows or previous in (before, result)):
                return result
            before = result
        # Asked to list instances by a name, the list is the answer.
        if isinstance(arguments, Scope) and not narrows and tool.role != "inventory":
            ask_which_one(arguments, self.question, self.fleet)
        self.report(_("Running {tool}", tool=tool.name))
        try:
            return run_unless_stopped(
                lambda: run(tool.name, call.arguments, self.layer, self.view, previous), self.stop
            )
        except UnknownName as unknown:
            raise did_you_mean(unknown, self.question, self.fleet) from unknown

    def answer(self, ending: Unanswered | None = None) -> Answer:
        lines = [summary_of(self.results), str(ending or "")]
        return Answer(
            question=self.question,
            answer="\n".join(filter(None, lines)),
            results=self.results,
            answered_by=self.answered_by,
            language=self.view.language,
            commentary=self.commentary,
            notice=self.notice,
            choices=ending.choices if ending else [],
            exchanges=self.exchanges,
        )
