"""The dashboard: `streamlit run app.py`, or `ocimon serve`."""

import streamlit as st

from ocimon.server.internals import handle_uncaught_app_exception
from ocimon.server.startup import app_options
from ocimon.ui.account import signed_in_user
from ocimon.ui.frame import ICON, draw_frame


def main() -> None:
    st.set_page_config(page_title="ocimon", page_icon=ICON, layout="wide", initial_sidebar_state=230)
    # Streamlit forgets the fragments of the page before only if this returns. After `st.stop` or an
    # exception, a tick on its way would run one, and draw into a page that is no longer there.
    try:
        if user := signed_in_user():
            draw_dashboard(user)
    except Exception as error:  # noqa: BLE001
        handle_uncaught_app_exception(error)


def draw_dashboard(user: str) -> None:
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
