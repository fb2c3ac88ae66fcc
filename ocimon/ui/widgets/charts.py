"""This module draws time charts, with their title and legend."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from html import escape

import streamlit as st

from ocimon.catalog.realms import is_of_an_instance
from ocimon.core.i18n import _, pgettext
from ocimon.core.times import Window
from ocimon.server.internals import arrow_bytes
from ocimon.tools.kit.result import Chart, Level, Mark
from ocimon.ui.state.built import built_once
from ocimon.ui.state.url import Changes
from ocimon.ui.widgets.chart_data import (
    GREY,
    SEVERITIES,
    colour_of,
    colours_for,
    counts_things,
    datasets_of,
    has_noise,
    mark_colours,
    shape_of,
    values_of,
)
from ocimon.ui.widgets.readout import readout_of
from ocimon.ui.widgets.specs import Spec, ValueAxis, time_layers, with_datasets

LEGEND_MARKS = 3
_PERCENT_TOPS = (2, 8, 20)
_SMALL = 150
_STACKED_HEIGHT, _TIMES_HEIGHT = 76, 18


@dataclass(frozen=True)
class Line:
    """A Line is what a page adds to one of a chart's series."""

    why: str = ""
    changes: Changes | None = None
    """A click makes these changes to the URL. Without any, it isolates the line in the browser alone."""
    isolated: bool = False
    alarms: Sequence[Mark] = ()
    """These are strips on the chart, the gravest first. The line's legend entry is their key."""


@dataclass(frozen=True)
class Look:
    height: int = 190
    legend: bool = True
    times: bool = True
    large: bool = False
    """It is on a wall."""
    smooth: bool = False
    """Noisy lines may be drawn as moving means."""
    ranged: bool = False
    """A range can be chosen on it."""
    in_answer: bool = False
    """A click on a resource's line makes it "this", and isolates it on this chart alone."""
    focus: Window | None = None
    events: Sequence[Mark] = ()
    """These stand on all the charts of a page, so no chart's legend names them."""
    lines: Mapping[str, Line] = field(default_factory=dict)
    """They go by the label of their series."""


_USUAL = Look()


def time_spec(chart: Chart, zone: tzinfo, colours: Mapping[str, str], look: Look = _USUAL) -> Spec:
    axis = replace(_axis_of(chart), small=look.height < _SMALL * (2 if look.large else 1), large=look.large)
    chart = chart.model_copy(update={"levels": _levels_of(chart)})
    datasets = datasets_of(chart, colours, look.smooth, look.focus)
    filled = {
        (name, column) for name, frame in datasets.items() for column in frame.columns[frame.count() > 0]
    }
    return with_datasets(time_layers(axis, zone is UTC, frozenset(filled), look.times), datasets)


def _axis_of(chart: Chart) -> ValueAxis:
    """An instance's percentage is of its size. A service's may be an error rate, where 3% is a lot."""
    ids = [series.id for series in chart.series if not series.behind]
    if chart.unit != "%" or not ids or any(not ocid or is_of_an_instance(ocid) for ocid in ids):
        return ValueAxis(chart.unit, whole=counts_things(chart))
    highest = max(values_of(chart), default=0)
    return ValueAxis("%", next((top for top in _PERCENT_TOPS if highest <= top), 100))


def _levels_of(chart: Chart) -> list[Level]:
    """A level far above every value would flatten them, so it is left out. The highest comes first."""
    top = _axis_of(chart).top
    return sorted((one for one in chart.levels if top == 100 or one.value <= top), key=lambda one: -one.value)


def _encoded(spec: Spec) -> Spec:
    """Streamlit would encode the datasets again for each viewer."""
    return spec | {"datasets": {name: arrow_bytes(frame) for name, frame in spec["datasets"].items()}}


def _key(shape: str, colour: str, label: str) -> str:
    return f'<i class="{shape}" style="color:{colour}"></i>{escape(label)}'


def _remarks(line: Line) -> str:
    """These say why the line is drawn, and that a strip is its own. The alarms' names would take rows."""
    remarks = [escape(line.why)] if line.why else []
    if line.alarms:
        word, names = pgettext("finding", "alarm"), escape("\n".join(mark.label for mark in line.alarms))
        key = f'<u title="{names}" style="border-color:{SEVERITIES[line.alarms[0].kind]}">{escape(word)}</u>'
        remarks = [*([] if line.why == word else remarks), key]
    return "".join(f" <small>{remark}</small>" for remark in remarks)


