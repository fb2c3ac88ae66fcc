"""Text that is not ours, in the places where Streamlit reads Markdown. Elsewhere, use `st.text`."""

import re
from collections.abc import Sequence
from typing import Literal

import streamlit as st

from ocimon.fleet import Gap
from ocimon.text import escape_markdown

_MOST_PLACES = 10
_ICONS = {"info": ":material/info:", "warning": ":material/warning:", "error": ":material/error:"}

# Streamlit adds :colour and :emoji: codes and typographic arrows, which no backslash stops.
_EXTENSIONS = re.compile(r":(?=[a-zA-Z]|[\w+\\/-]+:)|(?<!\S)(?:-(?=-(?!\S)|\\>)|\\[<>~](?=[-=]))")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)=])")


def literal(text: str) -> str:
    """For labels, captions, tooltips and alerts."""
    return _LIST_MARKER.sub(r"\1\\\2", _EXTENSIONS.sub("\\g<0>\u2060", escape_markdown(text)))


def caption(text: str) -> None:
    st.caption(literal(text))


def alert(level: Literal["info", "warning", "error"], text: str) -> None:
    getattr(st, level)(literal(text), icon=_ICONS[level])


def incomplete(gaps: Sequence[Gap]) -> None:
    places = list(dict.fromkeys(gap.place for gap in gaps))
    named = ", ".join(places[:_MOST_PLACES])
    more = f" and {len(places) - _MOST_PLACES:,} more" if len(places) > _MOST_PLACES else ""
    alert("warning", f"Incomplete: {named}{more} could not be read. {gaps[0].cause} {gaps[0].remedy}")
