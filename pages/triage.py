"""What needs attention, worst first; what is muted; and the note for the next shift."""

import streamlit as st

from ocimon.ui.findings import draw_events, draw_handover, draw_muted, triage_of
from ocimon.ui.results import as_answer, draw_explain, draw_exports, draw_footnotes, draw_gaps, toolbar
from ocimon.ui.visit import current

visit = current()
if result := visit.ready(triage_of(visit), "Judging each instance against its own history", 300):
    visit.shown.append(result)
    rows, muted = visit.services.store.sift(result.rows)
    with st.container(key="headline", horizontal=True, vertical_alignment="center"):
        count = f"**{len(rows):,}** need{'s' * (len(rows) == 1)} attention"
        st.markdown(count + (f" · {len(muted):,} muted" if muted else ""), width="stretch")
        draw_handover(visit)
    with st.container():
        draw_gaps(visit, result.gaps)
        if not result.rows:
            st.text(result.summary)
    with st.container(gap="xsmall"):
        draw_events(visit, result, rows)
    if muted:
        st.subheader("Muted", anchor=False)
        draw_muted(visit, muted)
    draw_footnotes(visit, result, "triage")
    with toolbar():
        draw_exports(visit, result, "triage")
        draw_explain(visit, as_answer("What needs attention?", [result]), "triage")
