"""When memory runs out."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

import numpy as np
from pydantic import Field

from ocimon.analysis.forecast import HORIZON, NEARLY_FULL, Trend, trends
from ocimon.analysis.usage import MEMORY_HISTORY
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import MEMORY
from ocimon.core.i18n import sentences
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.metrics.history import history
from ocimon.tools.kit.arguments import PERCENT_SIGN, Scope
from ocimon.tools.kit.baselines import read_usage
from ocimon.tools.kit.charts import MOST_CHARTS, chart_of, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_duration, format_threshold
from ocimon.tools.kit.reasons import explain_missing, first_reasons, unjudged
from ocimon.tools.kit.result import Band, Chart, Column, Level, Mark, NoData, Result, Row, iso
from ocimon.tools.kit.scoping import nothing_read

_BAND_POINTS = 24


class ForecastQuery(Scope):
    threshold: Annotated[float, Field(gt=0, le=100), PERCENT_SIGN] = Field(
        100, description="The memory percentage to reach. Default: 100."
    )


def forecast_memory(query: ForecastQuery, context: Context) -> Result:
    """When memory will run out, or reach a threshold: finds leaks and gives the time left as a range.

    Says "no trend" where there is none. Only memory can be forecast.
    """
    say, now, limit = context.say, context.snapshot.as_of, query.threshold
    selection = context.select(query)
    asked = selection.expected
    memory, read = read_usage(context.snapshot, MEMORY, asked, now, MEMORY_HISTORY)
    found = {ocid: trend for ocid, trend in trends(memory).items() if ocid not in read.unread}
    if read.unread and not found:
        raise nothing_read(read.gaps)
    brief = set(memory.ids[(memory.recent.count() < 12) & (memory.hourly.count() < 3)]) & found.keys()
    judged = [instance for instance in asked if instance.id in found and instance.id not in brief]

    def hours_left(instance: Instance) -> float:
        trend = found[instance.id]
        return 0 if trend.now >= limit else (trend.hours_to(limit) or (np.inf,) * 3)[1]

    due = sorted((instance for instance in judged if hours_left(instance) < np.inf), key=hours_left)
    listed = sorted(judged, key=hours_left) if selection.named else due
    rows = [_row(context, instance, found[instance.id], limit) for instance in listed]
    target, sawtooths = format_threshold(limit, "%"), sum(found[i.id].pattern == "sawtooth" for i in judged)
    too_brief = say("less than an hour of history", "履歴が1時間未満です")
    no_data = explain_missing(context, MEMORY, selection.other_than(found), read, Window(now, now))
    no_data += (context.no_data(instance, too_brief) for instance in asked if instance.id in brief)
    resetting = say(
        f"Memory climbs and resets on {sawtooths:,}; a sawtooth is not counted as a leak.",
        f"{sawtooths:,}台は増加とリセットを繰り返しており、リークとは見なしません。",
    )
    notes = [_trend_rule(context), *([resetting] if sawtooths else [])]
    if full := [i.id for i in judged if found[i.id].now >= NEARLY_FULL and hours_left(i) == np.inf]:
        names = context.some_labels(full)
        notes.append(
            say(
                f"Memory is at {NEARLY_FULL}% or more, with no trend, on {len(full):,}: {names}.",
                f"{len(full):,}台は増加傾向はないものの、メモリーが {NEARLY_FULL}% 以上です: {names}。",
            )
        )
    return context.result(
        _summary(context, rows, len(due), len(judged), no_data, target, selection.named),
        selection=selection,
        gaps=read.gaps,
        read_as=say(f"Time until memory reaches {target}", f"メモリーが {target} に達するまでの時間"),
        query=read.query,
        rows=rows,
        no_data=no_data,
        notes=notes,
        columns=[
            context.column("instance"),
            Column(key="value", title=say("Memory", "メモリー"), kind="number", unit="%"),
            Column(key="points_a_day", title=say("Points a day", "1日の増加"), kind="number"),
            Column(key="earliest", title=say("Earliest", "最短"), kind="time"),
            Column(key="expected", title=say("Likeliest", "見込み"), kind="time"),
            Column(key="latest", title=say("Latest", "最長"), kind="time"),
            Column(key="forecast", title=say("Forecast", "予測")),
        ],
        charts=[forecast_chart(context, i, found[i.id], limit, now) for i in listed[:MOST_CHARTS]],
    )


def _summary(
    context: Context,
    rows: Sequence[Row],
    due: int,
    judged: int,
    no_data: Sequence[NoData],
    target: str,
    named: bool,
) -> str:
    say = context.say
    if not judged:
        nothing = say(
            "There is no memory data to forecast from.", "予測に使えるメモリーのデータがありません。"
        )
        return sentences(nothing, first_reasons(context, no_data))
    counted = say(
        f"Memory is at or heading for {target} on {due:,} of {count_instances(judged)}.",
        f"{judged:,}台中{due:,}台のメモリーが {target} に到達済み、または到達する見込みです。",
    )
    return sentences(
        "" if named and len(rows) <= QUOTED else counted,
        *(f"{row['label']}: {row['forecast']}" for row in rows[:QUOTED]),
        unjudged(context, no_data),
    )


def _trend_rule(context: Context) -> str:
    return context.say(
        "A trend is a steady rise through each sixth of a window of 1 hour to 6 days, less the daily rhythm, "
        "to a level that memory has not twice fallen back from.",
        "1時間〜6日間の区間を6等分し、日周変動を除いても一貫して増え、"
        "過去に2回戻ったことのある水準を超えている場合を増加傾向とします。",
    )


def describe_trend(context: Context, trend: Trend, limit: float) -> str:
    say, level, target = context.say, f"{trend.now:.1f}%", format_threshold(limit, "%")
    if trend.now >= limit:
        return say(
            f"Memory is at {level}: it has reached {target}.",
            f"メモリーは {level} で、すでに {target} に達しています。",
        )
    if trend.pattern == "sawtooth":
        top = max(trend.ceiling, trend.now)
        return say(
            f"No trend: memory is around {level}, and climbs to about {top:.0f}% before it resets.",
            f"増加傾向はありません。メモリーは {level} 前後で、約 {top:.0f}% でリセットされます。",
        )
    if trend.pattern == "no_trend":
        return say(
            f"No trend: memory is around {level}.", f"増加傾向はありません。メモリーは {level} 前後です。"
        )
    fast = trend.slope >= 1
    pace = f"{trend.slope * (1 if fast else 24):.1f}"
    rising = say(
        f"Memory is at {level} and gains {pace} points {'an hour' if fast else 'a day'}",
        f"メモリーは {level} で、1{'時間' if fast else '日'}に {pace} ポイント増えています",
    )
    if not (hours := trend.hours_to(limit)):
        return say(
            f"{rising}: {target} is over {HORIZON.days} days away.",
            f"{rising}。{target} に達するのは{HORIZON.days}日以上先です。",
        )
    if not _rounded(hours[1]):
        return say(f"{rising}: {target} at any moment.", f"{rising}。まもなく {target} に達する見込みです。")
    earliest, likeliest, latest = (format_duration(_rounded(time)) for time in hours)
    return say(
        f"{rising}: {target} in about {likeliest} (between {earliest} and {latest}).",
        f"{rising}。約{likeliest}後（{earliest}〜{latest}）に {target} に達する見込みです。",
    )


def forecast_chart(
    context: Context,
    instance: Instance,
    trend: Trend,
    limit: float,
    end: datetime,
    marks: Sequence[Mark] = (),
) -> Chart:
    """The history, and where there is a trend its range from `end` on."""
    length = max(3 * HOUR, 2 * trend.window) if trend.pattern == "rising" else 2 * DAY
    length = max([length, *(1.25 * (end - mark.start) for mark in marks)])
    past = history(context.snapshot, MEMORY, Window.ending(end, length), [instance])
    level = Level(value=limit, label=format_threshold(limit, "%"))
    chart = chart_of(context, past, [instance.id], levels=[level], marks=marks)
    if not (hours := trend.hours_to(limit)) or not hours[1]:
        return chart
    ahead = np.linspace(0, min(hours[2], 1.5 * hours[1]), _BAND_POINTS + 1)[1:]
    future: list[datetime] = [end + float(time) * HOUR for time in ahead]
    before: list[float | None] = [None] * len(chart.times)
    after: list[float | None] = [None] * len(future)
    low, middle, high = (
        before + points(np.minimum(100, trend.level + swing + slope * ahead))
        for slope, swing in ((trend.slowest, 0), (trend.slope, 0), (trend.fastest, trend.swing))
    )
    line = chart.series[0]
    reached = Mark(
        label=context.say(f"Reaches {level.label}", f"{level.label} に到達"), start=end + hours[1] * HOUR
    )
    return chart.model_copy(
        update={
            "end": future[-1],
            "times": chart.times + future,
            "series": [
                line.model_copy(
                    update={"values": line.values + after, "peaks": line.peaks and line.peaks + after}
                )
            ],
            "band": Band(
                label=context.say("Forecast and its range", "予測とその範囲"),
                low=low,
                middle=middle,
                high=high,
            ),
            "marks": [*chart.marks, reached],
        }
    )


def _rounded(hours: float) -> timedelta:
    """No finer than a forecast deserves."""
    unit = FIVE_MINUTES if hours < 3 else HOUR if hours < 96 else DAY
    return round(hours * HOUR / unit) * unit


def _row(context: Context, instance: Instance, trend: Trend, limit: float) -> Row:
    now, hours = context.snapshot.as_of, (0, 0, 0) if trend.now >= limit else trend.hours_to(limit)
    times = [None] * 3 if hours is None else [iso(floor(now + time * HOUR, MINUTE)) for time in hours]
    return context.row(
        instance,
        value=trend.now,
        trend=trend.pattern,
        points_a_day=trend.slope * 24 if trend.slope else None,
        in_24_hours=trend.after(DAY),
        hours_left=hours and hours[1],
        **dict(zip(("earliest", "expected", "latest"), times, strict=True)),
        forecast=describe_trend(context, trend, limit),
    )
