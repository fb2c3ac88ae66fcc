"""This module shows others' text safely where Streamlit reads Markdown. Elsewhere, use `st.text`."""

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
    """This escapes text for a label, a caption, a tooltip or an alert."""
    return _LIST_MARKER.sub(r"\1\\\2", escape_markdown(text, partial(_EXTENSIONS.sub, "\\g<0>\u2060")))


def caption(*texts: str) -> None:
    for text in texts:
        st.caption(literal(text))


def alert(level: Level, text: str) -> None:
    getattr(st, level)(literal(text), icon=_ICONS[level])
