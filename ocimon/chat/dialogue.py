"""In a Dialogue the model chooses the queries for one question, may read them, and concludes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args

from ocimon.chat import constrained, guard, prompt
from ocimon.chat.answer import Call
from ocimon.chat.assumptions import with_mended_globs
from ocimon.chat.commentary import Part
from ocimon.chat.conclusion import conclude
from ocimon.chat.evidence import LIMIT, Evidence
from ocimon.chat.functions import ANSWER, READ, functions, packed, restored
from ocimon.chat.model.messages import (
    ChatMessage,
    Json,
    ModelError,
    ModelReply,
    ModelRequest,
    Step,
    ToolCall,
    compact,
)
from ocimon.chat.privacy.handles import Handles
from ocimon.chat.reader.reading import Reading
from ocimon.chat.reader.services import with_services
from ocimon.chat.reader.vocabulary import terms
from ocimon.chat.turn import Turn
from ocimon.chat.wording import split_sentences
from ocimon.core.errors import InputError
from ocimon.core.i18n import ENGLISH, _, sentences, using_language
from ocimon.core.text import fold
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName

if TYPE_CHECKING:
    from ocimon.chat.model.client import ModelClient

MAX_STEPS = 6
MAX_CALLS = 8
_SMALL_LIMIT = 1200
_LONGEST_ERROR = 1000
_TOO_SOON = "Call this again, now that you have read the results."


class NoUsableCall(ModelError):
    """The model wrote words where a query was due, or could not mend its call."""


class _Mistake(InputError):
    """The model's call is at fault, and not the question. The message is for the model."""


class _Objection(Exception):
    """The calls are valid, but the built-in reader reads the question another way."""


