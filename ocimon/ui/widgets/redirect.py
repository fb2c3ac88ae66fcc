"""Leaving a page that the Back button must skip."""

import json
from collections.abc import Mapping
from urllib.parse import quote, urlencode

import streamlit as st

from ocimon.server.sign_in import base_path
from ocimon.ui.state.address import HOME_PAGE


def redirect(page: str, params: Mapping[str, str]) -> None:
    """The new view replaces this one in the browser's history, which `st.switch_page` would add to."""
    url = f"{base_path()}/{'' if page == HOME_PAGE else quote(page, safe='')}?{urlencode(params)}"
    # Streamlit answers the event as it does the Back button, so the page is not loaded again.
    script = (
        f"history.replaceState({{}}, '', {json.dumps(url)}); dispatchEvent(new PopStateEvent('popstate'))"
    )
    st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
