"""This page shows what needs attention, worst first; what is muted; and the note for the next shift."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.visit import current
from ocimon.ui.widgets.caveats import draw_sentence
from ocimon.ui.widgets.findings import attention_count, draw_events, draw_handover, triage_of
from ocimon.ui.widgets.mutes import draw_muted
from ocimon.ui.widgets.results import as_answer, draw_explain, draw_exports, draw_footnotes, toolbar

visit = current()
if result := visit.ready(triage_of(visit), _("Judging each instance against its own history"), 300):
    visit.shown.append(result)
    with st.container(key="headline", horizontal=True, vertical_alignment="center"):
        st.markdown(attention_count(result), width="stretch")
        draw_handover(visit)
    with st.container():
        if not result.rows:
            draw_sentence(result.summary, [result])
    with st.container(gap="xsmall"):
        draw_events(visit, result)
    if result.muted:
        st.subheader(_("Muted"), anchor=False)
        draw_muted(visit, result.muted)
    draw_footnotes(visit, result, "triage")
    with toolbar():
        draw_exports(visit, result, "triage")
        draw_explain(visit, as_answer(_("What needs attention?"), [result]), "triage")
