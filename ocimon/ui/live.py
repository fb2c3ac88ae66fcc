"""This module keeps the screen live. The page's content and the chat are redrawn alone where they can be.

Whatever concerns more than one of them, as the URL does, reruns the whole page.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import streamlit as st
from pyrate_limiter import Limiter, Rate

from ocimon.chat.examples import examples
from ocimon.core.i18n import set_language
from ocimon.core.times import MINUTE, floor
from ocimon.server.internals import handle_uncaught_app_exception, on_each_tick, rerun_fragments
from ocimon.server.services import Services
from ocimon.ui.ago import BEHIND
from ocimon.ui.sidebar import filter_options
from ocimon.ui.state.conversation import Conversation
from ocimon.ui.state.visit import Visit, draw_toasts
from ocimon.ui.widgets.chat import draw_chat
from ocimon.ui.widgets.results import AGES
from ocimon.ui.widgets.sharing import shown_link

_CONTENT, _CHAT = "content", "chat"
_TICK_SECONDS = 4
_BUSY_TICK_SECONDS = 0.5
_LONGEST_REDRAW_WAIT_SECONDS = 30
_refreshes = Limiter(Rate(5, _TICK_SECONDS * 1000))


@dataclass
class Screen:
    """A Screen remembers what each part of one Visit was drawn from, and redraws those that are outdated."""

    visit: Visit
    _link: str = field(default_factory=shown_link)
    _data: Hashable = None
    _outdated_at: float | None = None
    _conversation: Conversation | None = None
    _revision: int = 0
    _chat_state: Hashable = None

    def __post_init__(self) -> None:
        self._frame = self._frame_state()
        self._minute = self._this_minute()

    def draw_content(self, draw: Callable[[], None]) -> None:
        @st.fragment(key=_CONTENT)
        def content() -> None:
            # A button on the page can ask a question.
            if self._conversation_changed():
                st.rerun()
            self._draw_part(partial(self._draw_content, draw))

        content()

    def draw_chat(self) -> None:
        @st.fragment(key=_CHAT)
        def chat() -> None:
            self._draw_part(self._draw_chat)

        chat()

    def keep_live(self) -> None:
        on_each_tick(self._poll, _TICK_SECONDS)

    def _draw_part(self, draw: Callable[[], bool]) -> None:
        """A click in a part reruns only that part. `draw` returns whether the part awaits something."""
        set_language(self.visit.language)
        if self._all_outdated():
            st.rerun()
        draw_toasts()
        try:
            if draw():
                on_each_tick(self._poll, _BUSY_TICK_SECONDS)
        except Exception as error:  # noqa: BLE001
            handle_uncaught_app_exception(error)

    def _draw_content(self, draw: Callable[[], None]) -> bool:
        self._data, self._outdated_at = _data_state(self.visit.services), None
        self.visit.renew()
        if self._frame_state() != self._frame:
            st.rerun()
        draw()
        return bool(self.visit.pending) or not self.visit.snapshot

    def _draw_chat(self) -> bool:
        self._chat_state, self._conversation = self._around_chat(), None
        with st.container(key="chat", gap="xsmall"):
            self._conversation, self._revision = draw_chat(self.visit)
        return bool(self._conversation and self._conversation.pending) or self._conversation_changed()

    def _poll(self) -> None:
        """This draws nothing, so it disturbs nothing."""
        visit = self.visit
        set_language(visit.language)
        new_data = _data_state(visit.services) != self._data and self._may_refresh()
        content = new_data or any(future.done() for future in visit.pending)
        chat = self._conversation_changed() or self._around_chat() != self._chat_state
        unopened = new_data and self._conversation is None
        if self._all_outdated() or (content and chat) or unopened:
            st.rerun()
        minute_before, self._minute = self._minute, self._this_minute()
        outdated = {_CONTENT: content, _CHAT: chat, AGES: self._minute != minute_before}
        rerun_fragments([key for key, is_outdated in outdated.items() if is_outdated])

    def _all_outdated(self) -> bool:
        return (
            # Also, a click that was sent just before the URL changed has the page drawn for the old one.
            st.query_params.to_dict() != self.visit.url.params
            # One link is on show at a time, in either part.
            or shown_link() != self._link
            or (self.visit.page == "conversations" and self._conversation_changed())
        )

    def _around_chat(self) -> Hashable:
        """The chat also shows faults, and the resource that "this" means."""
        return _faults(self.visit.services), self.visit.subject_id

    def _conversation_changed(self) -> bool:
        return self._conversation is not None and self._conversation.revision != self._revision

    def _frame_state(self) -> object:
        """The sidebar, and an empty chat, show this much of the data."""
        has_failed = self.visit.services.has_failed_check
        if (snapshot := self.visit.snapshot) is None:
            return has_failed
        fleet, zone_name = snapshot.fleet, snapshot.as_of.astimezone(self.visit.zone).tzname()
        return filter_options(fleet), zone_name, examples(fleet, self.visit.language), has_failed

    def _this_minute(self) -> datetime:
        return floor(self.visit.services.layer.clock(), MINUTE)

    def _may_refresh(self) -> bool:
        """Viewers take turns. Were all to redraw at each new minute, an answer would queue behind them."""
        self._outdated_at = self._outdated_at or time.monotonic()
        overdue = time.monotonic() - self._outdated_at > _LONGEST_REDRAW_WAIT_SECONDS
        return (
            overdue or self.visit.snapshot is None or bool(_refreshes.try_acquire("refresh", blocking=False))
        )


def _faults(shared: Services) -> Hashable:
    return shared.store.problem, bool(shared.assistant.limitation)


def _data_state(shared: Services) -> Hashable:
    """The content is redrawn when this value changes. Peeking also keeps the layer's refresh awake."""
    layer, snapshot = shared.layer, shared.layer.peek()
    behind = snapshot and layer.clock() - snapshot.as_of > BEHIND
    faults = str(layer.status().error), _faults(shared), shared.has_failed_check
    return (
        snapshot and snapshot.version,
        behind,
        faults,
        shared.store.decisions.revision,
        *shared.store.mutes(),
    )