class Dialogue:
    """All that goes to the model passes through `handles`, and all that comes back is checked."""

    def __init__(self, turn: Turn, reading: Reading, client: "ModelClient", share_names: bool) -> None:
        self._turn = turn
        self._reading = reading
        self._client = client
        found = terms(turn.wording, turn.fleet)
        self._asked = with_services(found, turn.fleet)
        if not share_names and any(term.kind == "unknown" for term in found):
            # The word may name a host, a pool or an alarm, and can be hidden only once that is known.
            turn.wait_for(lambda: turn.layer.snapshot().with_details())
        self._handles = Handles(turn.fleet, turn.question, share_names, [*turn.earlier, *turn.results])
        self._evidence = Evidence(self._handles, turn.view.zone)
        self._transcript: list[ChatMessage | Step] = []
        self._objected: set[str] = set()
        self._error: InputError | None = None
        """The model is being asked to mend the call that raised this."""
        self.has_called = False
        """The model has made a call that could be used."""

    def call_functions(self, explain: bool) -> None:
        """With results already in the turn, this begins by asking what they mean."""
        turn, handles = self._turn, self._handles
        self._transcript = [
            prompt.instructions(turn.view, turn.fleet, turn.layer.clock(), handles),
            *prompt.earlier_turns(turn.history, handles),
            self._asking_to_explain(LIMIT) if turn.results else ChatMessage("user", handles.question),
        ]
        may_query = True
        for step in range(1, MAX_STEPS + 1):
            may_query = may_query and step < MAX_STEPS
            reply = self._ask(may_query)
            if _queries(reply) and not may_query:
                turn.notice = _("The model reached its limit of steps. These are the results so far.")
                return
            known = len(turn.results)
            try:
                results = self._run(reply)
            except _Objection as objection:
                self._reply_to(reply, str(objection))
                continue
            except InputError as error:
                if self._error:
                    self._give_up(error)
                    return
                self._error = error
                self._reply_to(reply, self._correction(error))
                continue
            if not (results and (explain or known or _wants_to_read(reply))):
                self._conclude(reply)
                return
            # A model that only repeats its queries is made to answer.
            may_query = len(turn.results) > known
            shown = map(self._shown, results)
            outputs = [_TOO_SOON if call.name == ANSWER else next(shown) for call in reply.calls]
            self._transcript.append(Step(reply, outputs))

    def choose_reading(self) -> None:
        """In constrained mode the reply is held to a schema, which allows only the reader's readings."""
        turn = self._turn
        if options := self._reading.plausible:
            reply = self._send(constrained.request(options, self._handles))
            if calls := constrained.chosen(reply.text, options, self._handles):
                turn.answered_by = "model"
                turn.method = _("The model chose among the built-in reader's closest readings.")
                turn.choices = [option.choice for option in options if option.calls != calls]
                turn.run_or_decline(calls)

    def comment(self) -> None:
        """A small model gets few facts, and no second try."""
        asking = [prompt.brief_instructions(self._turn.view.language), self._asking_to_explain(_SMALL_LIMIT)]
        self._conclude(self._send(ModelRequest(asking, small=True)), may_rewrite=False)

    def _ask(self, may_query: bool) -> ModelReply:
        offered = functions() if may_query else functions()[-1:]
        return self._send(ModelRequest(self._transcript, offered, must_call=True))

    def _send(self, request: ModelRequest) -> ModelReply:
        turn = self._turn
        turn.report(_("Asking the model"))
        reply = self._client.send(request, turn.exchanges, turn.stop)
        # Calls from a reply that was cut short may lack the last condition, however whole they look.
        if reply.cut_short and (reply.calls or not turn.results):
            raise ModelError(_("The model's reply was cut off at its length limit."))
        return reply

    def _reply_to(self, reply: ModelReply, text: str) -> None:
        if reply.calls:
            self._transcript.append(Step(reply, [text] * len(reply.calls)))
        else:
            self._transcript += [ChatMessage("assistant", reply.text), ChatMessage("user", text)]

    def _run(self, reply: ModelReply) -> list[Result]:
        turn = self._turn
        calls = self._calls(reply)
        if self._error and not (calls or turn.results):
            raise self._error
        results = turn.run(calls) if turn.results else self._run_first(reply, calls)
        error, self._error = self._error, None
        if isinstance(error, UnknownName) and fold(error.text) in fold(turn.question):
            turn.opening = sentences(error.cause, _("The model chose what it may mean."))
        return results

    def _run_first(self, reply: ModelReply, calls: Sequence[Call]) -> list[Result]:
        """The first queries of a turn, or the lack of any, are compared with the reader's."""
        turn, reading = self._turn, self._reading
        if not reply.calls and (reading.calls or "{" in reply.text or not reply.text):
            raise NoUsableCall(_("The model called no function, and its words are not shown."))
        found = turn.wait_for(
            lambda: guard.differences(calls, reading, self._asked, turn.context, _wants_to_read(reply))
        )
        if found and not self._objected:
            self._objected = found
            raise _Objection(self._objection(found))
        if not found <= self._objected:
            raise NoUsableCall(_("The model's query did not fit the question."))
        results = turn.run(calls)
        self.has_called = bool(reply.calls)
        turn.answered_by = "model"
        turn.method = _("The model chose the queries.") if calls else _("The model answered without a query.")
        turn.unseen = guard.surely_unseen(reading, self._asked)
        if found and reading.exact:
            turn.notice = _("This is the model's reading. The built-in reader's differs.")
            turn.offer(reading.calls)
        return results

    def _calls(self, reply: ModelReply) -> list[Call]:
        turn, queries = self._turn, _queries(reply)
        if len(queries) > MAX_CALLS:
            raise _Mistake(f"Make at most {MAX_CALLS} calls at once.")
        try:
            calls = [restored(query, self._handles, turn.previous) for query in queries]
        except InputError as error:
            raise _Mistake(error.cause, error.remedy) from error
        return calls if "*" in turn.question else [with_mended_globs(call, turn.fleet) for call in calls]

    def _objection(self, found: set[str]) -> str:
        calls = (
            f"{c.tool}({compact(packed(self._handles.arguments(c.arguments)))})" for c in self._reading.calls
        )
        other = " and ".join(calls) or f"{ANSWER}({compact({'unseen': self._reading.unseen})})"
        return (
            f"Nothing was run. Word for word, the question reads as {other}. Your reply differs in: "
            f"{', '.join(sorted(found))}. Correct it, or if you are sure, send the same again."
        )

    def _correction(self, error: InputError) -> str:
        self._handles.know(self._turn.fleet)
        with using_language(ENGLISH):  # The rest of the model's instructions are in English.
            cause = self._handles.prose(str(error))[:_LONGEST_ERROR]
        if isinstance(error, UnknownName) and error.suggestions:
            cause += " The first is the closest."
        return f"Error: {cause} Nothing was run. Send the whole of it again, corrected."

    def _give_up(self, error: InputError) -> None:
        """A tool's own reason, such as an unknown name, is passed on, unless the reader can do better."""
        turn = self._turn
        if turn.results:
            turn.notice = _("The model's next query was not valid. These are the results so far.")
        elif isinstance(error, _Mistake):
            raise NoUsableCall(_("The model's query was not valid."))
        elif not self._reading.exact:
            raise turn.declining(error)

    def _conclude(self, reply: ModelReply, may_rewrite: bool = True) -> None:
        turn = self._turn
        if (given := self._last_word(reply)) is None:
            return
        if reply.calls:
            turn.unseen = []  # The model has judged what is missing, and knows better than a word list.
        turn.conclusion = conclude(given, self._evidence, turn.question)
        if turn.conclusion.faults and may_rewrite and (self._evidence.entries or not turn.results):
            faults = " ".join(turn.conclusion.faults)[:_LONGEST_ERROR]
            self._reply_to(reply, f"Not shown yet. {faults} {prompt.REWRITE}")
            rewritten = self._ask(may_query=False)
            # A model may send only its new words, and mean its other choices to stand.
            kept = {key: given[key] for key in given if key not in get_args(Part)}
            given = kept | (self._last_word(rewritten) or given)
            turn.conclusion = conclude(given, self._evidence, turn.question)
        if turn.conclusion.faults:
            turn.notice = _("Some of the model's words were left out, since only code states facts.")

    def _last_word(self, reply: ModelReply) -> Json | None:
        """Plain words are taken as a guess about the results, or without any as general knowledge."""
        if reply.calls:
            return next((call.arguments or {} for call in reply.calls if call.name == ANSWER), None)
        text = "\n".join(split_sentences(reply.text)[:-1]) if reply.cut_short else reply.text
        return {"guess" if self._turn.results else "background": text}

    def _asking_to_explain(self, limit: int) -> ChatMessage:
        shown = [self._shown(result, limit) for result in self._turn.results[-MAX_CALLS:]]
        return prompt.asking_to_explain(self._handles.question, shown)

    def _shown(self, result: Result, limit: int = LIMIT) -> str:
        # The tools may have met addresses, pools and departed instances since the question was asked.
        self._handles.know(self._turn.fleet)
        return self._evidence.show(result, limit)


def _queries(reply: ModelReply) -> list[ToolCall]:
    return [call for call in reply.calls if call.name != ANSWER]


def _wants_to_read(reply: ModelReply) -> bool:
    return any(str((call.arguments or {}).get(READ)).lower() == "true" for call in _queries(reply))
