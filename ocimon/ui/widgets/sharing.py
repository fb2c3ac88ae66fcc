"""This module makes and opens links that show a colleague the same thing tomorrow."""

import json
from collections.abc import Callable, Mapping
from urllib.parse import quote, urlencode

import streamlit as st

from ocimon.chat.answer import Answer
from ocimon.core.i18n import _, listed
from ocimon.server.sign_in import base_path, public_url
from ocimon.storage.records import SharedView
from ocimon.ui.state.url import HOME_PAGE, fixed, window_text
from ocimon.ui.state.visit import Visit, in_callback

_NO_LINK = (None, "", None)


def link_to(share_id: str) -> str:
    return f"{public_url()}/shared?link={share_id}"


def frozen_view(visit: Visit) -> SharedView:
    window = visit.window
    params = visit.url.known.changed({**fixed(window), "chat": None, "lang": None})
    fleet = visit.snapshot and visit.snapshot.fleet
    subject = fleet.labels.get(visit.instance_id or "") if fleet else None
    if visit.instance_id:
        # A name or an address may mean another instance tomorrow.
        params["instance"] = visit.instance_id
    title = listed([subject or visit.title, window_text(window, visit.zone)])
    return SharedView(title=title, page=visit.page, params=params)


def draw_share(visit: Visit, key: str, content: Callable[[], Answer | SharedView]) -> None:
    def share() -> None:
        with in_callback():
            shared = content()
            made_by, _share_id, last_shared = st.session_state.get("link", _NO_LINK)
            # A second click, while the link is on show, makes no second link.
            if (made_by, last_shared) != (key, shared):
                st.session_state["link"] = (key, visit.services.store.share(visit.user, shared), shared)

    st.button(_("Share"), f"{key}-share", icon=":material/link:", size="small", on_click=share)


def shown_link() -> str:
    """This is the id of the link that is on show, or is empty."""
    return str(st.session_state.get("link", _NO_LINK)[1])


def draw_link(key: str) -> None:
    """This draws the link that the Share button with this key last made."""
    made_by, share_id, _shared = st.session_state.get("link", _NO_LINK)
    if made_by != key:
        return
    with st.container(border=True, gap="xxsmall"):
        st.code(link_to(share_id), None, wrap_lines=True)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.caption(_("Anyone who is let in sees it as it is now. Revoke it under Conversations."))
            st.button(_("Done"), size="small", on_click=st.session_state.pop, args=["link", None])


def redirect(page: str, params: Mapping[str, str]) -> None:
    """The new view replaces this one in the browser's history, which `st.switch_page` would add to."""
    url = f"{base_path()}/{'' if page == HOME_PAGE else quote(page, safe='')}?{urlencode(params)}"
    # Streamlit answers the event as it does the Back button, so the page is not loaded again.
    script = (
        f"history.replaceState({{}}, '', {json.dumps(url)}); dispatchEvent(new PopStateEvent('popstate'))"
    )
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
