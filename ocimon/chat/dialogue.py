"""In a Dialogue the model chooses the queries for one question, and may read them and comment."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ocimon.chat import commentary, constrained, guard, prompt
from ocimon.chat.answer import Call
from ocimon.chat.clarify import Unanswered
from ocimon.chat.evidence import LIMIT, Evidence
from ocimon.chat.handles import HANDLE, Handles
from ocimon.chat.model.messages import (
    ChatMessage,
    ModelError,
    ModelReply,
    ModelRequest,
    Step,
    ToolCall,
    compact,
)
from ocimon.chat.reader import read as reader
from ocimon.chat.reader.vocabulary import terms
from ocimon.chat.turn import Turn
from ocimon.chat.waiting import run_unless_stopped
from ocimon.chat.wording import DECLINED, declined
from ocimon.core.errors import InputError
from ocimon.core.i18n import ENGLISH, _, sentences, using_language
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import find_tool

if TYPE_CHECKING:
    from ocimon.chat.model.client import ModelClient

MAX_STEPS = 6
MAX_CALLS = 8
_SMALL_LIMIT = 1200
_LONGEST_ERROR = 1000


class NoCall(ModelError):
    """The model wrote words where a query was due. Nothing backs them, so they are never shown."""

    def __init__(self) -> None:
        super().__init__(_("The model chose no query, and words that nothing backs are not shown."))


class Dialogue:
    """All that goes to the model passes through `handles`, and all that comes back is checked."""

    def __init__(self, turn: Turn, client: "ModelClient", share_names: bool) -> None:
        self._turn = turn
        self._client = client
        if not share_names and any(term.kind == "unknown" for term in terms(turn.question, turn.fleet)):
            # The word may be a host name or a pool's, which can be hidden only once it is known.
            run_unless_stopped(lambda: turn.layer.snapshot().with_details(), turn.stop)
        self._fleet = turn.fleet
        earlier = [result for answer in turn.history[-prompt.MAX_TURNS :] for result in answer.results]
        self._handles = Handles(self._fleet, turn.question, share_names, [*earlier, *turn.results])
        self._evidence = Evidence(self._handles, turn.view.zone)

    def call_functions(self, explain: bool) -> None:
        """With results already in the turn, this begins by asking for commentary on them."""
        turn = self._turn
        transcript: list[ChatMessage | Step] = [
            prompt.instructions(turn.view, self._fleet, turn.layer.clock(), self._handles),
            *prompt.earlier_turns(turn.history, self._handles),
            self._asking_for_commentary(LIMIT)
            if turn.results
            else ChatMessage("user", self._handles.question),
        ]
        repairing = in_circles = False
        for step in range(1, MAX_STEPS + 1):
            is_last = in_circles or step == MAX_STEPS
            tools = () if is_last else prompt.functions()
            reply = self._send(ModelRequest(transcript, tools, must_call=bool(tools) and not turn.results))
            if not reply.calls:
                self._end_with_words(reply, repairing)
                return
            if is_last:
                turn.notice = _("The model reached its limit of steps. These are the results so far.")
                return
            known = len(turn.results)
            try:
                results = self._run([self._call(call) for call in reply.calls])
            except InputError as error:
                if repairing:
                    self._give_up(error)
                    return
                repairing = True
                transcript.append(Step(reply, [self._correction(error)] * len(reply.calls)))
                continue
            wanted = [explain or _wants_to_read(call.arguments or {}) for call in reply.calls]
            if not any(wanted):
                return
            repairing, in_circles = False, len(turn.results) == known
            outputs = [self._shown(r) if w else prompt.NOT_READ for r, w in zip(results, wanted, strict=True)]
            transcript.append(Step(reply, outputs))

    def write_json(self, explain: bool) -> None:
        """In constrained mode the reply is held to a schema, and code makes calls of it."""
        turn = self._turn
        if turn.results or self._choose_by_schema() or explain:
            brief = prompt.brief_instructions(turn.view.language)
            self._comment(
                self._send(ModelRequest([brief, self._asking_for_commentary(_SMALL_LIMIT)], small=True))
            )

    def _choose_by_schema(self) -> bool:
        """This runs the chosen queries, and returns whether the model asked to read the results."""
        turn = self._turn
        request = constrained.request(turn.question, self._fleet, turn.view, turn.previous, self._handles)
        if isinstance(request, str):
            raise Unanswered(request)
        transcript = list(request.transcript)
        for is_repair in (False, True):
            reply = self._send(replace(request, transcript=transcript))
            if not reply.text.lstrip().startswith("{") or reply.cut_short:
                raise NoCall
            if not (calls := constrained.calls(reply.text)):
                raise Unanswered(reader.decline(self._fleet))
            try:
                self._run([self._restored(call) for call in calls])
            except InputError as error:
                if is_repair or not isinstance(error, _Objection):
                    self._give_up(error)
                transcript += [
                    ChatMessage("assistant", reply.text),
                    ChatMessage("user", self._correction(error)),
                ]
            else:
                break
        return any(_wants_to_read(call.arguments) for call in calls)

    def _send(self, request: ModelRequest) -> ModelReply:
        turn = self._turn
        turn.report(_("Asking the model"))
        reply = self._client.send(request, turn.exchanges, turn.stop)
        # Calls from a reply that was cut short may lack the last condition, however whole they look.
        if reply.cut_short and (reply.calls or not turn.results):
            raise ModelError(_("The model's reply was cut off at its length limit."))
        if not turn.results:
            turn.answered_by = "model"
        return reply

    def _call(self, call: ToolCall) -> Call:
        if call.arguments is None:
            raise InputError(_("The arguments of {tool} are not a JSON object.", tool=call.name))
        if call.name == prompt.DECLINE:
            reason = str(call.arguments.get("reason"))
            raise Unanswered(declined(reason) if reason in DECLINED else reader.decline(self._fleet))
        return self._restored(Call(call.name, call.arguments))

    def _restored(self, call: Call) -> Call:
        given = {key: value for key, value in call.arguments.items() if key != prompt.READ}
        for handle in HANDLE.findall(compact(given)):
            if self._handles.restore(handle) == handle and not self._handles.is_a_name(handle):
                raise _Objection(f"{handle} stands for nothing. Use only the names that you were given.")
        arguments = {key: self._handles.restore(self._row(value)) for key, value in given.items()}
        tool = find_tool(call.tool)
        return Call(tool.name, tool.validate(arguments).model_dump(mode="json", exclude_unset=True))

    def _row(self, value: Any) -> Any:
        """`row_2` is what the second row of the last result is about."""
        if isinstance(value, list):
            return [self._row(one) for one in value]
        if not (isinstance(value, str) and (found := re.fullmatch(r"row_([1-9]\d{0,5}|last)", value))):
            return value
        rows = self._turn.previous.rows if self._turn.previous else []
        subjects = list(dict.fromkeys(filter(None, (row.get("id") or row.get("group") for row in rows))))
        position = len(subjects) if found[1] == "last" else int(found[1])
        if not 1 <= position <= len(subjects):
            raise Unanswered(_("The last result has no such row."))
        return subjects[position - 1]

    def _run(self, calls: Sequence[Call]) -> list[Result]:
        turn = self._turn
        if len(calls) > MAX_CALLS:
            raise _Objection(f"Make at most {MAX_CALLS} calls at once.")
        history = [*turn.history[-prompt.MAX_TURNS :], *([turn.answer()] if turn.results else [])]
        if objection := guard.objection(calls, turn.question, history, self._fleet, turn.view):
            raise _Objection(objection)
        return turn.run(calls)

    def _correction(self, error: InputError) -> str:
        with using_language(ENGLISH):  # The rest of the model's instructions are in English.
            cause = self._handles.prose(str(error))[:_LONGEST_ERROR]
        return f"Error: {cause} Nothing was run. Send the whole of it again, corrected."

    def _give_up(self, error: InputError | None) -> None:
        """A tool's own reason, such as a time that is too long ago, is passed on to the user."""
        turn = self._turn
        if not turn.results:
            reason = "" if error is None or isinstance(error, _Objection) else str(error)
            apology = _("I could not turn that into a query that I am sure of. Please ask it another way.")
            raise Unanswered(sentences(apology, reason))
        turn.notice = _("The model's next query was not valid. These are the results so far.")

    def _end_with_words(self, reply: ModelReply, repairing: bool) -> None:
        if self._turn.results:
            self._comment(reply)
        elif repairing:
            self._give_up(None)
        else:
            raise NoCall

    def _comment(self, reply: ModelReply) -> None:
        turn = self._turn
        turn.commentary = commentary.checked(reply.text, self._evidence, reply.cut_short)
        if not turn.commentary:
            turn.notice = _("The model wrote no commentary that the results back.")

    def _asking_for_commentary(self, limit: int) -> ChatMessage:
        shown = [self._shown(result, limit) for result in self._turn.results[-MAX_CALLS:]]
        return prompt.asking_for_commentary(self._handles.question, shown)

    def _shown(self, result: Result, limit: int = LIMIT) -> str:
        turn = self._turn
        # The tools may have met addresses, pools and departed instances since the question was asked.
        self._handles.know(turn.fleet)
        if find_tool(result.tool).may_quote_alarms:
            for alarm in run_unless_stopped(lambda: turn.layer.snapshot().alarms(), turn.stop).alarms:
                self._handles.learn(alarm.name)
                self._handles.learn(alarm.query)
        return self._evidence.show(result, limit)


class _Objection(InputError):
    """An objection is worded for the model, not for the user."""


def _wants_to_read(arguments: dict[str, Any]) -> bool:
    return str(arguments.get(prompt.READ)).lower() == "true"
