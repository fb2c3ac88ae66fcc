"""Time charts.

The specs are plain Vega-Lite, which the tests validate: Altair would do so on every draw, at a cost. Names
and times stay in the data, so no name is ever part of an expression and a refresh redraws in place.
"""

import weakref
from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, tzinfo
from html import escape
from typing import Any, Literal

import streamlit as st

from ocimon.metric import Unit
from ocimon.tools.result import Chart
from ocimon.ui.chart_data import ALERT, GREY, colours_for, datasets_of, mark_colours

Spec = dict[str, Any]

LEGEND_MARKS = 3
PADDING = {"top": 8, "right": 4, "bottom": 4}

_specs: dict[int, dict[Hashable, Spec]] = {}


def time_axis(field: str, zone: tzinfo) -> Spec:
    """Vega knows two zones, the browser's and UTC; they are the two that the page offers."""
    kind, prefix = ("utc", "utc") if zone is UTC else ("time", "")
    midnight = f"{prefix}hours(datum.value) + {prefix}minutes(datum.value) == 0"
    return {
        "field": field,
        "type": "temporal",
        "title": None,
        "scale": {"type": kind},
        "axis": {
            "labelExpr": f"{kind}Format(datum.value, {midnight} ? '%b %-d' : '%H:%M')",
            "tickCount": {"expr": "max(2, width / 110)"},
            "labelFlush": True,
            "labelPadding": 6,
            "grid": False,
        },
    }


def _value_axis(field: str, unit: Unit) -> Spec:
    label = {"%": "datum.value + '%'", "B/s": "format(datum.value, '~s') + 'B/s'"}.get(unit, "datum.label")
    ticks = {"values": [0, 25, 50, 75, 100]} if unit == "%" else {"tickCount": 3}
    return {
        "field": field,
        "type": "quantitative",
        "title": None,
        "scale": {"domain": [0, 100], "clamp": True} if unit == "%" else {"zero": True},
        "axis": {"labelExpr": label, "minExtent": 40, "labelPadding": 6, "labelFlush": False, **ticks},
    }


def time_spec(chart: Chart, zone: tzinfo, colours: Mapping[str, str], brush: bool = False) -> Spec:
    def layer(data: str, mark: Spec, y: str = "", x: str = "time", **encoding: Spec) -> Spec:
        encoding |= {"x": time_axis(x, zone)} if x else {}
        encoding |= {"y": _value_axis(y, chart.unit)} if y else {}
        return {"data": {"name": data}, "mark": mark | {"aria": False}, "encoding": encoding}

    colour: Spec = {"field": "colour", "type": "nominal", "scale": None}
    own: Spec = {"color": colour, "detail": {"field": "line"}}
    below = {"expr": "scale('y', datum.value) > height - 16 ? -13 : 3"}
    level_label = {"type": "text", "color": GREY, "align": "left", "baseline": "top", "dx": 4, "dy": below}
    hover = layer(
        "moments",
        {"type": "rect", "color": GREY, "cursor": "crosshair" if brush else "default"},
        x="from",
        x2={"field": "to"},
        tooltip={"field": "tip"},
        opacity={"condition": {"param": "hover", "empty": False, "value": 0.35}, "value": 0},
    )
    hover["params"] = [
        {"name": "hover", "select": {"type": "point", "on": "pointerover", "clear": "pointerout"}}
    ]
    seen: Spec = {"field": "seen", "type": "quantitative", "scale": None}
    begins = layer("marks", {"type": "rule", "strokeDash": [3, 3]}, opacity=seen, color=colour)
    if brush:
        interval = {
            "type": "interval",
            "encodings": ["x"],
            "zoom": False,
            "mark": {"fill": ALERT, "strokeOpacity": 0},
        }
        begins["params"] = [{"name": "brush", "select": interval}]
    layers = [
        layer("marks", {"type": "rect", "fillOpacity": 0.14}, x2={"field": "to"}, opacity=seen, color=colour),
        begins,
        layer("band", {"type": "area", "color": GREY, "opacity": 0.22}, "low", y2={"field": "high"}),
        layer("band", {"type": "line", "color": GREY, "strokeWidth": 1}, "value"),
        layer("lines", {"type": "line", "strokeWidth": 1, "opacity": 0.45}, "peak", **own),
        layer("lines", {"type": "line", "strokeWidth": 1.7, "strokeJoin": "round"}, "value", **own),
        layer("lines", {"type": "circle", "size": 16, "opacity": 1}, "dot", **own),
        layer("lines", {"type": "circle", "size": 16, "opacity": 0.45}, "peak_dot", **own),
        layer("levels", {"type": "rule", "color": GREY, "strokeDash": [5, 4]}, "value", x=""),
        layer("levels", level_label, "value", text={"field": "label"}),
        hover,
    ]
    datasets = {name: frame for name, frame in datasets_of(chart, zone, colours).items() if not frame.empty}

    def has_data(drawn: Spec) -> bool:
        frame, y = datasets.get(drawn["data"]["name"]), drawn["encoding"].get("y")
        return frame is not None and (y is None or bool(frame[y["field"]].notna().any()))

    return {"datasets": datasets, "layer": [*filter(has_data, layers)], "padding": PADDING}


def _kept_spec(chart: Chart, zone: tzinfo, colours: Mapping[str, str], brush: bool) -> Spec:
    """Built once for all the viewers and reruns that draw this very chart, and dropped along with it."""
    if id(chart) not in _specs:
        _specs[id(chart)] = {}
        weakref.finalize(chart, _specs.pop, id(chart), None)
    kept, key = _specs[id(chart)], (zone, brush, *colours.items())
    if key not in kept:
        kept[key] = time_spec(chart, zone, colours, brush)
    return kept[key]


def _title(chart: Chart, zone: tzinfo) -> str:
    zone_name = chart.end.astimezone(zone).tzname()
    return f"<div><b>{escape(chart.title)}</b> <small>{zone_name}</small></div>"


def _legend(chart: Chart, colours: Mapping[str, str]) -> str:
    """As HTML, because Vega's legends do not wrap."""
    shades = mark_colours(chart)
    keys = [("line", colours[series.label], series.label) for series in chart.series]
    keys += [("area", GREY, chart.band.label)] if chart.band else []
    keys += [*{("area" if m.end else "moment", shades[m.label], m.label): 0 for m in chart.marks}][
        -LEGEND_MARKS:
    ]
    legend = "".join(
        f'<span><i class="{kind}" style="background:{colour}"></i>{escape(label)}</span>'
        for kind, colour, label in keys
    )
    return f'<div class="chart-legend">{legend}</div>'


def draw_chart(
    chart: Chart,
    zone: tzinfo,
    key: str,
    *,
    height: int = 190,
    legend: bool = True,
    colours: Mapping[str, str] | None = None,
    on_brush: Callable[[], None] | Literal["ignore"] = "ignore",
) -> None:
    colours = colours or colours_for([chart])
    brush = callable(on_brush)
    with st.container(gap=None):
        keys = _legend(chart, colours) if legend else ""
        st.html(f'<div class="chart-title">{_title(chart, zone)}{keys}</div>')
        st.vega_lite_chart(
            spec=_kept_spec(chart, zone, colours, brush),
            height=height,
            key=key,
            on_select=on_brush,
            selection_mode="brush" if brush else None,
            alt=chart.title,
        )
