"""Time charts, with their title and legend."""

import weakref
from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, tzinfo
from html import escape
from typing import Literal

import streamlit as st

from ocimon.tools.kit.result import Chart
from ocimon.ui.widgets.chart_data import GREY, colours_for, datasets_of, mark_colours
from ocimon.ui.widgets.specs import Spec, time_layers, with_datasets

LEGEND_MARKS = 3

_specs: dict[int, dict[Hashable, Spec]] = {}


def time_spec(chart: Chart, zone: tzinfo, colours: Mapping[str, str], brush: bool = False) -> Spec:
    datasets = datasets_of(chart, zone, colours)
    filled = {
        (name, column) for name, frame in datasets.items() for column in frame.columns[frame.count() > 0]
    }
    return with_datasets(time_layers(chart.unit, zone is UTC, brush, frozenset(filled)), datasets)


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
