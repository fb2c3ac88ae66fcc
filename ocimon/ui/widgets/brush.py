"""This module draws charts on which a range can be dragged, and what changed in that range."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from html import escape

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.times import MINUTE, floor
from ocimon.tools.kit.result import Chart, Mark
from ocimon.ui.state.url import FILTERS, RANGE, stamp
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.chart_data import GREY
from ocimon.ui.widgets.charts import Line, Look, draw_chart
from ocimon.ui.widgets.colours import colours_on_screen, kept_colours
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.onward import draw_investigate
from ocimon.ui.widgets.results import draw_result

_RELAY = """
export default ({ setTriggerValue }) => {
  const relay = (event) => setTriggerValue("action", event.detail)
  addEventListener("chart-action", relay)
  return () => removeEventListener("chart-action", relay)
}
"""
_ACTIONS = "chart-actions"


def draw_brushable(
    visit: Visit, charts: Sequence[Chart], looks: Sequence[Look], events: Sequence[Mark] = ()
) -> None:
    """The URL keeps the dragged range, and every chart shades it. A page makes this call once."""
    view = (visit.page, *visit.url.only(*FILTERS, *RANGE, "instance", "lines", "pin"))
    colours = kept_colours(view, charts)
    for number, (chart, look) in enumerate(zip(charts, looks, strict=True)):
        shared = replace(look, ranged=not look.large, focus=visit.focus, events=events)
        draw_chart(chart, visit.zone, f"{visit.page}-chart-{number}", shared, colours=colours)
    lines = {label: line for look in looks for label, line in look.lines.items()}
    relay = st.components.v2.component("chart_actions", js=_RELAY)
    relay(key=_ACTIONS, on_action_change=partial(_act, lines))
    if events and charts:
        texts = (escape(f"{visit.time(event.start)} {event.label}") for event in events)
        keys = "".join(f'<span><i class="event" style="color:{GREY}"></i>{text}</span>' for text in texts)
        st.html(f'<div class="chart-legend events">{keys}</div>')


def _act(lines: Mapping[str, Line]) -> None:
    """The browser names a line or a range. A line that a refresh has since taken away is passed over."""
    match st.session_state[_ACTIONS].get("action"):
        case {"line": str(label)} if label in lines:
            go(lines[label].changes or {})
        case {"range": [int() | float() as one, int() | float() as other]}:
            start, end = sorted(datetime.fromtimestamp(edge / 1000, UTC) for edge in (one, other))
            start = floor(start + MINUTE / 2, MINUTE)
            end = max(floor(end + MINUTE / 2, MINUTE), start + MINUTE)
            go({"focus": f"{stamp(start)}/{stamp(end)}"})


def draw_changes(visit: Visit, instance: str | None = None) -> None:
    focus = visit.focus
    if focus is None:
        st.caption(_("Drag across a chart to see what changed in that time."))
        return
    titles = {
        "before": _("against before"),
        "yesterday": _("against yesterday"),
        "last_week": _("against last week"),
        "peers": _("against peers"),
    }
    against = visit.url.choice("against", titles) or "before"
    zoomed = visit.url.paused(focus, visit.as_of, visit.zone)
    start, end = stamp(focus.start), stamp(focus.end)
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="range-actions"):
            st.subheader(_("What changed"), anchor=False)
            control = bound(visit, "against")
            draw_select(_("Against"), titles, against, label_visibility="collapsed", width=170, **control)
            st.button(_("Zoom in"), size="small", on_click=go, args=[zoomed])
            draw_investigate({"resource": instance, "start": start, "end": end}, "focus")
            st.button(_("Clear"), size="small", on_click=go, args=[{"focus": None}])
        loaded = visit.tool("what_changed", start=start, end=end, against=against, instances=instance)
        if result := visit.ready(loaded, _("Comparing")):
            draw_result(visit, result, "changes", visible_rows=6, beside=colours_on_screen())
