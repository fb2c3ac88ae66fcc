"""This page shows what can shrink, and what is about to run out."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.tools.kit.selection import UnknownName
from ocimon.ui import plain
from ocimon.ui.state.visit import current
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.results import draw_result

visit = current()
verdicts = {"shrink": _("Shrink"), "idle": _("Idle"), "undersized": _("Undersized")}
verdict = visit.url.choice("show", verdicts)
excluded, tag = visit.url.listed("except"), visit.url["total_by"]
st.subheader(_("What can shrink"), anchor=False)
with st.container(horizontal=True):
    draw_select(_("Show"), {"": _("All advice"), **verdicts}, verdict or "", **bound(visit, "show"))
    example = _("Tags, such as role=standby")
    st.text_input(_("Leave out"), visit.url["except"], placeholder=example, **bound(visit, "except"))
    st.text_input(_("Total by tag"), tag, placeholder=_("A key, such as team"), **bound(visit, "total_by"))
advice = visit.tool("rightsize", verdict=verdict, exclude=excluded, group_by=tag and "tag", group_tag=tag)
with st.container():
    # A typo in a box above spoils only this part. One in the sidebar spoils the page.
    if isinstance(advice.error, UnknownName) and fold(advice.error.text) in map(fold, (*excluded, tag)):
        plain.alert("error", str(advice.error))
    elif result := visit.ready(advice, _("Reading 35 days of peaks"), 300):
        visit.shown.append(result)
        draw_result(visit, result, "sizing", visible_rows=10)

st.subheader(_("What runs out"), anchor=False)
if result := visit.ready(visit.tool("forecast_memory"), _("Looking for trends in memory")):
    visit.shown.append(result)
    draw_result(visit, result, "forecast")
