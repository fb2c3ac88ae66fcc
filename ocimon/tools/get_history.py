"""A metric over time."""

from collections.abc import Sequence

import pandas as pd
from pydantic import Field

from ocimon.catalog.metric import METRICS, MetricType
from ocimon.core.i18n import sentences
from ocimon.core.times import HOUR, MINUTE
from ocimon.metrics.history import History, history
from ocimon.metrics.snapshot import Provenance
from ocimon.metrics.statistics import summarize
from ocimon.tools.get_metrics.query import METRIC_HELP
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, busiest, capitalized, chart_of, chart_title, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances, format_value
from ocimon.tools.kit.reasons import (
    explain_missing,
    first_reasons,
    hypervisor_notes,
    without_data,
)
from ocimon.tools.kit.result import ISO_TIME, Column, Level, Result, Row
from ocimon.tools.kit.scoping import nothing_read


class HistoryQuery(Period, Scope):
    metric_type: MetricType = Field("cpu", description=f"Default: cpu. {METRIC_HELP}")


def get_history(query: HistoryQuery, context: Context) -> Result:
    """A metric over time, with its mean and peak: the trend or chart of one instance or a few.

    For a pool or a wider scope, the mean across its instances and how many reported. The window defaults
    to the page's range, or 1h.
    """
    metric, say = METRICS[query.metric_type], context.say
    window = context.window_or_page(query, HOUR)
    selection = context.select(query, window)
    past = history(context.snapshot, metric, window, selection.instances, exact=True)
    means = summarize(context.snapshot, metric, "mean", window, selection.instances)
    read = Provenance.combine([past, means])
    reported = means.values[past.mean.notna().any() & ~means.values.index.isin(read.unread)].dropna()
    if reported.empty and read.gaps:
        raise nothing_read(read.gaps)
    no_data = explain_missing(context, metric, selection.other_than(reported.index), read, window)

    title, period = metric.title, context.period(window)
    peaks = (past.mean if past.peak is None else past.peak)[reported.index]
    each = reported.empty or (len(reported) <= MOST_LINES and not query.pool)
    if each:
        subjects = {context.fleet.labels[ocid]: [ocid] for ocid in reported.index}
    else:
        subjects = {say(count_instances(len(reported)), f"{len(reported):,}台"): list(reported.index)}
    parts, levels = [], []
    for label, ids in subjects.items():
        highest = peaks[ids].max(axis=1)
        mean, peak = (format_value(value, metric.unit) for value in (reported[ids].mean(), highest.max()))
        at = context.time(highest.index[int(highest.argmax())])
        parts.append(
            say(
                f"{capitalized(title)} of {label} averaged {mean} over {period}, "
                f"and peaked at {peak} by {at}.",
                f"{label} の{title}は{period}で平均 {mean}、最大 {peak}（{at} までの区間）です。",
            )
        )
        levels.append(
            Level(value=reported[ids].mean(), label=say(f"{label}: mean {mean}", f"{label}: 平均 {mean}"))
        )
    if reported.empty:
        nothing = say(f"There is no {title} data for {period}.", f"{period}の{title}のデータはありません。")
        parts += [nothing, first_reasons(context, no_data)]
    else:
        parts += [*hypervisor_notes(context, read, reported.index), without_data(context, no_data)]
    is_estimate = past.peak is None and past.step > MINUTE and not reported.empty

    lines = list(reported.index)
    if not each:
        lines = list(dict.fromkeys([peaks.max().idxmax(), *busiest(past)]))[:MOST_LINES]
    return context.result(
        sentences(*parts),
        selection=selection,
        gaps=read.gaps,
        caveats=[estimate(past.step)] if is_estimate else [],
        until=window.end,
        read_as=f"{chart_title(context, past)}, {period}",
        query=past.query,
        rows=_instance_rows(context, past, peaks, lines) if each else _overall_rows(past, peaks),
        no_data=no_data,
        columns=[
            Column(key="timestamp", title=say("Interval ending", "区間の終わり"), kind="time"),
            context.column("instance")
            if each
            else Column(key="count", title=say("Reporting", "報告台数"), kind="number", decimals=0),
            Column(key="value", title=say("Mean", "平均"), kind="number", unit=metric.unit),
            Column(key="max", title=say("Max", "最大"), kind="number", unit=metric.unit),
        ],
        charts=[chart_of(context, past, lines, band=not each, levels=levels)] if lines else [],
    )


def _instance_rows(context: Context, past: History, peaks: pd.DataFrame, ids: Sequence[str]) -> list[Row]:
    return [
        context.row(context.fleet.instances[ocid], **row)
        for ocid in ids
        for row in _rows(pd.DataFrame({"value": past.mean[ocid], "max": peaks[ocid]}))
    ]


def _overall_rows(past: History, peaks: pd.DataFrame) -> list[Row]:
    means = past.mean[peaks.columns]
    return _rows(
        pd.DataFrame({"value": means.mean(axis=1), "max": peaks.max(axis=1), "count": means.count(axis=1)})
    )


def _rows(frame: pd.DataFrame) -> list[Row]:
    """A gap has no row."""
    frame = frame.dropna(subset="value")
    columns = {"timestamp": pd.DatetimeIndex(frame.index).strftime(ISO_TIME).tolist()}
    cells = columns | {key: points(frame[key]) for key in frame.columns}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
