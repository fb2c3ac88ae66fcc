"""This module shares what is built for the screen among all the viewers and reruns that draw it."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from ocimon.core.i18n import current_language
from ocimon.core.times import MINUTE

T = TypeVar("T")


def built_once(key: str, build: Callable[[], T]) -> T:
    """The key must tell apart all that `build` reads, except the language."""
    return _built(f"{current_language()} {key}", build)


@st.cache_resource(ttl=2 * MINUTE, max_entries=500, show_spinner=False)
def _built(key: str, _build: Callable[[], T]) -> T:
    return _build()
