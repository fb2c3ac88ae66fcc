"""This tool forecasts when memory runs out."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from ocimon.analysis.forecast import NEARLY_FULL, Trend, climbing_since, resets, trends
from ocimon.analysis.usage import MEMORY_HISTORY, Usage
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import MEMORY
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import DAY, HOUR, MINUTE, Window, floor
from ocimon.tools.kit.arguments import PERCENT_SIGN, Scope
from ocimon.tools.kit.baselines import read_usage
from ocimon.tools.kit.charts import MOST_CHARTS
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.forecasts import (
    climbing,
    describe_resets,
    describe_trend,
    forecast_chart,
    trend_figures,
)
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_threshold
from ocimon.tools.kit.reasons import explain_missing, first_reasons, unjudged
from ocimon.tools.kit.result import Column, Fact, Result, Row, iso
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.statements import count_of, not_judged, with_asides
from ocimon.tools.kit.tool import Tool

_TREND_RULE = N_(
    "A trend is a steady rise through each sixth of a window of 1 hour to 6 days, less the daily rhythm, "
    "to a level that memory has not twice fallen back from."
)
_FULL = N_("Memory is at {percent} or more, with no trend, on {count:,}: {names}.")
_NONE_DUE = N_("None of {instances} has memory at or heading for {target}.")
_LONE = {True: N_("Memory is at or heading for {target}."), False: N_("Memory is not heading for {target}.")}
_DUE = N_("Memory is at or heading for {target} on {count:,} of {instances}.")


class ForecastQuery(Scope):
    threshold: Annotated[float, Field(gt=0, le=100), PERCENT_SIGN] = Field(
        100, description="Percent. Default: 100."
    )


def forecast_memory(query: ForecastQuery, context: Context) -> Result:
    """Finds memory leaks, and when memory will run out or reach a threshold."""
    now, limit = context.snapshot.as_of, query.threshold
    selection = context.select(query)
    asked = selection.expected
    memory, read = read_usage(context.snapshot, MEMORY, asked, now, MEMORY_HISTORY)
    found = {ocid: trend for ocid, trend in trends(memory).items() if ocid not in read.unread}
    if read.unread and not found:
        raise nothing_read(read.gaps)
    brief = set(memory.ids[(memory.recent.count() < 12) & (memory.hourly.count() < 3)]) & found.keys()
    judged = [instance for instance in asked if instance.id in found and instance.id not in brief]

    def hours_left(instance: Resource) -> float:
        trend = found[instance.id]
        return 0 if trend.now >= limit else (trend.hours_to(limit) or (np.inf,) * 3)[1]

    due = sorted((instance for instance in judged if hours_left(instance) < np.inf), key=hours_left)
    listed = sorted(judged, key=hours_left) if selection.named else due
    rows = [_row(context, memory, instance, found[instance.id], limit) for instance in listed]
    no_data = explain_missing(context, MEMORY, selection.other_than(found), read, Window(now, now))
    no_data += (context.no_data(i, _("less than an hour of history")) for i in asked if i.id in brief)
    notes = []
    sawtooth = [instance for instance in judged if found[instance.id].pattern == "sawtooth"]
    if count := len(sawtooth):
        notes.append(
            _("Memory climbs and resets on {count:,}; a sawtooth is not counted as a leak.", count=count)
        )
    if full := [i for i in judged if found[i.id].now >= NEARLY_FULL and hours_left(i) == np.inf]:
        percent = format_threshold(NEARLY_FULL, "%")
        notes.append(
            _(_FULL, percent=percent, count=len(full), names=context.some_labels([i.id for i in full]))
        )
    target = format_threshold(limit, "%")
    if judged:
        headline = _(
            _DUE if due else _NONE_DUE, target=target, count=len(due), instances=count_instances(len(judged))
        )
        if selection.is_lone:
            headline = _(_LONE[bool(due)], target=target)
        elif len(judged) == 1 and not due:
            headline = _("Memory is not heading for {target} on the one instance judged.", target=target)
        summary = sentences(
            "" if selection.named and len(rows) <= QUOTED else headline,
            *(f"{row['label']}: {row['forecast']}" for row in rows[:QUOTED]),
            unjudged(no_data),
        )
    else:
        headline = _("There is no memory data to forecast from.")
        summary = sentences(headline, first_reasons(no_data))

    def facts(instances: Iterable[Resource]) -> Iterator[Fact]:
        for instance in instances:
            yield from _facts(context, memory, instance, found[instance.id], limit)

    stated = sorted(judged, key=hours_left) if selection.is_small else due
    resetting = [i for i in sawtooth if i not in full and hours_left(i) == np.inf]
    asides = [] if selection.is_small else [full, resetting]
    figures = count_of(_("instances at or heading for {target} memory", target=target), len(due), len(judged))
    return context.result(
        summary,
        headline=Fact(text=sentences(headline, unjudged(no_data)), figures=figures),
        facts=with_asides(facts(stated), *map(facts, asides), not_judged(no_data)),
        selection=selection,
        read=read,
        read_as=_("Time until memory reaches {target}", target=target),
        rows=rows,
        no_data=no_data,
        rules=[_(_TREND_RULE)],
        notes=notes,
        columns=[
            context.column("instance"),
            Column(key="value", title=_("Memory"), kind="number", unit="%"),
            Column(key="points_a_day", title=_("Points a day"), kind="number"),
            Column(key="earliest", title=pgettext("forecast", "Earliest"), kind="time"),
            Column(key="expected", title=pgettext("forecast", "Likeliest"), kind="time"),
            Column(key="latest", title=pgettext("forecast", "Latest"), kind="time"),
            Column(key="forecast", title=_("Forecast")),
        ],
        charts=[forecast_chart(context, i.id, found[i.id], limit, now) for i in listed[:MOST_CHARTS]],
    )


def _forecast(context: Context, memory: Usage, ocid: str, trend: Trend, limit: float) -> str:
    cadence = describe_resets(context, trend, resets(memory, ocid)) if trend.pattern == "sawtooth" else ""
    return sentences(describe_trend(trend, limit), cadence)


def _facts(context: Context, memory: Usage, instance: Resource, trend: Trend, limit: float) -> Iterator[Fact]:
    row, figures = context.row(instance), trend_figures(trend, limit)
    text = _forecast(context, memory, instance.id, trend, limit)
    if trend.pattern == "rising":
        since, first = climbing_since(memory, instance.id, trend), memory.first_heard(instance.id)
        if since > first + HOUR:
            start = climbing(context, since)
        else:
            start = _("The climb was already under way at {time}.", time=context.time(first))
        yield context.fact(row, sentences(text, start), shows=["rise"], figures=figures)
    else:
        yield context.fact(row, text, figures=figures)
    if trend.pattern != "sawtooth" and (past := describe_resets(context, trend, resets(memory, instance.id))):
        yield context.fact(row, past)


def _row(context: Context, memory: Usage, instance: Resource, trend: Trend, limit: float) -> Row:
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
        forecast=_forecast(context, memory, instance.id, trend, limit),
    )


FORECAST_MEMORY = Tool(
    forecast_memory,
    counts_trouble=True,
    words={
        "": """(run|runs|running) out, out of memory, oom, leak, forecast, predict, exhaust, exhaustion,
        (fill|fills|filling) up, (be|until|to|for) full, when will, how long (until|before|till),
        枯渇, リーク, 予測, 不足, 足りなくな(る|り), 尽き(|る), 使い切(る|り), いっぱい"""
    },
    asides="""next, soon, left, about to, going to, will, likely, risk, heading, when, since when, where,
        on (course|track), そう, もうすぐ, いつ, いつから, 何時(ごろ|頃|くらい|ぐらい)""",
    outranks=["triage", "get_history"],
    implied={"metric_type": [MEMORY.key], "filter": ["gt", "ge"]},
    # It looks as far ahead as it can, and says when.
    adapt=lambda given: {key: value for key, value in given.items() if key != "window"},
)
