"""The exchange with the model over one question: it chooses queries, and may read them and comment."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ocimon.chat import commentary, constrained, guard, prompt, wording
from ocimon.chat.call import Call
from ocimon.chat.clarify import Unanswered
from ocimon.chat.evidence import LIMIT, Evidence
from ocimon.chat.handles import HANDLE, Handles
from ocimon.chat.model.messages import Message, ModelError, ModelReply, ModelRequest, Step, ToolCall, compact
from ocimon.chat.reader import read as reader
from ocimon.chat.reader.vocabulary import terms
from ocimon.chat.turn import Turn
from ocimon.chat.waiting import finish
from ocimon.core.errors import InputError
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import find_tool

if TYPE_CHECKING:
    from ocimon.chat.model.client import ModelClient

MOST_STEPS = 6
MOST_CALLS = 8
_SMALL_LIMIT = 1200
_WITHOUT_ALARMS = ("get_metrics", "get_history", "list_instances", "rightsize", "forecast_memory")


class NoCall(ModelError):
    """The model wrote words where a query was due. Nothing backs them, so they are never shown."""


class Dialogue:
    """All that goes to the model passes through `handles`, and all that comes back is checked."""

    def __init__(self, turn: Turn, connection: "ModelClient", share_names: bool) -> None:
        self._turn = turn
        self._connection = connection
        if not share_names and any(term.kind == "unknown" for term in terms(turn.question, turn.fleet)):
            # The word may be a host name or a pool's, which can be hidden only once it is known.
            finish(lambda: turn.layer.snapshot().with_details(), turn.stop)
        self._fleet = turn.fleet
        earlier = [result for answer in turn.history[-prompt.MOST_TURNS :] for result in answer.results]
        self._handles = Handles(self._fleet, turn.question, share_names, [*earlier, *turn.results])
        self._question = self._handles.question_or_value(turn.question)
        self._evidence = Evidence(self._handles, turn.view.zone)

    def call_functions(self, explain: bool) -> None:
        """With results already in the turn, this begins by asking for commentary on them."""
        turn = self._turn
        transcript: list[Message | Step] = [
            prompt.instructions(turn.view, self._fleet, turn.layer.clock(), self._handles),
            *prompt.earlier_turns(turn.history, self._handles),
            self._asking_for_commentary(LIMIT) if turn.results else Message("user", self._question),
        ]
        repairing = in_circles = False
        for step in range(1, MOST_STEPS + 1):
            is_last = in_circles or step == MOST_STEPS
            tools = () if is_last else prompt.functions()
            reply = self._send(ModelRequest(transcript, tools, must_call=bool(tools) and not turn.results))
            if not reply.calls:
                self._end_with_words(reply, repairing)
                return
            if is_last:
                turn.notice = turn.say(wording.STEP_LIMIT)
                return
            known = len(turn.results)
            try:
                results = self._run([self._call(call) for call in reply.calls])
            except InputError as error:
                if repairing:
                    self._give_up(error)
                    return
                repairing = True
                transcript.append(Step(reply, [self._complaint(error)] * len(reply.calls)))
                continue
            wanted = [explain or _wants_to_read(call.arguments or {}) for call in reply.calls]
            if not any(wanted):
                return
            repairing, in_circles = False, len(turn.results) == known
            outputs = [self._shown(r) if w else prompt.NOT_READ for r, w in zip(results, wanted, strict=True)]
            transcript.append(Step(reply, outputs))

    def write_json(self, explain: bool) -> None:
        """Constrained mode: the reply is held to a schema, and code makes calls of it."""
        turn = self._turn
        if turn.results or self._choose_by_schema() or explain:
            brief = prompt.brief_instructions(turn.view.language)
            self._comment(
                self._send(ModelRequest([brief, self._asking_for_commentary(_SMALL_LIMIT)], small=True))
            )

    def _choose_by_schema(self) -> bool:
        """Whether the model asked to read the results."""
        turn, hide = self._turn, self._handles.question_or_value
        prepared = constrained.request(turn.question, self._fleet, turn.view, turn.previous, hide)
        if isinstance(prepared, str):
            raise Unanswered(prepared)
        transcript = [Message(message["role"], message["content"]) for message in prepared[0]]
        for is_repair in (False, True):
            reply = self._send(ModelRequest(transcript, schema=prepared[1], small=True))
            if not reply.text.lstrip().startswith("{") or reply.cut_short:
                raise NoCall(turn.say(wording.NO_QUERY))
            if not (calls := constrained.calls(reply.text)):
                raise Unanswered(reader.decline(self._fleet, turn.view.language))
            try:
                self._run([self._restored(call) for call in calls])
            except InputError as error:
                if is_repair or not isinstance(error, _Objection):
                    self._give_up(error)
                transcript += [Message("assistant", reply.text), Message("user", self._complaint(error))]
            else:
                break
        return any(_wants_to_read(call.arguments) for call in calls)

    def _send(self, request: ModelRequest) -> ModelReply:
        turn = self._turn
        turn.report(wording.ASKING)
        reply = self._connection.send(request, turn.exchanges, turn.stop)
        # Calls from a reply that was cut short may lack the last condition, however whole they look.
        if reply.cut_short and (reply.calls or not turn.results):
            raise ModelError("The model's reply was cut off at its length limit.")
        if not turn.results:
            turn.answered_by = "model"
        return reply

    def _call(self, call: ToolCall) -> Call:
        if call.arguments is None:
            raise InputError(f"The arguments of {call.name} are not a JSON object.")
        if call.name == prompt.DECLINE:
            phrase = wording.DECLINED.get(str(call.arguments.get("reason")))
            language = self._turn.view.language
            raise Unanswered(phrase(language) if phrase else reader.decline(self._fleet, language))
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
            raise Unanswered(self._turn.say(wording.NO_SUCH_ROW))
        return subjects[position - 1]

    def _run(self, calls: Sequence[Call]) -> list[Result]:
        turn = self._turn
        if len(calls) > MOST_CALLS:
            raise _Objection(f"Make at most {MOST_CALLS} calls at once.")
        history = [*turn.history[-prompt.MOST_TURNS :], *([turn.answer()] if turn.results else [])]
        if objection := guard.objection(calls, turn.question, history, self._fleet, turn.view):
            raise _Objection(objection)
        return turn.run(calls)

    def _complaint(self, error: InputError) -> str:
        cause = self._handles.prose(str(error))[:1000]
        return f"Error: {cause} Nothing was run. Send the whole of it again, corrected."

    def _give_up(self, error: InputError | None) -> None:
        """A tool's own reason, such as a time that is too long ago, is worth the asker's while."""
        turn = self._turn
        if not turn.results:
            reason = "" if error is None or isinstance(error, _Objection) else str(error)
            raise Unanswered(wording.joined([turn.say(wording.NOT_UNDERSTOOD), reason], turn.view.language))
        turn.notice = turn.say(wording.LEFT_UNFINISHED)

    def _end_with_words(self, reply: ModelReply, repairing: bool) -> None:
        if self._turn.results:
            self._comment(reply)
        elif repairing:
            self._give_up(None)
        else:
            raise NoCall(self._turn.say(wording.NO_QUERY))

    def _comment(self, reply: ModelReply) -> None:
        turn = self._turn
        turn.commentary = commentary.checked(reply.text, self._evidence, turn.view.language, reply.cut_short)
        if not turn.commentary:
            turn.notice = turn.say(wording.NOTHING_BACKED)

    def _asking_for_commentary(self, limit: int) -> Message:
        shown = [self._shown(result, limit) for result in self._turn.results[-MOST_CALLS:]]
        return prompt.asking_for_commentary(self._question, shown)

    def _shown(self, result: Result, limit: int = LIMIT) -> str:
        turn = self._turn
        # The tools may have met addresses, pools and departed instances since the question was asked.
        self._handles.know(turn.fleet)
        if result.tool not in _WITHOUT_ALARMS:
            for alarm in finish(lambda: turn.layer.snapshot().alarms(), turn.stop).alarms:
                self._handles.learn(alarm.name)
                self._handles.learn(alarm.query)
        return self._evidence.show(result, limit)


class _Objection(InputError):
    """Worded for the model, not for the asker."""


def _wants_to_read(arguments: dict[str, Any]) -> bool:
    return str(arguments.get(prompt.READ)).lower() == "true"
