"""This module holds open conversations in the process, so that an answer outlasts a rerun and a reload."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from itertools import count
from weakref import WeakValueDictionary

import streamlit as st

from ocimon.chat.answer import Answer
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.threads import in_thread
from ocimon.storage.store import new_id
from ocimon.ui.state.visit import Visit, go, in_callback, reporting_bugs

_MOST_WAITING = 3


@dataclass(eq=False)
class PendingQuestion:
    question: str
    progress: str = field(default_factory=lambda: _("Reading the question"))
    number: int = field(default_factory=count().__next__)
    stop: threading.Event = field(default_factory=threading.Event)

    def report(self, progress: str) -> None:
        self.progress = progress


@dataclass(eq=False)
class Conversation:
    id: str
    answers: list[Answer]
    pending: list[PendingQuestion] = field(default_factory=list)
    """These are the questions not yet answered, in the order asked."""
    failure: tuple[str, str] | None = None
    """This is the last question, if it was refused or failed, and why."""
    revision: int = 0
    last: Future[None] | None = None

    def begin(self, question: str, work: Callable[[PendingQuestion], list[Answer]]) -> None:
        """This queues a question behind the others. `work` returns the whole new history, and never draws."""
        if len(self.pending) >= _MOST_WAITING:
            cause = _("{count} questions are waiting.", count=_MOST_WAITING)
            raise OcimonError(cause, _("Stop one, or wait for its answer."))
        job, before = PendingQuestion(question), self.last

        def answer() -> None:
            wait([before] if before else [])
            try:
                with reporting_bugs():
                    self.answers, self.failure = work(job), None
            except OcimonError as error:
                self.failure = (question, str(error))
            self.pending.remove(job)
            self.revision += 1

        self.pending.append(job)
        self.failure = None
        self.last = in_thread(answer, "chat")


_open: WeakValueDictionary[tuple[str, str], Conversation] = WeakValueDictionary()


def open_conversation(visit: Visit) -> Conversation:
    """This returns the URL's conversation, or an empty one. It raises OcimonError without the database."""
    key = (visit.user, st.query_params.get("chat", "")[:64])
    if not key[1]:
        return Conversation("", [])
    held = _open.get(key) or _open.setdefault(key, Conversation(key[1], visit.services.store.open(*key)))
    # The session and the pending questions are what keep it in memory.
    st.session_state["conversation"] = held
    return held


def _open_or_start(visit: Visit) -> Conversation:
    if st.query_params.get("chat"):
        return open_conversation(visit)
    started = st.session_state["conversation"] = Conversation(new_id(), [])
    _open[visit.user, started.id] = started
    go({"chat": started.id})
    return started


def ask(visit: Visit, question: str) -> None:
    if not question.strip():
        return
    with in_callback():
        view, conversation = visit.view, _open_or_start(visit)

        def work(job: PendingQuestion) -> list[Answer]:
            history = conversation.answers
            answer = visit.services.ask(
                visit.user, conversation.id, question, history, view, progress=job.report, stop=job.stop
            )
            return [*history, answer]

        conversation.begin(question, work)


def explain(visit: Visit, answer: Answer) -> None:
    """An answer from a page, or from a shared link, first joins the conversation."""
    with in_callback():
        view, conversation = visit.view, _open_or_start(visit)

        def work(job: PendingQuestion) -> list[Answer]:
            if answer not in conversation.answers:
                visit.services.store.append(visit.user, conversation.id, answer)
                conversation.answers = [*conversation.answers, answer]
            answers = conversation.answers
            at = answers.index(answer)
            explained = visit.services.explain(
                visit.user, conversation.id, answer, answers[:at], view, progress=job.report, stop=job.stop
            )
            return [*answers[:at], explained, *answers[at + 1 :]]

        conversation.begin(_("Explain: {question}", question=answer.question), work)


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
