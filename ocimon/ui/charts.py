"""Time charts.

The specs are plain Vega-Lite, which the tests validate: Altair would do so on every draw, at a cost. Names
and times stay in the data, so no name is ever part of an expression and a refresh redraws in place.
"""

import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import UTC, tzinfo
from html import escape
from itertools import cycle
from typing import Any, Literal

import pandas as pd
import streamlit as st

from ocimon.metric import Unit
from ocimon.times import FIVE_MINUTES, clock_time
from ocimon.tools.numbers import format_value
from ocimon.tools.result import Chart

Spec = dict[str, Any]

# After Okabe and Ito's colour-blind-safe set, with its yellow and black changed to show on both themes.
PALETTE = ("#1F83C3", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8A63D2", "#A39B00")
GREY = "#87919E"
ALERT = "#D55E00"
LEGEND_MARKS = 3
PADDING = {"top": 8, "right": 4, "bottom": 4}

_specs: dict[int, dict[Hashable, Spec]] = {}


def colours_for(charts: Iterable[Chart]) -> dict[str, str]:
    """By label, so that an instance has one colour in all of them."""
    labels = dict.fromkeys(series.label for chart in charts for series in chart.series)
    return dict(zip(labels, cycle(PALETTE), strict=False))


def _shades(chart: Chart) -> dict[str, str]:
    """A colour for each kind of mark, so that an anomaly and an alarm can be told apart."""
    return dict(
        zip(dict.fromkeys(mark.label for mark in chart.marks), cycle((ALERT, *PALETTE[-2:])), strict=False)
    )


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


def milliseconds(moments: Iterable[Any]) -> "pd.Index[float]":
    return (pd.to_datetime(list(moments), utc=True) - pd.Timestamp(0, tz=UTC)) / pd.Timedelta("1ms")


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


def _tooltips(chart: Chart, zone: tzinfo) -> list[str]:
    def show(value: float | None) -> str:
        return "no data" if value is None else format_value(value, chart.unit)

    tips = []
    for at, moment in enumerate(chart.times):
        lines = [clock_time(moment, zone)]
        for series in chart.series:
            peak = series.peaks[at] if series.peaks else None
            lines.append(f"{series.label}: {show(series.values[at])}")
            if peak not in (None, series.values[at]):
                lines[-1] += f", max {show(peak)}"
        if (band := chart.band) and band.low[at] is not None:
            lines.append(
                f"{band.label}: {show(band.middle[at])}, {show(band.low[at])} to {show(band.high[at])}"
            )
        before = chart.times[at - 1] if at else chart.start
        lines += [m.label for m in chart.marks if m.start <= moment and (m.end or m.start) > before]
        tips.append("\n".join(lines))
    return tips


def _at_own_pace(line: pd.DataFrame) -> pd.DataFrame:
    """What reports every few minutes, as the hypervisor does, has no gap between two reports on time."""
    reported = line["time"].where(line["value"].notna())
    usual = (
        min(reported.dropna().diff().median(), FIVE_MINUTES.total_seconds() * 1000)
        if reported.count() > 2
        else 0
    )
    return line[reported.notna() | ~(reported.bfill() - reported.ffill() <= usual)]


def _datasets(chart: Chart, zone: tzinfo, colours: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    start, end = milliseconds([chart.start, chart.end])
    times = pd.Series(milliseconds(chart.times)).clip(start, end)

    def numbers(values: list[float | None] | None) -> "pd.Series[float]":
        return pd.Series(values, index=times.index, dtype="float64")

    lines, shades = [], _shades(chart)
    for number, series in enumerate(chart.series):
        line = _at_own_pace(
            pd.DataFrame({"time": times, "value": numbers(series.values), "peak": numbers(series.peaks)})
        )
        values = line["value"]
        # A line needs two points; one between gaps is drawn as a dot.
        alone = values.where(values.shift().isna() & values.shift(-1).isna())
        lines.append(
            line.assign(
                dot=alone,
                peak_dot=line["peak"].where(alone.notna()),
                line=number,
                colour=colours[series.label],
            )
        )
    band = {"value": "middle", "low": "low", "high": "high"}
    band_values = {name: numbers(getattr(chart.band, edge, None)) for name, edge in band.items()}
    return {
        "lines": pd.concat(lines, ignore_index=True) if lines else pd.DataFrame(),
        "band": _at_own_pace(pd.DataFrame({"time": times, **band_values})),
        "moments": pd.DataFrame(
            {
                "from": ((times + times.shift()) / 2).fillna(times),
                "to": ((times + times.shift(-1)) / 2).fillna(end),
                "tip": _tooltips(chart, zone),
            }
        ),
        "levels": pd.DataFrame(
            # Side by side, because levels that lie close would write over each other.
            level.model_dump() | {"time": start + (end - start) * place / len(chart.levels)}
            for place, level in enumerate(chart.levels)
        ),
        # The first is unseen. It stretches the charts of a page over one time, wherever their data ends.
        "marks": pd.DataFrame(
            [(start, end, 0.0, ALERT)]
            + [
                (max(begins, start), min(ends, end), 1.0, shades[mark.label])
                for mark in chart.marks
                for begins, ends in [milliseconds([mark.start, mark.end or mark.start])]
                if ends >= start and begins <= end
            ],
            columns=["time", "to", "seen", "colour"],
        ),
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
    datasets = {name: frame for name, frame in _datasets(chart, zone, colours).items() if not frame.empty}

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
    shades = _shades(chart)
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
