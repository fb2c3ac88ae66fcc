"""This page shows what was changed, which alarms fired and what was found, in order of time."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.times import DAY
from ocimon.tools.kit.export import file_name
from ocimon.ui.state.visit import current, go
from ocimon.ui.views.fleet_data import page_timeline
from ocimon.ui.views.timeline import draw_event_list
from ocimon.ui.widgets.caveats import draw_headline
from ocimon.ui.widgets.charts import draw_stack
from ocimon.ui.widgets.results import draw_footnotes, draw_toolbar, toolbar

visit = current()
if result := visit.ready(visit.read(page_timeline), _("Reading Audit, alarm history and findings"), 300):
    draw_headline(result)
    with toolbar():
        note, name = result.snippets[0].text, file_name(result, "timeline", "md")
        label, icon = _("Post-mortem timeline"), ":material/download:"
        st.download_button(label, note, name, "text/markdown", on_click="ignore", icon=icon, size="small")
        if visit.live and visit.window.length < DAY:
            longer = {"range": "24h", "from": None, "to": None}
            st.button(_("Last 24 hours"), icon=":material/history:", size="small", on_click=go, args=[longer])
    with st.container(gap="xxsmall"):
        draw_stack(result.charts, visit.zone, "events-chart")
    with st.container(gap="xsmall"):
        draw_event_list(visit, result.rows)
    draw_footnotes(visit, result, "events")
    draw_toolbar(visit, result, "events")
