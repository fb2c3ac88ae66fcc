"""Charts on which a range can be dragged, and what changed in that range."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import streamlit as st

from ocimon.core.times import MINUTE, ceil, floor
from ocimon.tools.kit.result import Chart, Mark
from ocimon.ui.state.address import stamp
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import draw_chart
from ocimon.ui.widgets.controls import bound
from ocimon.ui.widgets.results import draw_result

_AGAINST = ("before", "yesterday", "last_week", "peers")


def draw_brushable(visit: Visit, charts: Sequence[Chart], height: int) -> None:
    colours, focus = colours_for(charts), visit.focus
    chosen = [Mark(label="Selected", start=focus.start, end=focus.end)] if focus else []
    for number, chart in enumerate(charts):
        # The URL keeps the range, and every chart shades it. A new key wipes the brush that made it.
        key = f"{visit.page}-chart-{number}-{visit.address['focus']}"
        draw_chart(
            chart.model_copy(update={"marks": [*chart.marks, *chosen]}) if focus else chart,
            visit.zone,
            key,
            height=height if chart.unit == "%" else 2 * height // 3,
            colours=colours,
            on_brush=partial(_brushed, key),
        )


def _brushed(key: str) -> None:
    if edges := st.session_state[key]["selection"].get("brush", {}).get("time"):
        start, end = sorted(datetime.fromtimestamp(edge / 1000, UTC) for edge in edges)
        go({"focus": f"{stamp(floor(start, MINUTE))}/{stamp(ceil(end, MINUTE))}"})


def draw_changes(visit: Visit, instance: str | None = None) -> None:
    focus = visit.focus
    if focus is None:
        st.caption("Drag across a chart to see what changed in that time.")
        return
    against = visit.address.choice("against", _AGAINST) or _AGAINST[0]
    zoomed = visit.address.paused(focus, visit.as_of, visit.zone)
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.subheader("What changed", anchor=False)
            st.selectbox(
                "Against",
                _AGAINST,
                _AGAINST.index(against),
                format_func=lambda option: f"against {option.replace('_', ' ')}",
                label_visibility="collapsed",
                width=170,
                **bound(visit, "against"),
            )
            st.button("Zoom in", size="small", on_click=go, args=[zoomed])
            st.button("Clear", size="small", on_click=go, args=[{"focus": None}])
        start, end = stamp(focus.start), stamp(focus.end)
        loaded = visit.tool("what_changed", start=start, end=end, against=against, instances=instance)
        if result := visit.ready(loaded, "Comparing"):
            draw_result(visit, result, "changes", visible_rows=6)
