"""This page shows what is firing, what no alarm covers, and every alarm."""

from functools import partial

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.visit import current
from ocimon.ui.views.drafting import draft_link, draw_draft, draw_groups
from ocimon.ui.widgets.caveats import draw_headline
from ocimon.ui.widgets.results import draw_evidence, draw_toolbar

visit = current()
with st.container():
    if visit.url["draft"]:
        draw_draft(visit)
titles = {"firing": _("Firing"), "uncovered": _("Without an alarm"), "all": _("All alarms")}
for state, title in titles.items():
    with st.container(gap="xsmall"):
        st.subheader(title, anchor=False)
        if result := visit.ready(visit.tool("list_alarms", state=state), _("Reading alarms")):
            visit.shown.append(result)
            draw_headline(result)
            action = None
            if state == "uncovered":
                draw_groups(visit, result)
                action = partial(draft_link, visit)
            draw_evidence(visit, result, state, visible_rows=8, action=action)
            draw_toolbar(visit, result, state)
