"""What is firing, what no alarm covers, and every alarm."""

import streamlit as st

from ocimon.ui.state.visit import current
from ocimon.ui.widgets.results import draw_result

visit = current()
for state, title in {"firing": "Firing", "uncovered": "Without an alarm", "all": "All alarms"}.items():
    with st.container(gap="xsmall"):
        st.subheader(title, anchor=False)
        if result := visit.ready(visit.tool("list_alarms", state=state), "Reading alarms"):
            visit.shown.append(result)
            draw_result(visit, result, state, visible_rows=8)