def _legend(chart: Chart, colours: Mapping[str, str], look: Look) -> str:
    """The legend is HTML, because Vega's legends do not wrap and cannot be reached by keyboard."""
    keys, has_several = [], sum(not series.behind for series in chart.series) > 1
    for series in chart.series:
        colour, line = colour_of(series, chart, colours), look.lines.get(series.label, Line())
        text = _key("behind" if series.behind else "line", colour, series.label)
        text += _remarks(line)
        is_button = not series.behind and (has_several or line.changes or (look.in_answer and series.id))
        keys.append(
            f'<button data-colour="{colour}">{text}</button>' if is_button else f"<span>{text}</span>"
        )
    others = [_key("area", GREY, chart.band.label)] if chart.band and not look.lines else []
    others += [_key("level", GREY, level.label) for level in _levels_of(chart)]
    shades = mark_colours(chart, colours)
    marks = dict.fromkeys(_key(shape_of(mark), shades[mark.label], mark.label) for mark in chart.marks)
    keys += [f"<span>{text}</span>" for text in (*others, *list(marks)[-LEGEND_MARKS:])]
    return f'<div class="chart-legend">{"".join(keys)}</div>'


def _heading(chart: Chart, colours: Mapping[str, str], look: Look) -> str:
    """The title takes the keyboard's focus for its chart."""
    title = f'<b role="slider" tabindex="0" aria-valuenow="100" aria-label="{escape(chart.title)}">'
    notes = ["<small>" + escape(_("noise smoothed")) + "</small>"] if look.smooth else []
    # Beside the title, it leaves the legend's one row to the lines and their reasons.
    if chart.band and look.lines:
        notes.append(f"<small>{_key('area', GREY, chart.band.label)}</small>")
    legend = _legend(chart, colours, look) if look.legend else ""
    classes = "chart-title large" if look.large else "chart-title"
    return f'<div class="{classes}"><div>{title}{escape(chart.title)}</b>{"".join(notes)}</div>{legend}</div>'


def _readout(chart: Chart, zone: tzinfo, colours: Mapping[str, str], look: Look) -> str:
    readout = readout_of(chart, zone, colours)
    for series, told in zip(chart.series, readout["lines"], strict=False):
        if line := look.lines.get(series.label):
            told |= {"changes": line.changes, "isolated": line.isolated}
        elif look.in_answer:
            told["id"] = series.id
    keys = _("← → move. With Shift they select, and Enter applies.") if look.ranged else _("← → move.")
    readout |= {"ranged": look.ranged, "keys": keys, "metric": chart.metric}
    text = json.dumps(readout, separators=(",", ":"))
    # The browser's sanitizer drops an attribute in which a name looks like markup.
    text = (
        text.replace("<", r"\u003c").replace(">", r"\u003e").replace("'", r"\u0027").replace("&", r"\u0026")
    )
    return f"<div data-readout='{text}'></div>"


def draw_chart(
    chart: Chart,
    zone: tzinfo,
    key: str,
    look: Look = _USUAL,
    *,
    height: int | None = None,
    colours: Mapping[str, str] | None = None,
) -> None:
    colours = colours or colours_for([chart])
    look = replace(look, height=height or look.height, smooth=look.smooth and has_noise(chart))
    isolated = [line for line in look.lines.values() if line.isolated]
    alarms = [mark for line in isolated or look.lines.values() for mark in line.alarms]
    marked = chart.model_copy(update={"marks": [*chart.marks, *alarms, *look.events]})
    spec, readout = built_once(
        f"{zone} {look} {colours} {chart.model_dump_json(warnings=False)}",
        lambda: (_encoded(time_spec(marked, zone, colours, look)), _readout(marked, zone, colours, look)),
    )
    with st.container(gap=None, key=f"time-chart-{key}"):
        st.html(_heading(chart, colours, look))
        st.vega_lite_chart(spec=spec, height=look.height, key=key, alt=chart.title)
        # Apart from the heading, so that new values do not take the focus from the legend.
        st.html(readout)


def draw_stack(charts: Sequence[Chart], zone: tzinfo, key: str, *, in_answer: bool = False) -> None:
    """Small charts of one time stand one above another, so that the eye finds what came first.

    The first and the last have the times. A legend is repeated only where it has something new.
    """
    colours, explained = colours_for(charts), set[str]()
    for number, chart in enumerate(charts):
        times = number in (0, len(charts) - 1)
        unnamed = (one for one in chart.series if not chart.title.startswith(one.label))
        labels = {one.label for one in (*unnamed, chart.band, *chart.levels, *chart.marks) if one}
        height, legend = _STACKED_HEIGHT + (_TIMES_HEIGHT if times else 0), not labels <= explained
        look = Look(height, legend, times, in_answer=in_answer)
        draw_chart(chart, zone, f"{key}-{number}", look, colours=colours)
        explained |= labels
