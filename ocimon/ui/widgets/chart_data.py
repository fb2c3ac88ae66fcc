"""This module turns a time chart into the tables that Vega draws from, with colours and tooltips."""

from collections.abc import Iterable, Mapping
from datetime import UTC, tzinfo
from itertools import cycle
from typing import Any

import pandas as pd

from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES, clock_time
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.kit.result import Chart, Mark, Series

# After Okabe and Ito's colour-blind-safe set, with its yellow and black changed to show on both themes.
PALETTE = ("#1F83C3", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8A63D2", "#A39B00")
GREY = "#87919E"
ALERT = "#D55E00"


class EventMark(Mark):
    """An EventMark stands on all the charts of a page, so it is grey, and no chart's legend names it."""


def colours_for(charts: Iterable[Chart]) -> dict[str, str]:
    """Colours go by label, so that an instance has the same one in all the charts."""
    labels = dict.fromkeys(series.label for chart in charts for series in chart.series if not series.behind)
    return dict(zip(labels, cycle(PALETTE), strict=False))


def colour_of(series: Series, chart: Chart, colours: Mapping[str, str]) -> str:
    """What is behind has the colour of the line that it is compared with, as the peers' band has the grey."""
    owner = chart.series[0] if series.behind else series
    return colours.get(owner.label, GREY)


def mark_colours(chart: Chart) -> dict[str, str]:
    """Each kind of mark has a colour, so that an anomaly and an alarm can be told apart."""
    labels = dict.fromkeys(mark.label for mark in chart.marks if not isinstance(mark, EventMark))
    shades = dict(zip(labels, cycle((ALERT, *PALETTE[-2:])), strict=False))
    return {mark.label: GREY for mark in chart.marks} | shades


def values_of(chart: Chart) -> list[float]:
    lines = [line for series in chart.series for line in (series.values, series.peaks or [])]
    lines += [chart.band.high] if chart.band else []
    return [value for line in lines for value in line if value is not None]


def counts_things(chart: Chart) -> bool:
    return chart.unit == "" and all(value == round(value) for value in values_of(chart))


def milliseconds(moments: Iterable[Any]) -> "pd.Index[float]":
    return (pd.to_datetime(list(moments), utc=True) - pd.Timestamp(0, tz=UTC)) / pd.Timedelta("1ms")


def _tooltips(chart: Chart, zone: tzinfo) -> list[str]:
    decimals = 0 if counts_things(chart) else 1

    def show(value: float | None) -> str:
        return _("no data") if value is None else format_value(value, chart.unit, decimals)

    tips = []
    for at, moment in enumerate(chart.times):
        lines = [clock_time(moment, zone)]
        for series in chart.series:
            peak = series.peaks[at] if series.peaks else None
            value = show(series.values[at])
            if peak not in (None, series.values[at]):
                value = _("{mean}, max {peak}", mean=value, peak=show(peak))
            lines.append(f"{series.label}: {value}")
        if (band := chart.band) and band.low[at] is not None:
            middle, low, high = (show(edge[at]) for edge in (band.middle, band.low, band.high))
            lines.append(
                _("{label}: {middle}, {low} to {high}", label=band.label, middle=middle, low=low, high=high)
            )
        before = chart.times[at - 1] if at else chart.start
        lines += [m.label for m in chart.marks if m.start <= moment and (m.end or m.start) > before]
        tips.append("\n".join(lines))
    return tips


def _bridged(line: pd.DataFrame) -> pd.DataFrame:
    """This drops the gaps between timely reports of a source that, like the hypervisor, skips minutes."""
    reported = line["time"].where(line["value"].notna())
    longest = FIVE_MINUTES.total_seconds() * 1000
    usual = min(reported.dropna().diff().median(), longest) if reported.count() > 2 else 0
    return line[reported.notna() | ~(reported.bfill() - reported.ffill() <= usual)]


def datasets_of(chart: Chart, zone: tzinfo, colours: Mapping[str, str]) -> dict[str, pd.DataFrame]:
    start, end = milliseconds([chart.start, chart.end])
    times = pd.Series(milliseconds(chart.times)).clip(start, end)

    def numbers(values: list[float | None] | None) -> "pd.Series[float]":
        return pd.Series(values, index=times.index, dtype="float64")

    lines, behind, shades = [], [], mark_colours(chart)
    for number, series in enumerate(chart.series):
        line = _bridged(
            pd.DataFrame({"time": times, "value": numbers(series.values), "peak": numbers(series.peaks)})
        )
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
        "lines": pd.concat(lines, ignore_index=True) if lines else pd.DataFrame(),
        "behind": pd.concat(behind, ignore_index=True) if behind else pd.DataFrame(),
        "band": _bridged(pd.DataFrame({"time": times, **band_values})),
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
