"""This page shows the state of the fleet, CPU and memory over time, every instance, and the services."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.visit import current
from ocimon.ui.views.fleet_charts import draw_fleet_charts
from ocimon.ui.views.fleet_data import past_values
from ocimon.ui.views.fleet_state import state_of, table_with_states
from ocimon.ui.views.services import draw_services, only_services
from ocimon.ui.views.state_panel import draw_headlines, draw_map, draw_map_controls, grouping
from ocimon.ui.widgets.brush import draw_changes
from ocimon.ui.widgets.findings import draw_attention
from ocimon.ui.widgets.results import draw_exports, toolbar
from ocimon.ui.widgets.table import draw_table

CHARTS_HEIGHT = 420

visit = current()
by = grouping(visit)
with st.container(gap="xsmall"):
    headline = st.container(key="headline", horizontal=True, vertical_alignment="center", gap="medium")
    findings = st.container(key="findings")
    with st.container(key="map-controls", horizontal=True, vertical_alignment="center", wrap=False):
        draw_map_controls(visit, by)
    tiles = st.container(key="map")
charts, changes = st.container(gap="xsmall"), st.container()
table, services = st.container(gap="xsmall"), st.container(gap="xsmall")

# Each starts once the one before it is in, so that the most urgent has OCI's request budget to itself.
now, past, may_judge = None, None, bool(only_services(visit))
if not may_judge:
    with table:
        now = visit.ready(visit.tool("overview", end=visit.past_end), _("Reading current values"), 400)
if now:
    with charts:
        loaded = visit.read(past_values)
        past = visit.ready(loaded, _("Reading history"), CHARTS_HEIGHT - 30)
        may_judge = bool(past or loaded.error)
        if past and not (now.rows or past.has_lines):
            st.info(_("No instance was found. Widen the filters, or see Status for what ocimon may read."))
        elif past:
            draw_fleet_charts(visit, past, CHARTS_HEIGHT)
    with headline:
        running = sum(row["running"] for row in now.rows)
        if now.incomplete:
            st.markdown(_("At least **{count:,}** running", count=running), width="content")
            st.markdown(_("At least **{count:,}** reporting", count=now.checked), width="content")
        else:
            st.markdown(_("**{count:,}** running", count=running), width="content")
            st.markdown(_("**{count:,}** reporting", count=now.checked), width="content")

# Triage can take many seconds, and nothing waits for it.
with visit.unhurried():
    judged = state_of(visit) if may_judge else Loaded()
if now or may_judge:
    with findings:
        if state := visit.ready(judged, _("Checking what needs attention"), 90):
            draw_headlines(visit, state)
    if state or judged.error:
        with headline:
            draw_attention(visit, state.result if state else None)

with tiles:
    draw_map(visit, judged.value, by)

if now and now.rows:
    with table:
        stated = table_with_states(now, judged.value)
        draw_table(visit, stated, "fleet-table", 15, past.trends if past else None)
        with toolbar():
            draw_exports(visit, stated, "fleet")
if now:
    with changes:
        draw_changes(visit)
if may_judge:
    with services, visit.unhurried():
        if not draw_services(visit, judged.value) and not now:
            st.info(_("The other filters leave out all that the search finds."))
