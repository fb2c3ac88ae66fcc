"""This tool measures how long instances spent above a threshold."""

from typing import cast

import pandas as pd
from pydantic import Field

from ocimon.catalog.metric import METRICS, MetricType
from ocimon.core.i18n import _, pgettext, sentences
from ocimon.core.times import DAY, MINUTE
from ocimon.tools.kit.arguments import Period, Scope, Threshold
from ocimon.tools.kit.breaches import Breaches, breaches
from ocimon.tools.kit.comparisons import as_kept
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_duration
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes, nothing_reported, without_data
from ocimon.tools.kit.result import ISO_TIME, Column, NoData, Result, Row
from ocimon.tools.kit.tool import Tool


class TimeAboveQuery(Period, Scope):
    metric_type: MetricType = Field("cpu", description="Default: cpu.")
    threshold: Threshold = Field(description="The level, in the metric's unit.")
    limit: int | None = Field(None, ge=1, description="Only this many rows, longest first. Default: all.")


def time_above(query: TimeAboveQuery, context: Context) -> Result:
    """How long each instance spent above a level, how many times, and its longest stretch.

    The window defaults to the page's range, or 24h.
    """
    metric = METRICS[query.metric_type]
    window = as_kept(context.window_or_page(query, DAY), context.snapshot.as_of)
    selection = context.select(query, window).having(metric)
    found = breaches(
        context.snapshot, MetricCondition(metric, "gt", query.threshold), window, selection.instances
    )
    context.require_some(found, selection.instances)
    rows = _rows(context, found)
    above = len(rows)
    if selection.named:
        never = found.heard.difference([row["id"] for row in rows])
        rows += [context.row(context.fleet.instances[ocid], minutes=0, share=0.0, times=0) for ocid in never]
    total, rows = len(rows), rows[: query.limit]

    no_data = explain_missing(context, metric, selection.other_than(found.heard), found, window)
    period = context.period(window)
    rule = _("An interval counts when its mean is over the level. The share is of the time with data.")
    return context.result(
        _summary(context, found, rows, above, no_data),
        selection=selection,
        read=found,
        caveats=found.caveats,
        until=window.end,
        read_as=_("time with {formula}, over {period}", formula=found.condition.formula, period=period),
        total=total,
        rows=rows,
        no_data=no_data,
        notes=[rule, *hypervisor_notes(context, found, (row["id"] for row in rows))],
        columns=_columns(context),
        charts=found.charts(context, [row["id"] for row in rows], found.stretches),
    )


def _rows(context: Context, found: Breaches) -> list[Row]:
    table = found.stretches.groupby("id").agg(
        minutes=("minutes", "sum"),
        times=("minutes", "size"),
        longest=("minutes", "max"),
        first=("start", "min"),
        last=("end", "max"),
    )
    table["share"] = 100 * table["minutes"] / found.observed.reindex(table.index)
    for key in ("first", "last"):
        table[key] = pd.DatetimeIndex(table[key]).strftime(ISO_TIME)
    table = table.sort_values("minutes", ascending=False, kind="stable")
    return [
        context.row(context.fleet.instances[ocid]) | cast(Row, row)
        for ocid, row in zip(table.index, table.to_dict("records"), strict=True)
    ]


def _summary(context: Context, found: Breaches, rows: list[Row], above: int, no_data: list[NoData]) -> str:
    heard, metric = found.heard, found.condition.metric
    if heard.empty:
        return nothing_reported(context, metric, found.window, no_data)
    words = {
        "condition": found.condition.words,
        "metric": metric.title,
        "period": context.period(found.window),
    }
    if len(heard) == 1:
        words |= {"label": context.fleet.labels[heard[0]], "length": _length(rows[0] if rows else {})}
        parts = [_("{label} was {condition} {metric} for {length} during {period}.", **words)]
    else:
        words["instances"] = count_instances(len(heard))
        parts = [
            _(
                "{above:,} of {instances} spent time {condition} {metric} during {period}.",
                above=above,
                **words,
            )
            if above
            else _("None of {instances} spent time {condition} {metric} during {period}.", **words),
            *(_("{label}: {length}.", label=row["label"], length=_length(row)) for row in rows[:QUOTED]),
        ]
    if brief := len(found.observed) - above:
        parts.append(_("{count:,} crossed it too briefly to measure.", count=brief))
    return sentences(*parts, without_data(no_data))


def _length(row: Row) -> str:
    length, times = format_duration(row.get("minutes", 0) * MINUTE), row.get("times", 0)
    return _("{length} ({times:,} stretches)", length=length, times=times) if times > 1 else length


def _columns(context: Context) -> list[Column]:
    return [
        context.column("instance"),
        Column(key="minutes", title=pgettext("total", "Minutes"), kind="number", decimals=0),
        Column(key="share", title=pgettext("proportion", "Share"), kind="number", unit="%"),
        Column(key="times", title=pgettext("count", "Times"), kind="number", decimals=0),
        Column(key="longest", title=_("Longest (min)"), kind="number", decimals=0),
        Column(key="first", title=pgettext("column", "First"), kind="time"),
        Column(key="last", title=pgettext("column", "Last"), kind="time"),
    ]


TIME_ABOVE = Tool(
    time_above,
    in_minutes=["minutes", "longest"],
    words={
        "": """how (long|much time|many minutes|many hours),
        何時間, 何分, (どの|どれ)(くらい|ぐらい)の(時間|間), 時間"""
    },
    asides="spend, spent",
    implied={"filter": ["gt"], "order": ["desc"]},
)
