"""This page is a team's monthly review: spend, what would save, what survives a loss, and what runs out."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.ui.state.visit import current
from ocimon.ui.views.review import (
    draw_advice,
    draw_amounts,
    draw_decisions,
    draw_failover,
    draw_teams,
    sizing,
)
from ocimon.ui.widgets.results import draw_result

visit = current()
everything = sizing(visit)
with st.container(gap="xsmall"):
    draw_amounts(visit, everything)
with st.container(gap="xsmall", key="part-teams"):
    draw_teams(visit, everything)
with st.container(key="part-advice"):
    draw_advice(visit, everything)
with st.container(gap="xsmall", key="part-decisions"):
    st.subheader(_("Decisions"), anchor=False)
    draw_decisions(visit, everything)
with st.container(key="part-failover"):
    st.subheader(_("What survives a failure"), anchor=False)
    draw_failover(visit, everything)
with st.container(key="part-forecast"):
    st.subheader(_("What runs out"), anchor=False)
    if result := visit.ready(visit.tool("forecast_memory"), _("Looking for trends in memory")):
        visit.shown.append(result)
        draw_result(visit, result, "forecast")
