"""This module draws time charts, with their title and legend."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from html import escape
from typing import Literal

import streamlit as st

from ocimon.catalog.realms import is_of_an_instance
from ocimon.server.internals import arrow_bytes
from ocimon.tools.kit.result import Chart
from ocimon.ui.state.built import built_once
from ocimon.ui.widgets.chart_data import (
    GREY,
    EventMark,
    colour_of,
    colours_for,
    counts_things,
    datasets_of,
    mark_colours,
    values_of,
)
from ocimon.ui.widgets.specs import Spec, ValueAxis, time_layers, with_datasets

LEGEND_MARKS = 3
_PERCENT_TOPS = (2, 8, 20)
_SMALL = 120
_STACKED_HEIGHT, _TIMES_HEIGHT = 76, 18


def time_spec(
    chart: Chart,
    zone: tzinfo,
    colours: Mapping[str, str],
    brush: bool = False,
    *,
    small: bool = False,
    times: bool = True,
) -> Spec:
    axis = replace(_axis_of(chart), small=small)
    if axis.top < 100:  # A level far above every value would flatten them, so it is left out.
        chart = chart.model_copy(update={"levels": [one for one in chart.levels if one.value <= axis.top]})
    datasets = datasets_of(chart, zone, colours)
    filled = {
        (name, column) for name, frame in datasets.items() for column in frame.columns[frame.count() > 0]
    }
    return with_datasets(time_layers(axis, zone is UTC, brush, frozenset(filled), times), datasets)


def _axis_of(chart: Chart) -> ValueAxis:
    """An instance's percentage is of its size. A service's may be an error rate, where 3% is a lot."""
    ids = [series.id for series in chart.series if not series.behind]
    if chart.unit != "%" or not ids or any(not ocid or is_of_an_instance(ocid) for ocid in ids):
        return ValueAxis(chart.unit, whole=counts_things(chart))
    highest = max(values_of(chart), default=0)
    return ValueAxis("%", next((top for top in _PERCENT_TOPS if highest <= top), 100))


def _encoded(spec: Spec) -> Spec:
    """Streamlit would encode the datasets again for each viewer."""
    return spec | {"datasets": {name: arrow_bytes(frame) for name, frame in spec["datasets"].items()}}


def _legend(chart: Chart, colours: Mapping[str, str]) -> str:
    """The legend is HTML, because Vega's legends do not wrap."""
    shades = mark_colours(chart)
    keys = [
        ("behind" if series.behind else "line", colour_of(series, chart, colours), series.label)
        for series in chart.series
    ]
    keys += [("area", GREY, chart.band.label)] if chart.band else []
    named = [mark for mark in chart.marks if not isinstance(mark, EventMark)]
    marks = dict.fromkeys(("area" if m.end else "moment", shades[m.label], m.label) for m in named)
    keys += list(marks)[-LEGEND_MARKS:]
    legend = "".join(
        f'<span><i class="{kind}" style="color:{colour}"></i>{escape(label)}</span>'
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
    times: bool = True,
    colours: Mapping[str, str] | None = None,
    on_brush: Callable[[], None] | Literal["ignore"] = "ignore",
) -> None:
    colours = colours or colours_for([chart])
    brush, look = callable(on_brush), {"small": height < _SMALL, "times": times}
    cache_key = f"{zone} {brush} {look} {colours} {chart.model_dump_json(warnings=False)}"
    zone_name = chart.end.astimezone(zone).tzname() if times else ""
    title = f"<div><b>{escape(chart.title)}</b> <small>{zone_name}</small></div>"
    with st.container(gap=None):
        keys = _legend(chart, colours) if legend else ""
        st.html(f'<div class="chart-title">{title}{keys}</div>')
        st.vega_lite_chart(
            spec=built_once(cache_key, lambda: _encoded(time_spec(chart, zone, colours, brush, **look))),
            height=height,
            key=key,
            on_select=on_brush,
            selection_mode="brush" if brush else None,
            alt=chart.title,
        )


def draw_stack(charts: Sequence[Chart], zone: tzinfo, key: str) -> None:
    """Small charts of one time stand one above another, so that the eye finds what came first.

    The first and the last have the times. A legend is repeated only where it has something new.
    """
    colours, explained = colours_for(charts), set[str]()
    for number, chart in enumerate(charts):
        times = number in (0, len(charts) - 1)
        unnamed = (one for one in chart.series if not chart.title.startswith(one.label))
        labels = {one.label for one in (*unnamed, chart.band, *chart.marks) if one}
        height, legend = _STACKED_HEIGHT + (_TIMES_HEIGHT if times else 0), not labels <= explained
        draw_chart(chart, zone, f"{key}-{number}", height=height, legend=legend, times=times, colours=colours)
        explained |= labels
