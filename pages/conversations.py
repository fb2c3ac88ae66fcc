"""The viewer's own conversations, and the links that they have shared."""

from functools import partial

import streamlit as st

from ocimon.storage.records import Entry
from ocimon.ui.state.conversation import delete
from ocimon.ui.state.visit import current, go, reported
from ocimon.ui.widgets.paging import page_of
from ocimon.ui.widgets.sharing import link_to

PER_PAGE = 15

visit = current()
store, user = visit.services.store, visit.user


def draw_entry(entry: Entry) -> None:
    st.text(entry.title[:200], width="stretch")
    st.caption(visit.time(entry.updated) if entry.updated else "Date unknown", width="content")


conversations = store.conversations(user)
st.caption("Only you see these." if conversations else "None yet. Every question that you ask is saved here.")
for entry in page_of(conversations, PER_PAGE, "conversations"):
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", border=True):
        draw_entry(entry)
        is_open = entry.id == visit.address["chat"]
        st.button(
            "Open", f"open-{entry.id}", size="small", disabled=is_open, on_click=go, args=[{"chat": entry.id}]
        )
        export = partial(store.export, user, entry.id, visit.zone)
        name = f"conversation-{entry.updated:%Y%m%dT%H%MZ}.md" if entry.updated else "conversation.md"
        st.download_button(
            "Export", export, name, "text/markdown", f"export-{entry.id}", on_click="ignore", size="small"
        )
        with st.popover("Delete", size="small", key=f"delete-{entry.id}"):
            st.button("Delete for good", f"really-{entry.id}", on_click=delete, args=[visit, entry.id])

st.subheader("Links you shared", anchor=False)
shares = store.shares(user)
if not shares:
    st.caption("None. Share, on a page or under an answer, makes one.")
for entry in page_of(shares, PER_PAGE, "shares"):
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", border=True):
        draw_entry(entry)
        st.popover("Link", size="small", key=f"link-{entry.id}").code(link_to(entry.id), None)
        st.button(
            "Revoke",
            f"revoke-{entry.id}",
            size="small",
            on_click=reported()(store.revoke),
            args=[user, entry.id],
        )
