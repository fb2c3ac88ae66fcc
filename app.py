"""The dashboard: `streamlit run app.py`, or `ocimon serve`."""

import streamlit as st

from ocimon.server.startup import app_options
from ocimon.ui.account import signed_in_user
from ocimon.ui.frame import ICON, draw_frame


def main() -> None:
    st.set_page_config(page_title="ocimon", page_icon=ICON, layout="wide", initial_sidebar_state=230)
    user = signed_in_user()
    pages = [
        st.Page("pages/overview.py", title="Overview", icon=":material/monitoring:", default=True),
        st.Page("pages/triage.py", title="Triage", icon=":material/emergency:"),
        st.Page("pages/instance.py", title="Instance", icon=":material/dns:"),
        st.Page("pages/heat_map.py", title="Heat map", icon=":material/grid_on:"),
        st.Page("pages/capacity.py", title="Capacity", icon=":material/savings:"),
        st.Page("pages/alarms.py", title="Alarms", icon=":material/notifications:"),
        st.Page("pages/conversations.py", title="Conversations", icon=":material/forum:"),
        st.Page("pages/status.py", title="Status", icon=":material/stethoscope:"),
    ]
    unlisted = [st.Page("pages/shared.py", title="Shared")]
    # The sidebar draws its own links, because Streamlit's would drop the filters from the URL.
    draw_frame(user, st.navigation(pages + unlisted, position="hidden"), pages)


# With a callable, not even a deep link reaches a page without passing through `main`.
app = st.App(main, **app_options())
