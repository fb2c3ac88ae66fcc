"""This module draws charts on which a range can be dragged, and what changed in that range."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape

import streamlit as st

from ocimon.core.i18n import _
from ocimon.core.times import Window
from ocimon.tools.kit.result import Chart, Mark, Result
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.url import FILTERS, RANGE, stamp
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.chart_data import GREY
from ocimon.ui.widgets.charts import Look, draw_chart
from ocimon.ui.widgets.colours import colours_on_screen, kept_colours
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.onward import draw_investigate
from ocimon.ui.widgets.pointing import inquiry_during, moved_most
from ocimon.ui.widgets.results import draw_result

_BASELINES = ("before", "yesterday", "last_week", "peers")


def draw_brushable(
    visit: Visit, charts: Sequence[Chart], looks: Sequence[Look], events: Sequence[Mark] = ()
) -> None:
    """The URL keeps the dragged range, and every chart shades it. A page makes this call once."""
    view = (visit.page, *visit.url.only(*FILTERS, *RANGE, "instance", "lines", "pin"))
    colours = kept_colours(view, charts)
    for number, (chart, look) in enumerate(zip(charts, looks, strict=True)):
        shared = replace(look, ranged=not look.large, focus=visit.focus, events=events)
        draw_chart(chart, visit.zone, f"{visit.page}-chart-{number}", shared, colours=colours)
    if events and charts:
        texts = (escape(f"{visit.time(event.start)} {event.label}") for event in events)
        keys = "".join(f'<span><i class="event" style="color:{GREY}"></i>{text}</span>' for text in texts)
        st.html(f'<div class="chart-legend events">{keys}</div>')


def _against(visit: Visit) -> str:
    return visit.url.choice("against", _BASELINES) or "before"


def _changes_in(visit: Visit, focus: Window, instance: str | None = None) -> Loaded[Result]:
    start, end = stamp(focus.start), stamp(focus.end)
    return visit.tool("what_changed", start=start, end=end, against=_against(visit), instances=instance)


def draw_investigate_focus(visit: Visit, focus: Window, key: str, instance: str | None = None) -> None:
    """It is about that instance, the chosen line, or what moved most. The last takes a moment to learn."""
    ocid, metric, is_waiting = instance or visit.subject_id, visit.url.chart_metric, False
    if not ocid:
        loaded = _changes_in(visit, focus)
        ocid = moved_most(loaded.value.rows, metric, colours_on_screen()) if loaded.value else None
        is_waiting = not (loaded.value or loaded.error)
    draw_investigate(inquiry_during(focus, ocid, metric), key, _("Investigate this"), disabled=is_waiting)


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
    against = _against(visit)
    zoomed = visit.url.paused(focus, visit.as_of, visit.zone)
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="range-actions"):
            st.subheader(_("What changed"), anchor=False)
            control = bound(visit, "against")
            draw_select(_("Against"), titles, against, label_visibility="collapsed", width=170, **control)
            st.button(_("Zoom in"), size="small", on_click=go, args=[zoomed])
            draw_investigate_focus(visit, focus, "focus", instance)
            st.button(_("Clear"), size="small", on_click=go, args=[{"focus": None}])
        if result := visit.ready(_changes_in(visit, focus, instance), _("Comparing")):
            draw_result(visit, result, "changes", visible_rows=6, beside=colours_on_screen())
