"""This page shows headline counts, CPU and memory over time, every instance, and the services."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.visit import current
from ocimon.ui.views.fleet_data import past_values
from ocimon.ui.views.marks import changes_if_asked, draw_marks_switch
from ocimon.ui.views.services import draw_services, only_services
from ocimon.ui.widgets.brush import draw_brushable, draw_changes
from ocimon.ui.widgets.findings import draw_attention
from ocimon.ui.widgets.results import draw_exports, toolbar
from ocimon.ui.widgets.table import draw_table

visit = current()
headline = st.container(key="headline", horizontal=True, vertical_alignment="center", gap="medium")
charts, under = st.container(gap="xsmall"), st.container(horizontal=True, vertical_alignment="center")
changes, table, services = st.container(), st.container(gap="xsmall"), st.container(gap="xsmall")

# Each starts once the one before it is in, so that the most urgent has OCI's request budget to itself.
now = None
if only_services(visit):
    with services:
        if not draw_services(visit):
            st.info(_("The other filters leave out all that the search finds."))
else:
    with table:
        now = visit.ready(visit.tool("overview", end=visit.past_end), _("Reading current values"), 400)
if now:
    with charts:
        loaded = visit.read(past_values)
        past = visit.ready(loaded, _("Reading history"), 440)
        if past and not (now.rows or past.has_lines):
            st.info(_("No instance was found. Widen the filters, or see Status for what ocimon may read."))
        elif past:
            events = changes_if_asked(visit)
            marks = events.value.marks if events.value else ()
            draw_brushable(visit, past.result.charts, height=195, lesser=130, events=marks)
            with under:
                draw_marks_switch(visit, events)
    with table:
        if now.rows:
            draw_table(visit, now, "fleet-table", 15, past.trends if past else None)
            with toolbar():
                draw_exports(visit, now, "fleet")
    # Until a range is dragged there is only a hint, which needs no line of its own.
    with changes if visit.focus else under:
        draw_changes(visit)
    with services, visit.unhurried():
        if past or loaded.error:
            draw_services(visit)
    with headline:
        running = sum(row["running"] for row in now.rows)
        if now.incomplete:
            st.markdown(_("At least **{count:,}** running", count=running), width="content")
            st.markdown(_("At least **{count:,}** reporting", count=now.checked), width="content")
        else:
            st.markdown(_("**{count:,}** running", count=running), width="content")
            st.markdown(_("**{count:,}** reporting", count=now.checked), width="content")
        if past or loaded.error:
            draw_attention(visit)
