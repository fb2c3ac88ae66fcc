"""This module draws the chat beside every page."""

import logging
from concurrent.futures import wait
from functools import lru_cache

import streamlit as st

from ocimon.chat.answer import Answer
from ocimon.chat.examples import examples
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences, set_language, translate
from ocimon.storage.records import DamagedAnswer
from ocimon.ui import plain
from ocimon.ui.state.conversation import Conversation, PendingQuestion, ask, open_conversation
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.caveats import draw_caveats, draw_sentence, prominent
from ocimon.ui.widgets.results import draw_evidence, draw_explain, draw_exports, toolbar
from ocimon.ui.widgets.sharing import draw_link, draw_share

log = logging.getLogger(__name__)

_UNFOLDED_ANSWERS = 3
"""Older answers draw their tables and charts on request, so that a long chat does not slow the page."""
_QUICK_ANSWER_SECONDS = 0.3

_examples = lru_cache(maxsize=2)(examples)


def draw_chat(visit: Visit) -> tuple[Conversation, int]:
    """This returns the conversation, and the revision of it that was drawn."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.subheader(_("Ask"), anchor="ask")
        if visit.url["chat"]:
            st.button(_("New chat"), icon=":material/add:", size="small", on_click=go, args=[{"chat": None}])
    messages = st.container(key="messages", height=640, border=False, autoscroll=bool(visit.url["chat"]))
    hint = _("Ask about the fleet, in English or Japanese")
    st.chat_input(hint, key="question", on_submit=lambda: ask(visit, st.session_state["question"] or ""))
    plain.caption(translate(visit.services.assistant.destination))
    with messages:
        try:
            conversation = open_conversation(visit)
        except OcimonError as error:
            failed = _("This conversation could not be opened.")
            plain.alert("error", sentences(failed, str(error), _("A new chat still works.")))
            return Conversation("", []), 0
        if conversation.last and conversation.last is not st.session_state.get("waited"):
            st.session_state["waited"] = conversation.last
            wait([conversation.last], _QUICK_ANSWER_SECONDS)
        revision = conversation.revision
        _draw_messages(visit, conversation)
    return conversation, revision


def _draw_messages(visit: Visit, conversation: Conversation) -> None:
    answers, pending, failure = conversation.answers, list(conversation.pending), conversation.failure
    for number, answer in enumerate(answers):
        folded = number < len(answers) - _UNFOLDED_ANSWERS
        draw_turn(visit, answer, f"{conversation.id}-{number}", folded=folded)
    if failure:
        _draw_question(failure[0])
        plain.alert("error", translate(failure[1]))
    for job in pending:
        _draw_question(job.question)
        with st.chat_message("assistant", avatar=":material/monitoring:"):
            _draw_progress(visit, job)
    if not (answers or pending or failure) and visit.snapshot:
        st.caption(_("Every figure is computed from the data behind the charts. For example:"))
        with st.container(gap="xsmall"):
            for number, question in enumerate(_examples(visit.snapshot.fleet, visit.language)):
                st.button(plain.literal(question), f"example-{number}", on_click=ask, args=[visit, question])


def _draw_question(question: str) -> None:
    st.chat_message("user", avatar=":material/person:").text(question[:2000])


@st.fragment(run_every=1)
def _draw_progress(visit: Visit, job: PendingQuestion) -> None:
    set_language(visit.language)
    progress = _("Stopping") if job.stop.is_set() else job.progress
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f":shimmer[{plain.literal(progress)}…]")
        st.button(
            _("Stop"), f"stop-{job.number}", icon=":material/stop:", size="small", on_click=job.stop.set
        )


def draw_turn(visit: Visit, answer: Answer, key: str, *, folded: bool = False, own: bool = True) -> None:
    _draw_question(answer.question)
    with st.chat_message("assistant", avatar=":material/monitoring:"), st.container(gap="xsmall"):
        try:
            _draw_answer(visit, answer, key, folded=folded, own=own)
        except Exception:
            # A stored table's cells have no declared type, so damage to one shows only here.
            log.exception("An answer could not be drawn")
            damaged = _("The rest of this answer cannot be shown. It may be damaged in the database.")
            plain.alert("warning", damaged)


def _draw_answer(visit: Visit, answer: Answer, key: str, *, folded: bool, own: bool) -> None:
    if answer.notice:
        plain.alert("warning", answer.notice)
    if isinstance(answer, DamagedAnswer):
        return
    draw_sentence(answer.answer, answer.results)
    draw_caveats(prominent(answer.results))
    if answer.commentary:
        with st.container(border=True, gap="xxsmall"):
            st.caption(":material/auto_awesome: " + _("The model's commentary"))
            st.text(answer.commentary)
    with st.container(horizontal=True, gap="xxsmall"):
        for number, choice in enumerate(answer.choices):
            label, asking = plain.literal(choice.label), [visit, choice.question]
            st.button(label, f"{key}-choice-{number}", on_click=ask, args=asking, size="small")
    if folded and not (answer.results and st.toggle(_("Table and chart"), key=f"{key}-unfold")):
        return
    for number, result in enumerate(answer.results):
        draw_evidence(visit, result, f"{key}-{number}", visible_rows=5, chart_height=140)
        with toolbar():
            draw_exports(visit, result, f"{key}-{number}")
            if number == len(answer.results) - 1:
                draw_explain(visit, answer, key)
                if own:
                    draw_share(visit, key, lambda: answer)
    draw_link(key)
    _draw_origin(answer, key)


def _draw_origin(answer: Answer, key: str) -> None:
    if answer.answered_by == "built-in":
        st.caption(_("Answered by the built-in reader, without a model."))
    if not answer.exchanges:
        return
    seconds = sum(exchange.seconds for exchange in answer.exchanges)
    label = _("What was sent: {tokens:,} tokens, {seconds:.1f} s", tokens=answer.tokens, seconds=seconds)
    sent = st.expander(label, type="compact", key=f"{key}-sent", on_change="rerun")
    for number, exchange in enumerate(answer.exchanges if sent.open else [], 1):
        sent.caption(_("Request {number}: {tokens:,} tokens", number=number, tokens=exchange.input_tokens))
        sent.code(exchange.sent, None, wrap_lines=True, height=200)
        tokens, seconds = exchange.output_tokens, exchange.seconds
        sent.caption(_("Reply: {tokens:,} tokens, after {seconds:.1f} s", tokens=tokens, seconds=seconds))
        sent.code(exchange.received, None, wrap_lines=True, height=100)
