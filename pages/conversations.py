"""This page lists the viewer's own conversations, and the links that they have shared."""

from functools import partial

import streamlit as st

from ocimon.core.i18n import _, using_language
from ocimon.storage.records import Entry
from ocimon.ui.ago import ago_html
from ocimon.ui.state.conversation import delete
from ocimon.ui.state.visit import current, go, in_callback
from ocimon.ui.widgets.controls import page_of
from ocimon.ui.widgets.sharing import link_to

PER_PAGE = 15

visit = current()
store, user = visit.services.store, visit.user
# Streamlit builds a download on another thread.
export = using_language(visit.language)(store.export)


def draw_entry(entry: Entry) -> None:
    st.text(entry.title[:200], width="stretch")
    if entry.updated:
        st.html(f"<small>{ago_html(visit, entry.updated)}</small>", width="content")
    else:
        st.caption(_("Date unknown"), width="content")


conversations = store.conversations(user)
empty = _("None yet. Every question that you ask is saved here.")
st.caption(_("Only you see these.") if conversations else empty)
for entry in page_of(conversations, PER_PAGE, "conversations"):
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", border=True):
        draw_entry(entry)
        is_open, opened = entry.id == visit.url["chat"], [{"chat": entry.id}]
        st.button(_("Open"), f"open-{entry.id}", size="small", disabled=is_open, on_click=go, args=opened)
        name = f"conversation-{entry.updated:%Y%m%dT%H%MZ}.md" if entry.updated else "conversation.md"
        text, key = partial(export, user, entry.id, visit.zone), f"export-{entry.id}"
        st.download_button(_("Export"), text, name, "text/markdown", key, on_click="ignore", size="small")
        with st.popover(_("Delete"), size="small", key=f"delete-{entry.id}"):
            st.button(_("Delete for good"), f"really-{entry.id}", on_click=delete, args=[visit, entry.id])

st.subheader(_("Links you shared"), anchor=False)
shares = store.shares(user)
if not shares:
    st.caption(_("None. Share, on a page or under an answer, makes one."))
for entry in page_of(shares, PER_PAGE, "shares"):
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", border=True):
        draw_entry(entry)
        st.popover(_("Link"), size="small", key=f"link-{entry.id}").code(link_to(entry.id), None)
        revoke = partial(in_callback()(store.revoke), user, entry.id)
        st.button(_("Revoke"), f"revoke-{entry.id}", size="small", on_click=revoke)
