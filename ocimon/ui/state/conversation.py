"""This module holds open conversations in the process, so that an answer outlasts a rerun and a reload."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, takewhile
from weakref import WeakValueDictionary

import streamlit as st

from ocimon.chat.answer import Answer
from ocimon.chat.outline import model_texts
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.threads import in_thread
from ocimon.storage.records import AwaitedAnswer, MissingAnswer
from ocimon.storage.store import new_id
from ocimon.tools.view import View
from ocimon.ui.state.visit import Visit, go, in_callback, reporting_bugs, toast

_MOST_WAITING = 3
_DOUBLE_CLICK_SECONDS = 1.5
_STARTED = "conversation-started"
"""This is set when a conversation starts, until the page is next drawn without one."""
_FOLLOW_SECONDS = 1


@dataclass(eq=False)
class PendingQuestion:
    question: str
    turn: Answer | None = None
    """This is the answer that is awaited, or that is being explained."""
    progress: str = field(default_factory=lambda: _("Reading the question"))
    number: int = field(default_factory=count().__next__)
    stop: threading.Event = field(default_factory=threading.Event)

    def report(self, progress: str) -> None:
        self.progress = progress


@dataclass(eq=False)
class Conversation:
    id: str
    answers: list[Answer]
    """As in the store, a question has its place here from the moment it is asked."""
    pending: list[PendingQuestion] = field(default_factory=list)
    """This server is working on these, in the order asked."""
    failure: tuple[str, str] | None = None
    """This is the last question, if it was refused or failed, and why."""
    newest: Answer | None = None
    """This answer was the last to arrive or to be explained."""
    revision: int = 0
    last: Future[None] | None = None
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Several tabs may hold one conversation."""

    def check_room(self) -> None:
        if len(self.pending) >= _MOST_WAITING:
            cause = _("{count} questions are waiting.", count=_MOST_WAITING)
            raise OcimonError(cause, _("Stop one, or wait for its answer."))

    def begin(
        self, question: str, work: Callable[[PendingQuestion], None], turn: Answer | None = None
    ) -> None:
        """This queues a question behind the others. `work` never draws."""
        job, before = PendingQuestion(question, turn), self.last

        def answer() -> None:
            wait([before] if before else [])
            try:
                with reporting_bugs():
                    work(job)
                self.failure = None
            except OcimonError as error:
                self.failure = (question, str(error))
            with self.lock:
                self.pending.remove(job)
                self.revision += 1

        self.pending.append(job)
        self.failure = None
        self.revision += 1
        self.last = in_thread(answer, "chat")

    def replace(self, old: Answer, new: Answer | None) -> None:
        """None removes the old answer."""
        with self.lock:
            self.answers = [kept for answer in self.answers if (kept := new if answer is old else answer)]
            self.newest = new
            self.revision += 1

    def before(self, turn: Answer) -> list[Answer]:
        """This is the history in which that turn is understood."""
        earlier = takewhile(lambda answer: answer is not turn, self.answers)
        return [answer for answer in earlier if not isinstance(answer, MissingAnswer)]

    def find(self, answer: Answer) -> Answer | None:
        """A button may hold a copy of an answer, or the answer as it was before it was explained."""
        if any(held is answer for held in self.answers):
            return answer
        same = (held for held in reversed(self.answers) if held.question == answer.question)
        return next((held for held in same if _queries(answer) <= _queries(held)), None)


def _queries(answer: Answer) -> set[Hashable]:
    return {(result.tool, result.read_as, result.as_of, result.summary) for result in answer.results}


_open: WeakValueDictionary[tuple[str, str], Conversation] = WeakValueDictionary()


def open_conversation(visit: Visit) -> Conversation:
    """This returns the URL's conversation, or an empty one. It raises OcimonError without the database."""
    key = (visit.user, st.query_params.get("chat", "")[:64])
    if not key[1]:
        st.session_state.pop(_STARTED, None)
        return Conversation("", [])
    if (held := _open.get(key)) is None:
        stored = visit.services.store.open(*key)
        held = _open.setdefault(key, Conversation(key[1], stored))
        for answer in stored:
            if isinstance(answer, AwaitedAnswer):
                in_thread(partial(_follow, visit, held, answer), "chat")
    # The session and the pending questions are what keep it in memory.
    st.session_state["conversation"] = held
    return held


def _follow(visit: Visit, conversation: Conversation, awaited: AwaitedAnswer) -> None:
    """This waits until the server that took a question has answered it, or is found to be gone."""
    outcome: Answer | None = awaited
    while isinstance(outcome, AwaitedAnswer):
        time.sleep(_FOLLOW_SECONDS)
        with suppress(OcimonError):
            outcome = visit.services.store.outcome(visit.user, awaited)
    conversation.replace(awaited, outcome)


