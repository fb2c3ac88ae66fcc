"""This module draws charts on which a range can be dragged, and what changed in that range."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from html import escape

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.times import MINUTE, ceil, floor
from ocimon.tools.kit.result import Chart, Mark
from ocimon.ui.state.url import stamp
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.chart_data import EventMark, colours_for
from ocimon.ui.widgets.charts import draw_chart
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.onward import draw_investigate
from ocimon.ui.widgets.results import draw_result


def draw_brushable(
    visit: Visit, charts: Sequence[Chart], height: int, lesser: int | None = None, events: Sequence[Mark] = ()
) -> None:
    """A chart of anything but percentages has the `lesser` height, if one is given."""
    colours, focus = colours_for(charts), visit.focus
    marks: list[Mark] = [EventMark(label=event.label, start=event.start) for event in events]
    marks += [Mark(label=_("Selected"), start=focus.start, end=focus.end)] if focus else []
    for number, chart in enumerate(charts):
        # The URL keeps the range, and every chart shades it. A new key wipes the brush that made it.
        key = f"{visit.page}-chart-{number}-{visit.url['focus']}"
        draw_chart(
            chart.model_copy(update={"marks": [*chart.marks, *marks]}) if marks else chart,
            visit.zone,
            key,
            height=height if chart.unit == "%" else lesser or height,
            colours=colours,
            on_brush=partial(_brushed, key),
        )
    if events and charts:
        texts = (escape(f"{visit.time(event.start)} {event.label}") for event in events)
        keys = "".join(f'<span><i class="event"></i>{text}</span>' for text in texts)
        st.html(f'<div class="chart-legend events">{keys}</div>')


def _brushed(key: str) -> None:
    if edges := st.session_state[key]["selection"].get("brush", {}).get("time"):
        start, end = sorted(datetime.fromtimestamp(edge / 1000, UTC) for edge in edges)
        go({"focus": f"{stamp(floor(start, MINUTE))}/{stamp(ceil(end, MINUTE))}"})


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
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.subheader(_("What changed"), anchor=False)
            control = bound(visit, "against")
            draw_select(_("Against"), titles, against, label_visibility="collapsed", width=170, **control)
            st.button(_("Zoom in"), size="small", on_click=go, args=[zoomed])
            draw_investigate({"resource": instance, "start": start, "end": end}, "focus")
            st.button(_("Clear"), size="small", on_click=go, args=[{"focus": None}])
        loaded = visit.tool("what_changed", start=start, end=end, against=against, instances=instance)
        if result := visit.ready(loaded, _("Comparing")):
            draw_result(visit, result, "changes", visible_rows=6)
