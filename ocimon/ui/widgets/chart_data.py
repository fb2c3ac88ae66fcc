"""This module turns a time chart into the tables that Vega draws from, and gives its parts their colours."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain, cycle, zip_longest
from math import dist
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd

from ocimon.core.times import FIVE_MINUTES, Window
from ocimon.tools.kit.result import Chart, Mark, Series

# No line is red or amber, which mean severity. Each hue shows on both themes, and the first differ most.
PALETTE = (
    *("#1F83C3", "#009E73", "#C95FB5", "#7A62E0", "#2BB8D9"),
    *("#7FA322", "#96796A", "#2F7F86", "#9A3FA8", "#8AA2F2"),
)
GREY = "#87919E"
ALERT, WARNING = "#E5484D", "#D98A00"
SEVERITIES = {"critical_alarm": ALERT, "alarm": WARNING}
_NEUTRALS = ("#66717F", "#B0B8C3")
_ALIKE = 85
"""Colours that are nearer than this in RGB are easily confused."""
_MOST_LANES = 3
_NOISY_POINTS, _NOISY_TURNS = 4, 5
"""A line is noisy if it moves this far on average, and turns back from such a move this often."""
_SMOOTHED_PARTS, _LEAST_SPAN = 16, 5
"""A moving mean spans this part of a line, so a line with too few points for the least span is left alone."""


def colours_for(
    charts: Sequence[Chart], before: Mapping[str, str] | None = None, earlier: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Colours go by label, so that an instance has the same one in all the charts, and as it had `before`.

    Failing that, it gets its `earlier` colour back if that is free. Of two that had one, the first does.
    Else a resource has the hue that its OCID gives it, unless another line has that or one like it.
    As far as colours last, any other line's is its own, unlike those in its chart, and unused before.
    """
    drawn = [[series for series in chart.series if not series.behind] for chart in charts]
    together = [[series.label for series in lines] for lines in drawn]
    colours: dict[str, str] = {}
    for label, colour in chain((before or {}).items(), (earlier or {}).items()):
        if any(label in labels for labels in together) and colour not in colours.values():
            colours.setdefault(label, colour)
    for series in chain.from_iterable(zip_longest(*drawn)):
        if series and series.id and series.label not in colours:
            hue = PALETTE[crc32(series.id.encode()) % len(PALETTE)]
            near = {label for labels in together if series.label in labels for label in labels}
            if not any(
                hue == used or (label in near and _are_alike(hue, used)) for label, used in colours.items()
            ):
                colours[series.label] = hue
    for labels in together:
        for label in (label for label in labels if label not in colours):
            taken, beside = list(colours.values()), [colours[one] for one in labels if one in colours]
            ranks = {
                hue: (
                    beside.count(hue),
                    taken.count(hue),
                    sum(_are_alike(hue, one) for one in beside),
                    hue in (before or {}).values(),
                )
                for hue in PALETTE
            }
            colours[label] = min(ranks, key=ranks.__getitem__)
    return colours


def _are_alike(one: str, other: str) -> bool:
    return dist(bytes.fromhex(one[1:]), bytes.fromhex(other[1:])) < _ALIKE


def colour_of(series: Series, chart: Chart, colours: Mapping[str, str]) -> str:
    """What is behind has the colour of the line that it is compared with, as the peers' band has the grey."""
    owner = chart.series[0] if series.behind else series
    return colours.get(owner.label, GREY)


def mark_colours(chart: Chart, colours: Mapping[str, str]) -> dict[str, str]:
    """An alarm has the colour of its severity, and a mark named for a line has that line's."""
    stretches = dict.fromkeys(mark.label for mark in chart.marks if mark.end and mark.kind == "note")
    greys = dict(zip(stretches, cycle(_NEUTRALS), strict=False))
    return {
        mark.label: SEVERITIES.get(mark.kind) or colours.get(mark.label) or greys.get(mark.label, GREY)
        for mark in chart.marks
    }


def shape_of(mark: Mark) -> str:
    return "stretch" if mark.end else "event" if mark.kind == "event" else "moment"


def is_noisy(series: Series) -> bool:
    """A spike, a step or a slow wave is not noise, however large."""
    moves = np.diff([value for value in series.values if value is not None])
    if len(moves) + 1 < _SMOOTHED_PARTS * _LEAST_SPAN:
        return False
    large = np.sign(moves[np.abs(moves) >= _NOISY_POINTS])
    return bool(np.count_nonzero(np.diff(large)) >= _NOISY_TURNS and np.abs(moves).mean() >= _NOISY_POINTS)


def has_noise(chart: Chart) -> bool:
    """One line alone tangles with nothing, so it is never smoothed."""
    return chart.unit == "%" and len(chart.series) > 1 and any(map(is_noisy, chart.series))


def _smoothed(line: pd.DataFrame) -> pd.DataFrame:
    """The line becomes a moving mean, and what was measured stays behind it. No mean spans a gap."""
    values = line["value"]
    span = values.count() // _SMOOTHED_PARTS | 1
    runs = values.dropna().groupby(values.isna().cumsum())
    means = runs.transform(lambda run: run.rolling(span, center=True, min_periods=1).mean())
    return line.assign(value=means, peak=line["peak"].fillna(values))


