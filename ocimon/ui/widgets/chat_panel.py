"""This module draws the chat's own controls. `frame.js` works those that fold and widen it."""

from contextlib import suppress
from html import escape

import streamlit as st

from ocimon.core.errors import InputError
from ocimon.core.i18n import _, listed
from ocimon.core.times import clock_time
from ocimon.ui.state.visit import Visit, go


def _button(size: str, icon: str, hint: str, text: str = "") -> str:
    label = f'title="{escape(hint)}" aria-label="{escape(text or hint)}"'
    return f'<button data-chat-to="{size}" {label}><i data-icon="{icon}"></i>{escape(text)}</button>'


def draw_size_buttons() -> None:
    buttons = (
        _button("wide", "open_in_full", _("Widen the chat")),
        _button("narrow", "close_fullscreen", _("Narrow the chat")),
        _button("closed", "right_panel_close", _("Hide the chat")),
    )
    st.html(f'<div class="chat-buttons">{"".join(buttons)}</div>', width="content")


def draw_way_to_chat() -> None:
    """This is shown where the chat is out of sight."""
    button = _button("open", "chat", _("Skip to the chat (/)"), _("Ask"))
    st.container(key="to-chat", width="content").html(f'<div class="chat-buttons">{button}</div>')


def draw_this(visit: Visit) -> None:
    """This line says what "this" and "here" mean in the next question."""
    labels = visit.snapshot.fleet.labels if visit.snapshot else {}
    parts = [labels.get(visit.subject_id or "", "")]
    with suppress(InputError):  # The page says what is wrong with its link.
        if visit.view.dragged and (focus := visit.focus):
            start = clock_time(focus.start, visit.zone, visit.as_of).rpartition(" ")[0]
            end = clock_time(focus.end, visit.zone, focus.start).rpartition(" ")[0]
            parts.append(_("{start} to {end}", start=start, end=end))
    if not any(parts):
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="this"):
        st.text(_('"This" is {subject}', subject=listed(parts)), width="stretch")
        if any(visit.url.only("focus", "line")):
            cleared = [{"focus": None, "line": None}]
            st.button(_("Deselect"), "deselect", type="tertiary", size="small", on_click=go, args=cleared)
