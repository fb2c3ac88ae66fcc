"""This module holds the controls that pages share, and ties a control to the URL."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES
from ocimon.ui.state.url import Changes, stamp
from ocimon.ui.state.visit import Visit, go, in_callback

T = TypeVar("T")


def bound(
    visit: Visit, name: str, changes: Callable[[Any], Changes] | None = None, shown: object = None
) -> dict[str, Any]:
    """These arguments make a control write to the URL. Give it the URL's value as its default.

    Streamlit's own `bind` would silently drop a value that is no longer valid. The key follows the URL, so
    the control is made anew when the URL changes, and is left alone by every other rerun.
    """
    # The browser holds a choice as its title, so in a new language "All" would pass for a typed filter.
    languages = st.session_state.setdefault("languages", [visit.language])
    if languages[-1] != visit.language:
        languages.append(visit.language)
    key = f"url-{len(languages)}-{name}-{shown or visit.url[name]}"

    def write() -> None:
        value = st.session_state[key]
        with in_callback():
            go(changes(value) if changes else {name: (value or "").strip()})

    return {"key": key, "on_change": write}


def draw_select(label: str, titles: Mapping[str, str], value: str | None, hint: str = "", **more: Any) -> Any:
    """This draws a select box. Titles come worded, as Streamlit calls `format_func` with no language set."""
    options, hint = list(titles), hint or _("Choose an option")
    index = None if value is None else options.index(value)
    return st.selectbox(label, options, index, lambda key: titles.get(key, key), placeholder=hint, **more)


def draw_segments(label: str, titles: Mapping[str, str], value: str, **more: Any) -> Any:
    return st.segmented_control(
        label, list(titles), default=value, required=True, format_func=titles.__getitem__, **more
    )


def draw_moment(
    visit: Visit, label: str, name: str, value: str, changes: Callable[[str | None], Changes], **more: Any
) -> None:
    """This draws a date and time in the page's zone. The value, and what `changes` is given, are ISO 8601."""
    shown, zone = None, visit.zone
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(value)
        shown = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(zone).replace(tzinfo=None)
    control = bound(visit, name, lambda local: changes(local and stamp(local.replace(tzinfo=zone))), shown)
    st.datetime_input(label, shown, step=FIVE_MINUTES, **control, **more)


def page_of(items: Sequence[T], size: int, key: str) -> Sequence[T]:
    """This returns one page of a long list. Page numbers are drawn only where there are several."""
    pages = -(-len(items) // size)
    page = min(st.pagination(pages, key=key), pages) if pages > 1 else 1
    return items[(page - 1) * size : page * size]
