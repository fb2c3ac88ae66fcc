"""This module draws the sign-in. `main` calls it first, and every page is reached through `main`."""

import logging

import streamlit as st

from ocimon.core.i18n import _, current_language
from ocimon.server.access import AccessDenied
from ocimon.server.sign_in import sign_in
from ocimon.ui import plain
from ocimon.ui.state.url import UrlState
from ocimon.ui.widgets.pulse import draw_shut_out

log = logging.getLogger(__name__)


def signed_in_user() -> str | None:
    """This returns the user if they are let in. Anybody else is shown the sign-in or the refusal."""
    method, refusal = sign_in(), None
    try:
        if user := method.user(st.user):
            return user
    except AccessDenied as denied:
        log.warning("turned away cause=%r", denied.cause)
        refusal = str(denied)
    is_wall = UrlState(st.query_params.to_dict()).is_wall
    with (
        st.container(key="wall" if is_wall else None, horizontal_alignment="center"),
        st.container(key="sign-in", width=900 if is_wall else 420),
    ):
        if is_wall:
            draw_shut_out(current_language(), is_refused=bool(refusal))
        st.title("ocimon")
        if refusal:
            plain.alert("error", refusal)
        if method.auth and refusal:
            st.button(_("Sign out"), on_click=st.logout)
        elif method.auth:
            st.write(_("Sign in to see the fleet."))
            for name in method.providers:
                label = _("Sign in") if name == "default" else _("Sign in with {name}", name=name.title())
                st.button(label, type="primary", on_click=st.login, args=[name])
    return None


def draw_account(user: str) -> None:
    if sign_in().required:
        plain.caption(_("Signed in as {user}", user=user))
    if sign_in().auth:
        st.button(_("Sign out"), type="tertiary", icon=":material/logout:", on_click=st.logout)
