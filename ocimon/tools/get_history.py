"""This tool gives a metric over time."""

from typing import Any

import pandas as pd
from pydantic import Field

from ocimon.catalog.metric import METRICS, MetricType
from ocimon.core.i18n import N_, _, listed, pgettext, sentences
from ocimon.core.times import HOUR, MINUTE
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance
from ocimon.metrics.statistics import summarize
from ocimon.tools.kit.arguments import METRIC_UNITS, Period, Scope
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, capitalized, chart_of, chart_title, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances, format_value
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes, nothing_reported, without_data
from ocimon.tools.kit.result import ISO_TIME, Column, Level, Result, Row
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.tool import Tool


class HistoryQuery(Period, Scope):
    metric_type: MetricType = Field("cpu", description=f"Default: cpu. {METRIC_UNITS}")


def get_history(query: HistoryQuery, context: Context) -> Result:
    """A metric over time, with its mean and peak: the trend or chart of one instance or a few.

    For a pool or a wider scope, the mean across its instances and how many reported. The window defaults
    to the page's range, or 1h.
    """
    metric = METRICS[query.metric_type]
    window = context.window_or_page(query, HOUR)
    selection = context.select(query, window).having(metric)
    past = history(context.snapshot, metric, window, selection.instances, exact=True)
    means = summarize(context.snapshot, metric, "mean", window, selection.instances)
    read = Provenance.combine([past, means])
    reported = means.values[past.mean.notna().any() & ~means.values.index.isin(read.unread)].dropna()
    if reported.empty and read.gaps:
        raise nothing_read(read.gaps)
    no_data = explain_missing(context, metric, selection.other_than(reported.index), read, window)

    period, lines = context.period(window), list(reported.index)
    peaks = past.highest[reported.index]
    one_by_one = not lines or (len(lines) <= MOST_LINES and not query.pool)
    if one_by_one:
        subjects = {context.fleet.labels[ocid]: [ocid] for ocid in lines}
        rows = [
            context.row(context.fleet.instances[ocid], **row)
            for ocid in lines
            for row in _rows(value=past.mean[ocid], max=peaks[ocid])
        ]
    else:
        subjects, values = {count_instances(len(lines)): lines}, past.mean[reported.index]
        rows = _rows(value=values.mean(axis=1), max=peaks.max(axis=1), count=values.count(axis=1))
        busiest = past.mean.mean().dropna().nlargest(MOST_LINES).index
        lines = list(dict.fromkeys([peaks.max().idxmax(), *busiest]))[:MOST_LINES]
    parts, levels = [], []
    for label, ids in subjects.items():
        average, highest = reported[ids].mean(), peaks[ids].max(axis=1)
        mean, peak = format_value(average, metric.unit), format_value(highest.max(), metric.unit)
        subject = _("{metric} of {label}", metric=capitalized(metric.title), label=label)
        time = context.time(highest.index[int(highest.argmax())])
        words = {"subject": subject, "mean": mean, "period": period, "peak": peak, "time": time}
        parts.append(_("{subject} averaged {mean} over {period}, and peaked at {peak} by {time}.", **words))
        levels.append(Level(value=average, label=_("{label}: mean {mean}", label=label, mean=mean)))
    if lines:
        parts += [*hypervisor_notes(context, read, reported.index), without_data(no_data)]
    else:
        parts.append(nothing_reported(context, metric, window, no_data))
    reporting = Column(key="count", title=pgettext("column", "Reporting"), kind="number", decimals=0)
    return context.result(
        sentences(*parts),
        selection=selection,
        gaps=read.gaps,
        caveats=[estimate(past.step)] if lines and past.peak is None and past.step > MINUTE else [],
        until=window.end,
        read_as=listed([chart_title(past), period]),
        read=past,
        rows=rows,
        no_data=no_data,
        columns=[
            Column(key="timestamp", title=_("Interval ending"), kind="time"),
            context.column("instance") if one_by_one else reporting,
            Column(key="value", title=_("Mean"), kind="number", unit=metric.unit),
            Column(key="max", title=_("Max"), kind="number", unit=metric.unit),
        ],
        charts=[chart_of(context, past, lines, band=not one_by_one, levels=levels)] if lines else [],
    )


def _rows(**series: "pd.Series[Any]") -> list[Row]:
    """An interval with no value has no row."""
    frame = pd.DataFrame(series).dropna(subset="value")
    times = pd.DatetimeIndex(frame.index).strftime(ISO_TIME).tolist()
    cells = {"timestamp": times, **{key: points(frame[key]) for key in series}}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


GET_HISTORY = Tool(
    get_history,
    may_quote_alarms=False,
    starters=[(4, N_("Show the CPU of {instance} over the last 24 hours"))],
    role="history",
    words={"": "history, trend, chart, graph, plot, over time, timeline, 推移, 履歴, グラフ, 傾向"},
    outranks=["what_changed"],
)