def _open_or_start(visit: Visit) -> Conversation:
    if st.query_params.get("chat"):
        return open_conversation(visit)
    started = st.session_state["conversation"] = Conversation(new_id(), [])
    _open[visit.user, started.id] = started
    st.session_state[_STARTED] = True
    go({"chat": started.id})
    return started


def _pressed(visit: Visit, button: Hashable) -> Conversation | None:
    """This returns the conversation that a button acts on, or None for the second half of a double click."""
    last_button, when, conversation_id = st.session_state.get("pressed", (None, 0, ""))
    # A click that left the browser before the URL named the new conversation can reach a busy server late.
    is_late = _STARTED in st.session_state and not st.query_params.get("chat")
    if button == last_button and (is_late or time.monotonic() - when < _DOUBLE_CLICK_SECONDS):
        go({"chat": conversation_id})
        return None
    conversation = _open_or_start(visit)
    st.session_state["pressed"] = (button, time.monotonic(), conversation.id)
    return conversation


def _joined(visit: Visit, conversation: Conversation, answer: Answer) -> Answer:
    """An answer from a page, or from a shared link, joins the conversation unless it has already."""
    if held := conversation.find(answer):
        return held
    visit.services.store.append(visit.user, conversation.id, answer)
    conversation.answers = [*conversation.answers, answer]
    return answer


def ask(visit: Visit, question: str) -> None:
    if not question.strip():
        return
    with in_callback():
        view, conversation = visit.view, _open_or_start(visit)
        with conversation.lock:
            _ask(visit, view, conversation, question)


def choose(visit: Visit, question: str, offered_by: Answer | None = None) -> None:
    """A button's question follows on from the answer that offered it, or replaces a lost one."""
    with in_callback():
        view = visit.view
        if not (conversation := _pressed(visit, ("choose", question, offered_by and offered_by.question))):
            return
        with conversation.lock:
            if any(job.question == question for job in conversation.pending):
                return
            conversation.check_room()
            history = None
            if isinstance(offered_by, MissingAnswer):
                if offered_by not in conversation.answers:
                    return
                history = conversation.before(offered_by)
                visit.services.store.withdraw(visit.user, offered_by)
                conversation.replace(offered_by, None)
            elif offered_by:
                held = _joined(visit, conversation, offered_by)
                history = [*conversation.before(held), held]
            _ask(visit, view, conversation, question, history)


def _ask(
    visit: Visit, view: View, conversation: Conversation, question: str, history: list[Answer] | None = None
) -> None:
    """The history is by default all that has been answered when this question's turn comes."""
    conversation.check_room()
    services, user = visit.services, visit.user
    awaited = services.store.expect(user, conversation.id, question)

    def work(job: PendingQuestion) -> None:
        earlier = conversation.before(awaited) if history is None else history
        answer = None
        try:
            answer = services.ask(
                user,
                conversation.id,
                question,
                earlier,
                view,
                awaited=awaited,
                progress=job.report,
                stop=job.stop,
            )
        finally:
            if answer is None:
                services.store.withdraw(user, awaited)
            conversation.replace(awaited, answer)

    conversation.answers = [*conversation.answers, awaited]
    conversation.begin(question, work, awaited)


def explain(visit: Visit, answer: Answer) -> None:
    """An answer is explained once, however often and in however many tabs the button is pressed."""
    with in_callback():
        view = visit.view
        if not (conversation := _pressed(visit, ("explain", answer.question, frozenset(_queries(answer))))):
            return

        def work(job: PendingQuestion) -> None:
            history = conversation.before(held)
            explained = visit.services.explain(
                visit.user, conversation.id, held, history, view, progress=job.report, stop=job.stop
            )
            conversation.replace(held, explained)

        with conversation.lock:
            conversation.check_room()
            held = _joined(visit, conversation, answer)
            if model_texts(held):
                toast(_("The chat already has the model's commentary on this."))
            elif not any(job.turn is held for job in conversation.pending):
                conversation.begin(_("Explain: {question}", question=held.question), work, held)


def delete(visit: Visit, conversation_id: str) -> None:
    with in_callback():
        held = _open.get((visit.user, conversation_id))
        if held and held.pending:
            raise OcimonError(_("That conversation is still being answered."), _("Stop it first."))
        visit.services.store.delete(visit.user, conversation_id)
        if held:
            held.answers, held.revision = [], held.revision + 1
        if visit.url["chat"] == conversation_id:
            go({"chat": None})
