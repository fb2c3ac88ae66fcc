"""What can shrink, and what is about to run out."""

import streamlit as st

from ocimon.ui.results import draw_result
from ocimon.ui.sidebar import bound
from ocimon.ui.visit import current

visit = current()
st.subheader("What can shrink", anchor=False)
with st.container(horizontal=True):
    verdict = st.selectbox(
        "Show",
        ["shrink", "idle", "undersized"],
        index=None,
        format_func=str.capitalize,
        placeholder="All advice",
    )
    example = "Tags, such as role=standby"
    st.text_input("Leave out", visit.address["except"], placeholder=example, **bound(visit, "except"))
    tag = st.text_input("Total by tag", placeholder="A key, such as team").strip()
excluded = tuple(filter(None, map(str.strip, visit.address["except"].split(","))))
advice = visit.tool("rightsize", verdict=verdict, exclude=excluded, group_by=tag and "tag", group_tag=tag)
with st.container():
    if result := visit.ready(advice, "Reading 35 days of peaks", 300):
        visit.shown.append(result)
        draw_result(visit, result, "sizing", visible_rows=10)

st.subheader("What runs out", anchor=False)
if result := visit.ready(visit.tool("forecast_memory"), "Looking for trends in memory"):
    visit.shown.append(result)
    draw_result(visit, result, "forecast")
