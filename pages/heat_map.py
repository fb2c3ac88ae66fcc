"""This page shows every instance by time, grouped by compartment."""

import streamlit as st

from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, one_of
from ocimon.tools.kit.charts import capitalized
from ocimon.ui.state.visit import current, open_instance
from ocimon.ui.views.heat import ROW_HEIGHT, heat_map, heat_spec
from ocimon.ui.widgets.controls import bound, draw_segments, draw_select
from ocimon.ui.widgets.results import draw_footnotes

visit = current()
name = visit.url["metric"].lower() or next(iter(LIVE_METRICS))
if name not in LIVE_METRICS:
    raise InputError(
        _(
            'This link asks for the metric "{name}", but the heat map shows {metrics}.',
            name=name,
            metrics=one_of(LIVE_METRICS),
        )
    )
controls = st.container(horizontal=True, vertical_alignment="center")
with controls:
    titles = {key: capitalized(metric.title) for key, metric in LIVE_METRICS.items()}
    draw_segments(_("Metric"), titles, name, label_visibility="collapsed", **bound(visit, "metric"))
heat = visit.ready(visit.read(heat_map, LIVE_METRICS[name]), _("Reading history"), 500)
if heat and heat.cells.empty:
    if not heat.result.incomplete:
        st.info(_("No instance reported in this range. Widen the range or the filters."))
elif heat:
    ids = heat.cells["id"]

    def clicked() -> None:
        for point in st.session_state["heat"]["selection"]["lane"]:
            if point.get("cell") in ids.index:
                open_instance(ids[point["cell"]])

    def chosen() -> None:
        if ocid := st.session_state["heat-open"]:
            open_instance(ocid)

    with controls:
        st.markdown(f"**{heat.title}**")
        # A keyboard cannot reach a cell, so the instance of each row's hottest cell is also listed.
        hottest = heat.cells.loc[heat.cells.groupby("row")["value"].idxmax()]
        names, label = dict(zip(hottest["id"], hottest["who"], strict=True)), _("Open an instance")
        look = {"label_visibility": "collapsed", "width": 200}
        draw_select(label, names, None, label, key="heat-open", on_change=chosen, **look)
    st.caption(
        _("A row marked +N shows the highest of several. Blank is no data. A click opens the instance.")
    )
    spec = heat_spec(heat, visit.zone)
    height = 80 + ROW_HEIGHT * heat.row_count
    st.vega_lite_chart(spec=spec, height=height, key="heat", on_select=clicked, alt=heat.title)
if heat:
    draw_footnotes(visit, heat.result, "heat")
