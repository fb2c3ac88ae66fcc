"""This module marks changes on the overview. Audit's limits are shared, so it is read only when asked."""

from datetime import datetime

import streamlit as st

from ocimon.core.i18n import _, sentences
from ocimon.ui import plain
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_data import Marked, events_of
from ocimon.ui.widgets.controls import bound

_ASKED_AT = "marks-asked-at"


def _is_on(visit: Visit) -> bool:
    return bool(visit.url.choice("marks", ["on"]))


def changes_if_asked(visit: Visit) -> Loaded[Marked]:
    if not (_is_on(visit) and visit.snapshot):
        st.session_state.pop(_ASKED_AT, None)
        return Loaded()
    asked_at: datetime = st.session_state.setdefault(_ASKED_AT, visit.as_of)
    with visit.unhurried():
        return visit.read_once(events_of, asked_at)


def draw_marks_switch(visit: Visit, loaded: Loaded[Marked]) -> None:
    control = bound(visit, "marks", lambda on: {"marks": "on" if on else None})
    st.toggle(_("Mark changes"), _is_on(visit), **control)
    if not _is_on(visit):
        return
    if loaded.error:
        plain.caption(sentences(_("Changes are not marked."), str(loaded.error)))
    elif loaded.value is None or loaded.value.until is None:
        task = _("Reading Audit")
        st.caption(f":shimmer[{task}…]")
        return
    else:
        time, found = visit.time(loaded.value.until), loaded.value.marks
        told = _("Marked up to {time}.", time=time) if found else _("None found up to {time}.", time=time)
        plain.caption(sentences(told, *loaded.value.limits))
    st.button(_("Read again"), size="small", on_click=st.session_state.pop, args=[_ASKED_AT, None])
