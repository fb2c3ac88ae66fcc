"""How long instances spent above a level."""

from collections.abc import Sequence
from typing import cast

import pandas as pd
from pydantic import Field

from ocimon.catalog.metric import METRICS, MetricType
from ocimon.core.i18n import sentences
from ocimon.core.times import DAY, MINUTE
from ocimon.tools.kit.arguments import Period, Scope, Threshold
from ocimon.tools.kit.breaches import Breaches, breaches
from ocimon.tools.kit.comparisons import as_kept
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, format_duration, format_threshold
from ocimon.tools.kit.reasons import explain_missing, first_reasons, hypervisor_notes
from ocimon.tools.kit.result import ISO_TIME, Column, Result, Row


class TimeAboveQuery(Period, Scope):
    metric_type: MetricType = Field("cpu", description="Default: cpu.")
    threshold: Threshold = Field(description="The level, in the metric's unit: percent for cpu and memory.")
    limit: int | None = Field(None, ge=1, description="Only this many rows, longest first. Default: all.")


def time_above(query: TimeAboveQuery, context: Context) -> Result:
    """How long each instance spent above a level, how many times, and its longest stretch.

    The window defaults to the page's range, or 24h.
    """
    metric, say = METRICS[query.metric_type], context.say
    window = as_kept(context.window_or_page(query, DAY), context.snapshot.as_of)
    selection = context.select(query, window)
    found = breaches(context.snapshot, metric, "gt", query.threshold, window, selection.instances)
    context.require_some(found, selection.instances)
    rows = _rows(context, found)
    above = len(rows)
    if selection.named:
        never = found.heard.difference([row["id"] for row in rows])
        rows += [context.row(context.fleet.instances[ocid], minutes=0, share=0.0, times=0) for ocid in never]
    total, rows = len(rows), rows[: query.limit]

    title, level = metric.title, format_threshold(query.threshold, metric.unit)
    period, heard = context.period(window), len(found.heard)
    no_data = explain_missing(context, metric, selection.other_than(found.heard), found, window)
    if not heard:
        told = [say(f"There is no {title} data for {period}.", f"{period}の{title}のデータはありません。")]
        told.append(first_reasons(context, no_data))
    elif heard == 1:
        label, length = context.fleet.labels[found.heard[0]], _length(context, rows[0] if rows else {})
        told = [
            say(
                f"{label} was over {level} {title} for {length} during {period}.",
                f"{period}に {label} の{title}が{level}を超えていた時間は{length}です。",
            )
        ]
    else:
        told = [
            say(
                f"{f'{above:,} of' if above else 'None of'} {heard:,} instances spent time over {level} "
                f"{title} during {period}.",
                f"{period}に{title}が{level}を超えたインスタンスは、{heard:,}台中{above:,}台です。",
            ),
            *(f"{row['label']}: {_length(context, row)}{say('.', '。')}" for row in rows[:QUOTED]),
        ]
    if brief := len(found.observed) - above:
        told.append(
            say(
                f"{brief:,} crossed it too briefly to measure.",
                f"{brief:,}台は測れないほど短い間だけ超えました。",
            )
        )
    return context.result(
        sentences(*told, found.without_data(context, no_data)),
        selection=selection,
        gaps=found.gaps,
        caveats=found.caveats(context),
        until=window.end,
        read_as=say(f"time with {title} > {level}, over {period}", f"{period}で{title} > {level} だった時間"),
        query=found.query,
        total=total,
        rows=rows,
        no_data=no_data,
        notes=[
            say(
                "An interval counts when its mean is over the level. The share is of the time with data.",
                "平均がしきい値を超えた区間を数えます。割合はデータのある時間に対するものです。",
            ),
            *hypervisor_notes(context, found, (row["id"] for row in rows)),
        ],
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


def _length(context: Context, row: Row) -> str:
    length, times = (
        format_duration(row.get("minutes", 0) * MINUTE),
        row.get("times", 0),
    )
    return length + context.say(f" ({times:,} stretches)", f"（{times:,}回）") * bool(times > 1)


def _columns(context: Context) -> Sequence[Column]:
    say = context.say
    return [
        context.column("instance"),
        Column(key="minutes", title=say("Minutes", "合計（分）"), kind="number", decimals=0),
        Column(key="share", title=say("Share", "割合"), kind="number", unit="%"),
        Column(key="times", title=say("Times", "回数"), kind="number", decimals=0),
        Column(key="longest", title=say("Longest (min)", "最長（分）"), kind="number", decimals=0),
        Column(key="first", title=say("First", "最初"), kind="time"),
        Column(key="last", title=say("Last", "最後"), kind="time"),
    ]
