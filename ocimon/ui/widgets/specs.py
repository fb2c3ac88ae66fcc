"""This module describes the charts in Altair.

A spec holds no data, only the names of datasets. So each is built and validated once, no instance's name is
ever part of an expression, and a refresh redraws in place.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ParamSpec

import altair as alt
import pandas as pd

from ocimon.catalog.entries import Unit
from ocimon.core.i18n import _, current_language, pgettext
from ocimon.ui.widgets.chart_data import GREY

Spec = dict[str, Any]
P = ParamSpec("P")

_GROUPS_AT = -130
_AXIS_WIDTH = 54
"""It has room for "1,000 ms", so that the times of stacked charts line up."""
_LARGE_TYPE = 20
_FOCUS: Spec = {"fill": GREY, "fillOpacity": 0.14, "stroke": GREY, "strokeWidth": 0.7}
_HEAT = ("rgba(135,145,158,0.14)", "rgba(31,131,195,0.45)", "rgba(96,92,226,0.85)", "rgba(204,51,214,1)")
"""Idle is nearly transparent, so it is the quietest colour on either theme."""
_TICK_LABELS = {
    "%": "datum.value + '%'",
    "B/s": "format(datum.value, '~s') + 'B/s'",
    "ms": "datum.label + ' ms'",
    "req/s": "datum.label + '/s'",
}


@dataclass(frozen=True)
class ValueAxis:
    unit: Unit
    top: int = 100
    """An axis of percentages ends here."""
    whole: bool = False
    """The values are counts, so no tick stands between two whole numbers."""
    small: bool = False
    """It has room for only a few ticks."""
    large: bool = False
    """It is read from across a room."""


def _cached_by_language(build: Callable[P, Spec]) -> Callable[P, Spec]:
    cached = cache(lambda _language, *args, **kwargs: build(*args, **kwargs))
    return lambda *args, **kwargs: cached(current_language(), *args, **kwargs)


def with_datasets(layers: Spec, datasets: Mapping[str, pd.DataFrame]) -> Spec:
    """The spec gains those datasets that its layers name, and no other.

    Vega drops a dataset that no layer reads. The next update of it then fails, and the old chart stays.
    """
    # Altair moves the name to the top when all layers share it.
    names = {part["data"]["name"] for part in (layers, *layers["layer"]) if "data" in part}
    return layers | {"datasets": {name: datasets[name] for name in sorted(names)}}


@_cached_by_language
def time_layers(axis: ValueAxis, utc: bool, filled: frozenset[tuple[str, str]], times: bool = True) -> Spec:
    """A layer is left out unless its dataset and column are among those `filled`: Vega warns otherwise."""
    x = _time_axis("time", utc, labels=times, **_type_of(axis))
    colour, thick = alt.Color("colour:N", scale=None), 3.2 if axis.large else 1.7

    def y(column: str) -> alt.Y:
        return _value_axis(column, axis)

    stretches, moments, events = (
        _chart_of(name).encode(x, colour) for name in ("stretch", "moment", "event")
    )
    top, bottom = (alt.ExprRef(f"{edge} - 5 * datum.lane") for edge in (-7, -3))
    band, levels = _chart_of("band").encode(x), _chart_of("levels").encode(y("value"))
    lines = _chart_of("lines").encode(x, colour, detail="line:N")
    behind = _chart_of("behind").encode(x, y("value"), colour, detail="line:N")
    layers = [
        ("span", "time", _chart_of("span").mark_rule(opacity=0).encode(x)),
        ("focus", "time", _chart_of("focus").mark_rect(**_FOCUS).encode(x, x2="to")),
        (
            "stretch",
            "time",
            stretches.mark_rect(y=top, y2=bottom, x2Offset=1, cornerRadius=1).encode(x2="to"),
        ),
        ("moment", "time", moments.mark_rule(strokeDash=[3, 3])),
        ("event", "time", events.mark_point(shape="triangle-down", filled=True, y=-5, size=70, opacity=1)),
        ("band", "low", band.mark_area(color=GREY, opacity=0.22).encode(y("low"), y2="high")),
        ("band", "value", band.mark_line(color=GREY, strokeWidth=1).encode(y("value"))),
        ("behind", "value", behind.mark_line(strokeWidth=1.2, opacity=0.65, strokeDash=[2, 3])),
        ("lines", "peak", lines.mark_line(strokeWidth=1, opacity=0.3).encode(y("peak"))),
        ("lines", "value", lines.mark_line(strokeWidth=thick, strokeJoin="round").encode(y("value"))),
        ("lines", "dot", lines.mark_circle(size=16, opacity=1).encode(y("dot"))),
        ("lines", "peak_dot", lines.mark_circle(size=16, opacity=0.45).encode(y("peak_dot"))),
        ("levels", "value", levels.mark_rule(color=GREY, strokeDash=[5, 4])),
    ]
    drawn = alt.layer(*(layer for dataset, column, layer in layers if (dataset, column) in filled))
    return _finished(drawn.properties(padding={"top": 4, "right": 4, "bottom": 4}))


@_cached_by_language
def heat_layers(lanes: int, utc: bool) -> Spec:
    row = alt.Y("row:Q", axis=None, scale=alt.Scale(domain=[lanes, 0], nice=False))
    legend = alt.Legend(
        title=None,
        orient="top",
        labelExpr="datum.value + '%'",
        gradientThickness=8,
        gradientLength=130,
        values=[0, 50, 100],
        offset=2,
    )
    scale = alt.Scale(domain=[0, 35, 70, 100], range=list(_HEAT), interpolate="rgb", clamp=True)
    colour = alt.Color("value:Q", scale=scale, legend=legend)
    tooltip = [
        alt.Tooltip("who:N", title=_("Instance")),
        alt.Tooltip("value:Q", title=_("Percent"), format=".1f"),
        alt.Tooltip("when:N", title=pgettext("heat map", "Until")),
    ]
    pattern = _("%b %-d %H:%M")
    when = f"{'utc' if utc else 'time'}Format(datum.to, '{pattern}')"
    cells = (
        _chart_of("cells")
        .transform_calculate(bottom="datum.row + 0.92", when=when)
        .mark_rect(cursor="pointer")
        .encode(row, _time_axis("from", utc, orient="top"), colour, y2="bottom", x2="to", tooltip=tooltip)
        .add_params(alt.selection_point("lane", fields=["cell"], toggle=False))
    )
    # The browser resolves this colour, so it follows a change of theme, which reruns nothing.
    text: Spec = {"baseline": "top", "dy": 2, "fontSize": 10, "color": "currentColor"}
    names, groups = (
        _chart_of("lanes").encode(row, text="short:N", tooltip="label:N"),
        _chart_of("groups").encode(row),
    )
    headings = groups.mark_text(align="left", x=_GROUPS_AT, fontWeight=700, **text)
    return _finished(
        alt.layer(
            cells,
            names.mark_text(align="right", x=-4, **text),
            headings.encode(text="short:N", tooltip="group:N"),
            groups.mark_rule(color=GREY, x=_GROUPS_AT, x2="width"),
        )
    )


def _type_of(axis: ValueAxis) -> Spec:
    return {"labelFontSize": _LARGE_TYPE, "labelLimit": 0} if axis.large else {}


def _chart_of(dataset: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(dataset))


def _finished(chart: alt.LayerChart | alt.FacetChart) -> Spec:
    """Streamlit sizes and themes the chart, and describes it as a whole to screen readers.

    Its theme would give every mark a tooltip of raw fields.
    """
    return chart.to_dict() | {"config": {"mark": {"aria": False, "tooltip": None}}}


def _time_axis(column: str, utc: bool, **axis: Any) -> alt.X:
    """Vega knows two zones, the browser's and UTC; they are the two that the page offers."""
    prefix = "utc" if utc else ""
    midnight = f"{prefix}hours(datum.value) + {prefix}minutes(datum.value) == 0"
    # The first tick has its date too, or a chart within one day would not say which.
    day, day_and_time = _("%b %-d"), _("%b %-d, %H:%M")
    pattern = f"{midnight} ? '{day}' : datum.index == 0 ? '{day_and_time}' : '%H:%M'"
    room = 220 if "labelFontSize" in axis else 110
    return alt.X(f"{column}:T", title=None, scale=alt.Scale(type="utc" if utc else "time")).axis(
        labelExpr=f"{prefix or 'time'}Format(datum.value, {pattern})",
        tickCount=alt.ExprRef(f"max(2, width / {room})"),
        labelFlush=True,
        labelPadding=6,
        grid=False,
        **axis,
    )


def _value_axis(column: str, axis: ValueAxis) -> alt.Y:
    ticks: Spec = {"tickCount": 2 if axis.small else 3}
    scale = alt.Scale(zero=True)
    if axis.unit == "%":
        parts = 2 if axis.small else 4
        ticks = {"values": [axis.top * part / parts for part in range(parts + 1)]}
        scale = alt.Scale(domain=[0, axis.top], clamp=True)
    elif axis.whole:  # A count that stays at zero would otherwise be drawn halfway up.
        ticks["tickMinStep"] = 1
        scale = alt.Scale(domain=alt.DomainUnionWith(unionWith=[0, 2]), nice=True)
    ticks |= _type_of(axis)
    label = _TICK_LABELS.get(axis.unit, "datum.label")
    drawn = alt.Axis(labelExpr=label, minExtent=_AXIS_WIDTH, labelPadding=6, labelFlush=False, **ticks)
    return alt.Y(f"{column}:Q", title=None, scale=scale, axis=drawn)