def values_of(chart: Chart) -> list[float]:
    lines = [line for series in chart.series for line in (series.values, series.peaks or [])]
    lines += [chart.band.high] if chart.band else []
    return [value for line in lines for value in line if value is not None]


def counts_things(chart: Chart) -> bool:
    return chart.unit == "" and all(value == round(value) for value in values_of(chart))


def milliseconds(moments: Iterable[Any]) -> "pd.Index[float]":
    return (pd.to_datetime(list(moments), utc=True) - pd.Timestamp(0, tz=UTC)) / pd.Timedelta("1ms")


def _bridged(line: pd.DataFrame) -> pd.DataFrame:
    """This drops the gaps between timely reports of a source that, like the hypervisor, skips minutes."""
    reported = line["time"].where(line["value"].notna())
    longest = FIVE_MINUTES.total_seconds() * 1000
    usual = min(reported.dropna().diff().median(), longest) if reported.count() > 2 else 0
    return line[reported.notna() | ~(reported.bfill() - reported.ffill() <= usual)]


def covering(chart: Chart, values: Sequence[float | None]) -> list[int]:
    """Each time gets the place of the point that covers it: its own, or the next one across a bridge."""
    line = pd.DataFrame({"time": milliseconds(chart.times), "value": values}, dtype=float)
    kept = _bridged(line).index
    return [int(place) for place in kept[kept.searchsorted(line.index)]]


def telling_times(chart: Chart) -> list[int]:
    """These are the places in `times` at which some line has a report, or a real gap."""
    times = milliseconds(chart.times)
    lines = [
        pd.DataFrame({"time": times, "value": s.values}, dtype=float) for s in chart.series if not s.behind
    ]
    kept = {place for line in lines if line["value"].count() for place in _bridged(line).index}
    return sorted(kept or range(len(times)))


def datasets_of(
    chart: Chart, colours: Mapping[str, str], smooth: bool = False, focus: Window | None = None
) -> dict[str, pd.DataFrame]:
    start, end = milliseconds([chart.start, chart.end])
    times = pd.Series(milliseconds(chart.times)).clip(start, end)

    def numbers(values: list[float | None] | None) -> "pd.Series[float]":
        return pd.Series(values, index=times.index, dtype="float64")

    lines, behind = [], []
    for number, series in enumerate(chart.series):
        line = _bridged(
            pd.DataFrame({"time": times, "value": numbers(series.values), "peak": numbers(series.peaks)})
        )
        if smooth and is_noisy(series):
            line = _smoothed(line)
        line = line.assign(line=number, colour=colour_of(series, chart, colours))
        values = line["value"]
        if series.behind:
            behind.append(line.drop(columns="peak"))
            continue
        # A line needs two points; one between gaps is drawn as a dot.
        alone = values.where(values.shift().isna() & values.shift(-1).isna())
        peak_alone = line["peak"].where(alone.notna())
        lines.append(line.assign(dot=alone, peak_dot=peak_alone))
    band = {"value": "middle", "low": "low", "high": "high"}
    band_values = {name: numbers(getattr(chart.band, edge, None)) for name, edge in band.items()}
    return {
        # The first line matters most, so it is drawn last, on top.
        "lines": pd.concat(lines[::-1], ignore_index=True) if lines else pd.DataFrame(),
        "behind": pd.concat(behind, ignore_index=True) if behind else pd.DataFrame(),
        "band": _bridged(pd.DataFrame({"time": times, **band_values})),
        "levels": pd.DataFrame({"value": [level.value for level in chart.levels]}),
        # This is unseen. It stretches the charts of a page over one time, wherever their data ends.
        "span": pd.DataFrame({"time": [start, end]}),
        "focus": _within(chart, [(focus.start, focus.end, GREY, 0)] if focus else []),
        **_marks(chart, colours),
    }


def _marks(chart: Chart, colours: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    """Stretches lie in lanes above the plot, so that an alarm and an anomaly at one time both show."""
    shades = mark_colours(chart, colours)
    # Where lanes run out, the gravest is drawn last, and so on top.
    marks = sorted(chart.marks, key=lambda mark: (mark.kind == "critical_alarm", mark.kind == "alarm"))
    lanes = dict(zip(dict.fromkeys(shades[m.label] for m in marks if m.end), cycle(range(_MOST_LANES))))
    return {
        shape: _within(
            chart,
            [
                (mark.start, mark.end or mark.start, shades[mark.label], lanes.get(shades[mark.label], 0))
                for mark in marks
                if shape_of(mark) == shape
            ],
        )
        for shape in ("stretch", "moment", "event")
    }


def _within(chart: Chart, spans: Iterable[tuple[datetime, datetime, str, int]]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (*milliseconds([max(start, chart.start), min(end, chart.end)]), colour, lane)
            for start, end, colour, lane in spans
            if end >= chart.start and start <= chart.end
        ],
        columns=["time", "to", "colour", "lane"],
    )
