"""Text that is not ours, in the places where Streamlit reads Markdown. Elsewhere, use `st.text`."""

import re
from functools import partial
from typing import Literal

import streamlit as st

from ocimon.core.text import escape_markdown

Level = Literal["info", "warning", "error"]

_ICONS = {"info": ":material/info:", "warning": ":material/warning:", "error": ":material/error:"}

# Streamlit adds :colour and :emoji: codes and typographic arrows, which no backslash stops.
_EXTENSIONS = re.compile(r":(?=[a-zA-Z]|[\w+\\/-]+:)|(?<!\S)(?:-(?=-(?!\S)|\\>)|\\[<>~](?=[-=]))")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)=])")


def literal(text: str) -> str:
    """For labels, captions, tooltips and alerts."""
    return _LIST_MARKER.sub(r"\1\\\2", escape_markdown(text, partial(_EXTENSIONS.sub, "\\g<0>\u2060")))


def caption(text: str) -> None:
    st.caption(literal(text))


def alert(level: Level, text: str) -> None:
    getattr(st, level)(literal(text), icon=_ICONS[level])
