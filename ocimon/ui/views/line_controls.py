"""This module reads from the URL which lines the user wants, and draws the controls that change that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import streamlit as st

from ocimon.catalog.fleet import Resource
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, pgettext
from ocimon.core.text import fold
from ocimon.tools.kit.selection import UnknownName, find, kind_title
from ocimon.ui import plain
from ocimon.ui.standings import TAG
from ocimon.ui.state.url import Changes
from ocimon.ui.state.visit import Visit, go, in_callback, open_instance
from ocimon.ui.views.fleet_data import Past
from ocimon.ui.views.lines import LINES
from ocimon.ui.widgets.controls import bound, draw_select

_FIELDS = ("compartment", "pool", "region")
_TYPED = "pin-typed"


@dataclass(frozen=True)
class Chosen:
    pins: Sequence[str]
    """These are all the pins, including those that the filters hide."""
    pinned: Sequence[str]
    isolated: str | None
    problems: Sequence[str]


def grouping(visit: Visit) -> str | None:
    by = visit.url["lines"]
    if fold(by).startswith(TAG) and len(by) > len(TAG):
        return TAG + by[len(TAG) :]
    return visit.url.choice("lines", (*_FIELDS, f"{TAG}KEY"))


def chosen_lines(visit: Visit, past: Past) -> Chosen:
    """A pin outlives its instance and the filters, so one that cannot be drawn spoils nothing else."""
    problems = []

    def found(text: str, among: Mapping[str, Resource]) -> list[str]:
        try:
            return [one.id for one in find(past.fleet, text, among)]
        except UnknownName as error:
            problems.append(str(error))
            return []

    typed = visit.url.listed("pin")
    pins = list(dict.fromkeys(ocid for text in typed for ocid in found(text, past.fleet.instances)))
    if len(pins) > LINES:
        problems.append(_("At most {count:,} instances can be pinned.", count=LINES))
    # A line that was clicked in an answer may be a service's.
    lines = found(visit.url["line"], past.fleet.resources) if visit.url["line"] else []
    isolated = next((ocid for ocid in lines if ocid in past.ids), None)
    return Chosen(pins[:LINES], [ocid for ocid in pins[:LINES] if ocid in past.ids], isolated, problems)


def draw_line_controls(visit: Visit, past: Past, chosen: Chosen) -> None:
    by = grouping(visit)
    tags = [TAG + key for key in past.tag_keys] + ([by] if by and by not in _FIELDS else [])
    kinds = {name: kind_title(name) for name in ("instance", *_FIELDS)}
    kinds |= {tag: _("{key} tag", key=tag.removeprefix(TAG)) for tag in tags}
    titles = {name: _("A line per {kind}", kind=kind) for name, kind in kinds.items()}
    control = bound(
        visit, "lines", lambda name: {"lines": None if name == "instance" else name, "line": None}
    )
    draw_select(_("Lines"), titles, by or "instance", label_visibility="collapsed", width=200, **control)
    if by:
        return
    if ocid := chosen.isolated:
        name, is_pinned = plain.literal(past.fleet.labels[ocid]), ocid in chosen.pins
        st.button(_("Open {name}", name=name), "open-line", size="small", on_click=open_instance, args=[ocid])
        label = pgettext("line", "Unpin") if is_pinned else pgettext("line", "Pin")
        st.button(label, "pin-line", size="small", on_click=_toggle_pin, args=[chosen.pins, ocid])
        st.button(_("Show all lines"), "all-lines", size="small", on_click=go, args=[{"line": None}])
    else:
        _draw_pins(visit, past, chosen)


def _draw_pins(visit: Visit, past: Past, chosen: Chosen) -> None:
    label = _("Pinned: {count:,}", count=len(chosen.pins)) if chosen.pins else pgettext("line", "Pin")
    with st.popover(label, icon=":material/keep:", size="small", type="tertiary", key="pins"):
        hint = _("Name, OCID, private IP or host name")
        typed = {"key": _TYPED, "on_change": _pin_typed, "args": (past, chosen.pins)}
        st.text_input(_("Always draw this instance"), placeholder=hint, width=280, **typed)  # type: ignore[call-overload]
        for ocid in chosen.pins:
            unpin = _("Unpin {name}", name=plain.literal(past.fleet.labels[ocid]))
            st.button(unpin, f"unpin-{ocid}", size="small", on_click=_toggle_pin, args=[chosen.pins, ocid])
        if len(chosen.pinned) < len(chosen.pins):
            st.caption(_("A pinned instance is drawn only while it is within the filters and the range."))
        if visit.url["pin"]:
            st.button(_("Unpin all"), size="small", type="tertiary", on_click=go, args=[{"pin": None}])


def _pinning(ids: Sequence[str]) -> Changes:
    if len(ids) > LINES:
        raise InputError(_("At most {count:,} instances can be pinned.", count=LINES))
    return {"pin": ",".join(ids)}


def _toggle_pin(pins: Sequence[str], ocid: str) -> None:
    with in_callback():
        go(_pinning([pin for pin in pins if pin != ocid] if ocid in pins else [*pins, ocid]))


def _pin_typed(past: Past, pins: Sequence[str]) -> None:
    if text := st.session_state[_TYPED].strip():
        with in_callback():
            found = [one.id for one in find(past.fleet, text, past.fleet.instances)]
            go(_pinning(list(dict.fromkeys([*pins, *found]))))
            st.session_state[_TYPED] = ""
