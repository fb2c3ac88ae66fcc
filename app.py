"""This is the dashboard. Start it with `streamlit run app.py` or `ocimon serve`."""

import streamlit as st

from ocimon.core.i18n import pgettext
from ocimon.server.internals import handle_uncaught_app_exception
from ocimon.server.startup import app_options
from ocimon.ui.account import signed_in_user
from ocimon.ui.frame import draw_frame, set_up_page
from ocimon.ui.state.url import HOME_PAGE


def main() -> None:
    set_up_page()
    # Streamlit forgets the fragments of the page before only if this returns. After `st.stop` or an
    # exception, a tick on its way would run one, and draw into a page that is no longer there.
    try:
        if user := signed_in_user():
            draw_dashboard(user)
    except Exception as error:  # noqa: BLE001
        handle_uncaught_app_exception(error)


def draw_dashboard(user: str) -> None:
    pages = [
        st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:", default=name == HOME_PAGE)
        for name, title, icon in [
            ("overview", pgettext("page", "Overview"), "monitoring"),
            ("triage", pgettext("page", "Triage"), "emergency"),
            ("investigate", pgettext("page", "Investigate"), "troubleshoot"),
            ("timeline", pgettext("page", "Timeline"), "history"),
            ("instance", pgettext("page", "Instance"), "dns"),
            ("heat_map", pgettext("page", "Heat map"), "grid_on"),
            ("capacity", pgettext("page", "Capacity"), "savings"),
            ("alarms", pgettext("page", "Alarms"), "notifications"),
            ("conversations", pgettext("page", "Conversations"), "forum"),
            ("status", pgettext("page", "Status"), "stethoscope"),
        ]
    ]
    unlisted = [st.Page("pages/shared.py", title=pgettext("page", "Shared"))]
    # The sidebar draws its own links, because Streamlit's would drop the filters from the URL.
    draw_frame(user, st.navigation(pages + unlisted, position="hidden"), pages)


# With a callable, not even a deep link reaches a page without passing through `main`.
app = st.App(main, **app_options())
