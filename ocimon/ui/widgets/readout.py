"""This module words what the crosshair shows at each of a chart's times. `charts.js` lays it out."""

from bisect import bisect_left
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from ocimon.core.i18n import _
from ocimon.core.times import clock_time
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.kit.result import Chart, Series
from ocimon.ui.widgets.chart_data import (
    GREY,
    colour_of,
    counts_things,
    covering,
    mark_colours,
    milliseconds,
    shape_of,
    telling_times,
)


def readout_of(chart: Chart, zone: tzinfo, colours: Mapping[str, str]) -> dict[str, Any]:
    """The values are the chart's own, even where a line is drawn smoothed."""
    places = telling_times(chart)
    times = [chart.times[at] for at in places]
    decimals = 0 if counts_things(chart) else 1

    def show(value: float | None) -> str:
        return _("no data") if value is None else format_value(value, chart.unit, decimals)

    def value(series: Series, at: int) -> str:
        mean, peak = series.values[at], series.peaks[at] if series.peaks else None
        return (
            show(mean) if peak in (None, mean) else _("{mean}, max {peak}", mean=show(mean), peak=show(peak))
        )

    def told(values: list[float | None]) -> list[int]:
        points = covering(chart, values)
        return [points[at] for at in places]

    lines = [
        {
            "kind": "behind" if series.behind else "line",
            "colour": colour_of(series, chart, colours),
            "label": series.label,
            "values": [value(series, at) for at in told(series.values)],
        }
        for series in chart.series
    ]
    if band := chart.band:
        spread = [
            "" if low is None else f"{show(middle)} ({show(low)}–{show(high)})"
            for low, middle, high in ((band.low[at], band.middle[at], band.high[at]) for at in told(band.low))
        ]
        # What follows a colon explains the band, which the legend has room for.
        lines.append({"kind": "area", "colour": GREY, "label": band.label.split(":")[0], "values": spread})
    shades, last = mark_colours(chart, colours), len(times) - 1
    marks = [
        {
            "kind": shape_of(mark),
            "colour": shades[mark.label],
            "label": mark.label,
            # A value is stamped with the end of its interval.
            "first": min(last, bisect_left(times, mark.start)),
            "last": bisect_left(times, mark.end or mark.start),
        }
        for mark in chart.marks
        if mark.start <= chart.end and (mark.end or mark.start) >= chart.start
    ]
    start, end = milliseconds([chart.start, chart.end]).astype(int).tolist()
    return {
        "start": start,
        "end": end,
        "times": [min(end, max(start, int(time))) for time in milliseconds(times)],
        "clock": [clock_time(moment, zone) for moment in times],
        "lines": lines,
        "marks": marks,
    }
