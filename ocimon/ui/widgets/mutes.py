"""This module draws the form that mutes findings, and the list of those that are muted."""

from collections.abc import Sequence

import streamlit as st

from ocimon.core.i18n import N_, _, pgettext
from ocimon.core.times import DAY, HOUR
from ocimon.storage.text import MAX_REASON
from ocimon.tools.kit.result import Muted, Row
from ocimon.ui.state.visit import Visit, in_callback
from ocimon.ui.widgets.controls import draw_segments, draw_select, page_of

_EXPIRIES = {
    N_("1 hour"): HOUR,
    N_("8 hours"): 8 * HOUR,
    N_("1 day"): DAY,
    N_("7 days"): 7 * DAY,
    N_("30 days"): 30 * DAY,
}
_PER_PAGE = 30
_ALL = "all"


def draw_mute(visit: Visit, findings: Sequence[Row]) -> None:
    """Of several findings, one or all can be muted."""
    by_name = {f"{finding['id']}-{finding['key']}": finding for finding in findings}
    key, several = f"mute-{next(iter(by_name))}-{len(findings) > 1}", len(findings) > 1

    def mute() -> None:
        which = st.session_state[f"{key}-which"] if several else _ALL
        chosen = [finding for name, finding in by_name.items() if which in (_ALL, name)]
        until = visit.services.layer.clock() + _EXPIRIES[st.session_state[f"{key}-for"]]
        with in_callback():
            visit.services.store.mute(visit.user, chosen, st.session_state[f"{key}-why"], until)

    with st.popover(_("Mute"), size="small", key=key), st.form(f"{key}-form", border=False):
        if several:
            titles = {_ALL: _("All {count:,} findings", count=len(findings))}
            titles |= {name: f"{one['label']}: {one['finding']}" for name, one in by_name.items()}
            draw_select(_("Which"), titles, _ALL, key=f"{key}-which")
        st.text_input(pgettext("required", "Reason"), key=f"{key}-why", required=True, max_chars=MAX_REASON)
        expiries = {name: _(name) for name in _EXPIRIES}
        draw_segments(pgettext("mute", "For"), expiries, "1 day", key=f"{key}-for")
        st.caption(_("It stays counted, and comes back if it gets worse."))
        st.form_submit_button(_("Mute for everyone"), type="primary", on_click=mute)


def draw_muted(visit: Visit, muted: Sequence[Muted]) -> None:
    unmute = in_callback()(visit.services.store.unmute)
    for one in page_of(muted, _PER_PAGE, "muted-page"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.text(f"{one.label}: {one.finding}\n{one.text}", width="stretch")
            key = f"unmute-{one.id or one.label}-{one.key}"
            st.button(_("Unmute"), key, on_click=unmute, args=[one.id, one.key], size="small")
