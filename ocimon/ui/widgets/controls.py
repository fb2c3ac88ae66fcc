"""This module ties a control to the URL."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from ocimon.ui.state.address import Changes
from ocimon.ui.state.visit import Visit, go, reported


def bound(
    visit: Visit, name: str, changes: Callable[[Any], Changes] | None = None, shown: object = None
) -> dict[str, Any]:
    """The arguments that make a control write to the URL. Give it the URL's value as its default.

    Streamlit's own `bind` would silently drop a value that is no longer valid. The key follows the URL, so
    the control is made anew when the URL changes, and is left alone by every other rerun.
    """
    key = f"url-{name}-{shown or visit.address[name]}"

    def write() -> None:
        value = st.session_state[key]
        with reported():
            go(changes(value) if changes else {name: (value or "").strip()})

    return {"key": key, "on_change": write}
