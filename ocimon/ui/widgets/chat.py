"""This module draws the chat beside every page."""

from collections.abc import Hashable
from concurrent.futures import wait
from importlib.resources import files

import streamlit as st

from ocimon.chat.answer import Answer
from ocimon.chat.examples import examples
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences, set_language, translate
from ocimon.core.input_limits import MAX_QUESTION
from ocimon.storage.records import AwaitedAnswer
from ocimon.ui import plain
from ocimon.ui.state.conversation import Conversation, PendingQuestion, ask, choose, open_conversation
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.answer import draw_answer
from ocimon.ui.widgets.chat_panel import draw_size_buttons, draw_this

_SCROLL = files("ocimon.ui").joinpath("scroll.js").read_text("utf-8")
_SHOWN_TURNS = 4
_EARLIER_TURNS = 20
"""A chat shows its last turns, and this many more at each request."""
_UNFOLDED_ANSWERS = 2
"""Older answers draw their tables and charts on request, so that a long chat does not slow the page."""
_QUICK_ANSWER_SECONDS = 0.3


def draw_chat(visit: Visit) -> tuple[Conversation | None, int]:
    """This returns the conversation, unless it could not be opened, and the revision of it that was drawn."""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        st.subheader(_("Ask"), anchor="ask")
        if visit.url["chat"]:
            st.button(_("New chat"), icon=":material/add:", size="small", on_click=go, args=[{"chat": None}])
        draw_size_buttons()
    messages = st.container(key="messages", height=640, border=False)
    # The container stays when "this" goes, so that the input below it keeps its text.
    with st.container():
        draw_this(visit)
    hint = _("Ask about the fleet, in English or Japanese")
    st.chat_input(hint, key="question", on_submit=lambda: ask(visit, st.session_state["question"] or ""))
    plain.caption(translate(visit.services.assistant.destination))
    if limitation := visit.services.assistant.limitation:
        st.caption(":orange[:material/warning:] " + plain.literal(translate(limitation)))
    with messages:
        try:
            conversation = open_conversation(visit)
        except OcimonError as error:
            failed = _("This conversation could not be opened.")
            plain.alert("error", sentences(failed, str(error), _("A new chat still works.")))
            return None, 0
        if conversation.last and conversation.last is not st.session_state.get("waited"):
            st.session_state["waited"] = conversation.last
            wait([conversation.last], _QUICK_ANSWER_SECONDS)
        revision = conversation.revision
        _draw_messages(visit, conversation)
    return conversation, revision


def _draw_messages(visit: Visit, conversation: Conversation) -> None:
    with conversation.lock:
        answers, pending, failure = conversation.answers, list(conversation.pending), conversation.failure
        newest, revision = conversation.newest, (conversation.id, conversation.revision)
    current = pending[-1].turn if pending else newest
    place = next((number for number, answer in enumerate(answers) if answer is current), len(answers) - 1)
    # An earlier answer that is being explained stays in sight, with its Stop button.
    working = (number for job in pending for number, answer in enumerate(answers) if answer is job.turn)
    first = _draw_earlier(conversation, max(0, min(len(answers) - _SHOWN_TURNS, place, *working)))
    turns = st.container()
    for number, answer in enumerate(answers[first:], first):
        job = next((job for job in pending if job.turn is answer), None)
        with turns.container(key=f"turn-{number}", gap="xsmall"):
            later = len(answers) - 1 - number
            # A question that is still waiting has no chart yet, so it folds no answer.
            key, folded = f"{conversation.id}-{number}", later - len(pending) >= _UNFOLDED_ANSWERS
            draw_turn(visit, answer, key, job, folded=folded, latest=not later)
    if failure:
        with turns.container(key=f"turn-{len(answers)}", gap="xsmall"):
            _draw_question(failure[0])
            plain.alert("error", translate(failure[1]))
    if answers or failure:
        _scroll_to(len(answers) if failure else place, revision)
    elif visit.snapshot:
        st.caption(_("Every figure is computed from the data behind the charts. For example:"))
        with st.container(gap="xsmall"):
            for number, question in enumerate(examples(visit.snapshot.fleet, visit.language)):
                st.button(
                    plain.literal(question), f"example-{number}", on_click=choose, args=[visit, question]
                )


def _draw_earlier(conversation: Conversation, first: int) -> int:
    """This offers the turns before `first`, and returns the first to draw, given those asked for so far."""
    key = f"first-turn-{conversation.id}"
    first = min(first, st.session_state.get(key, first))
    # The container stays when the button goes, so that the turns below it are not drawn anew.
    with st.container():
        if first:
            label, more = _("Show earlier questions ({count:,})", count=first), max(0, first - _EARLIER_TURNS)
            st.button(label, "earlier", size="small", on_click=st.session_state.update, args=[{key: more}])
    return first


def _scroll_to(turn: int, occasion: Hashable) -> None:
    """An answer opens with what matters, so its start is brought into view, once for each occasion."""
    # The browser runs a script again only when its text changes.
    script = f"<script>({_SCROLL})({turn}) // {hash(occasion)}</script>"
    st.container(key="scroll").html(script, unsafe_allow_javascript=True)


def draw_turn(
    visit: Visit,
    answer: Answer,
    key: str,
    job: PendingQuestion | None = None,
    *,
    folded: bool = False,
    latest: bool = True,
    own: bool = True,
) -> None:
    """The job is what this server is doing to answer the question, or to explain its answer."""
    _draw_question(answer.question)
    with st.chat_message("assistant", avatar=":material/monitoring:"), st.container(gap="xsmall"):
        if not isinstance(answer, AwaitedAnswer):
            with st.container(gap="xsmall"):
                draw_answer(visit, answer, key, folded=folded, latest=latest, own=own)
        elif not job:
            waiting = _("Waiting for the server that took this question")
            st.caption(f":shimmer[{waiting}…]")
        if job:
            _draw_progress(visit, job)


def _draw_question(question: str) -> None:
    st.chat_message("user", avatar=":material/person:").text(question[:MAX_QUESTION])


@st.fragment(run_every=1)
def _draw_progress(visit: Visit, job: PendingQuestion) -> None:
    set_language(visit.language)
    progress = _("Stopping") if job.stop.is_set() else job.progress
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f":shimmer[{plain.literal(progress)}…]")
        st.button(
            _("Stop"), f"stop-{job.number}", icon=":material/stop:", size="small", on_click=job.stop.set
        )
