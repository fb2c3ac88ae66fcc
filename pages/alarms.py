"""This page shows what is firing, what no alarm covers, and every alarm."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.visit import current
from ocimon.ui.widgets.results import draw_result

visit = current()
titles = {"firing": _("Firing"), "uncovered": _("Without an alarm"), "all": _("All alarms")}
for state, title in titles.items():
    with st.container(gap="xsmall"):
        st.subheader(title, anchor=False)
        if result := visit.ready(visit.tool("list_alarms", state=state), _("Reading alarms")):
            visit.shown.append(result)
            draw_result(visit, result, state, visible_rows=8)
