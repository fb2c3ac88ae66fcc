"""This tool measures how long instances spent above a threshold."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import cast

import pandas as pd
from pydantic import Field

from ocimon.catalog.kinds import AnyMetricType
from ocimon.catalog.nouns import _, pgettext
from ocimon.core.i18n import N_, sentences
from ocimon.core.times import DAY, LATE, MINUTE, floor
from ocimon.metrics.detailed import now_for
from ocimon.tools.kit.arguments import Period, Threshold
from ocimon.tools.kit.breaches import Breaches, breaches
from ocimon.tools.kit.comparisons import as_kept
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import KindScope, of_any_kind
from ocimon.tools.kit.numbers import QUOTED, SEVERAL, count_again, format_duration, format_share
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes, nothing_reported, without_data
from ocimon.tools.kit.result import ISO_TIME, Column, Fact, Figure, NoData, Result, Row
from ocimon.tools.kit.statements import count_of, leads, not_judged, with_asides
from ocimon.tools.kit.tool import Tool

_IN_ONE = N_("Spent {length} {condition} {metric} during {period}, in one stretch.")
_IN_SEVERAL = N_(
    "Spent {length} {condition} {metric} during {period}, in {count:,} stretches of up to {longest}."
)
_RATE = N_("Spent {share} of the time with data {condition} {metric} during {period}, or {daily} a day.")
_STRETCH = N_("One stretch {condition} {metric} ran from {span} ({length}).")
_OPEN_STRETCH = N_(
    "The latest stretch {condition} {metric} began at {start} and is still going on ({length})."
)
# The first key is whether there was only one stretch.
_STARTS = {
    (True, False): N_("Began at {time}."),
    (True, True): N_("Already above at {time}."),
    (False, False): N_("The first began at {time}."),
    (False, True): N_("The first was already under way at {time}."),
}
_ENDS = {
    (True, "ended"): N_("Ended at {time}."),
    (True, "cut"): N_("Still above at {time}."),
    (True, "now"): N_("Still above now."),
    (False, "ended"): N_("The last ended at {time}."),
    (False, "cut"): N_("The last was still going on at {time}."),
    (False, "now"): N_("The last is still going on."),
}


class TimeAboveQuery(Period, KindScope):
    metric_type: AnyMetricType = Field("cpu", description="Default: cpu, or a balancer's requests.")
    threshold: Threshold = Field(description="In the metric's unit.")
    limit: int | None = Field(None, ge=1, description="Most rows.")


@of_any_kind
def time_above(query: TimeAboveQuery, context: Context) -> Result:
    """How long and how often each instance was above a level. Default window: the page's, or 24h."""
    metric = query.metric
    window = as_kept(context.window_or_page(query, DAY), now_for(metric, context.snapshot))
    selection = context.select(query, window).having(metric)
    found = breaches(
        context.snapshot, MetricCondition(metric, "gt", query.threshold), window, selection.instances
    )
    context.require_some(found, selection.instances)
    rows = _rows(context, found)
    above = len(rows)
    never = list(found.heard.difference([row["id"] for row in rows])) if selection.is_small else []
    below = [context.row(context.fleet.resources[ocid], minutes=0, share=0.0, times=0) for ocid in never]
    stated = [*rows, *below][: query.limit]
    rows += below if selection.named else []
    minutes = [row["minutes"] for row in rows]
    total, rows = len(rows), rows[: query.limit]

    no_data = explain_missing(context, metric, selection.other_than(found.heard), found, window)
    period = context.period(window)
    rule = _("An interval counts when its mean is over the level. The share is of the time with data.")
    headline = _headline(context, found, above, no_data)
    facts: Iterator[Fact] = (_fact(context, found, row, leads(n, minutes)) for n, row in enumerate(stated))
    if selection.is_lone and above:
        headline = next(facts)
    if selection.is_small:
        facts = chain(facts, _rates(context, found, rows), _stretches(context, found, rows))
    return context.result(
        _summary(context, found, rows, above, no_data),
        headline=headline,
        facts=with_asides(facts, not_judged(no_data)),
        selection=selection,
        read=found,
        caveats=found.caveats,
        until=window.end,
        read_as=_("time with {formula}, over {period}", formula=found.condition.formula, period=period),
        total=total,
        rows=rows,
        no_data=no_data,
        rules=[rule],
        notes=hypervisor_notes(context, found, (row["id"] for row in rows)),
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
        context.row(context.fleet.resources[ocid]) | cast(Row, row)
        for ocid, row in zip(table.index, table.to_dict("records"), strict=True)
    ]


def _words(context: Context, found: Breaches) -> dict[str, str]:
    condition = found.condition
    return {
        "condition": condition.words,
        "metric": condition.metric.title,
        "period": context.period(found.window),
    }


def _count(context: Context, found: Breaches, above: int) -> str:
    words = _words(context, found) | {"instances": count_again(len(found.heard))}
    if not above and len(found.heard) == 1:
        return _("The one instance measured spent no time {condition} {metric} during {period}.", **words)
    if above:
        return _(
            "{above:,} of {instances} spent time {condition} {metric} during {period}.", above=above, **words
        )
    return _("None of {instances} spent time {condition} {metric} during {period}.", **words)


def _uncounted(found: Breaches, above: int, no_data: list[NoData]) -> str:
    brief = len(found.observed) - above
    crossed = _("{count:,} crossed it too briefly to measure.", count=brief) if brief else ""
    return sentences(crossed, without_data(no_data))


def _summary(context: Context, found: Breaches, rows: list[Row], above: int, no_data: list[NoData]) -> str:
    if found.heard.empty:
        return nothing_reported(context, found.condition.metric, found.window, no_data)
    if len(found.heard) == 1:
        words = _words(context, found)
        words |= {"label": context.fleet.labels[found.heard[0]], "length": _length(rows[0] if rows else {})}
        parts = [_("{label} was {condition} {metric} for {length} during {period}.", **words)]
    else:
        quoted = (_("{label}: {length}.", label=row["label"], length=_length(row)) for row in rows[:QUOTED])
        parts = [_count(context, found, above), *quoted]
    return sentences(*parts, _uncounted(found, above, no_data))


def _headline(context: Context, found: Breaches, above: int, no_data: list[NoData]) -> Fact:
    if found.heard.empty:
        return Fact(text=nothing_reported(context, found.condition.metric, found.window, []))
    title = _("instances with {formula}", formula=found.condition.formula)
    text = sentences(_count(context, found, above), _uncounted(found, above, no_data))
    return Fact(text=text, figures=count_of(title, above, len(found.heard)))


def _fact(context: Context, found: Breaches, row: Row, is_longest: bool) -> Fact:
    words = _words(context, found)
    title = _("time with {formula}, over {period}", formula=found.condition.formula, period=words["period"])
    figures = {"minutes": Figure(title=title, value=row["minutes"], unit="min")}
    if not row["times"]:
        return context.fact(
            row,
            _("Spent no measurable time {condition} {metric} during {period}.", **words),
            figures=figures,
        )
    text = _(
        _IN_ONE if row["times"] == 1 else _IN_SEVERAL,
        count=row["times"],
        length=format_duration(row["minutes"] * MINUTE),
        longest=format_duration(row["longest"] * MINUTE),
        **words,
    )
    figures["times"] = Figure(
        title=_("stretches with {formula}", formula=found.condition.formula), value=row["times"]
    )
    text = sentences(text, _dates(context, found, row))
    return context.fact(row, text, shows=["highest"] if is_longest else [], figures=figures)


def _rates(context: Context, found: Breaches, rows: list[Row]) -> Iterator[Fact]:
    """A daily figure means something only for what recurs over several days."""
    for row in rows:
        if row["times"] > 1 and found.window.length >= 2 * DAY:
            daily = format_duration(row["share"] / 100 * DAY)
            share = format_share(row["share"], 100)
            yield context.fact(row, _(_RATE, share=share, daily=daily, **_words(context, found)))


def _stretches(context: Context, found: Breaches, rows: list[Row]) -> Iterator[Fact]:
    """Where an instance has several stretches, each is dated. The newest come first."""
    several = {row["id"]: row for row in rows if row["times"] > 1}
    words, now = _words(context, found), context.snapshot.as_of
    table = found.stretches[found.stretches["id"].isin(several)].sort_values("end", ascending=False)
    for one in table[:SEVERAL].to_dict("records"):
        length = format_duration(one["minutes"] * MINUTE)
        if one["end"] >= now - LATE:
            text = _(_OPEN_STRETCH, start=context.time(one["start"]), length=length, **words)
        else:
            text = _(_STRETCH, span=context.span(one["start"], one["end"]), length=length, **words)
        yield context.fact(several[one["id"]], text)


def _dates(context: Context, found: Breaches, row: Row) -> str:
    """A stretch that touches an end of the window did not begin or end there. The last step is whole."""
    first, last = (datetime.fromisoformat(row[key]) for key in ("first", "last"))
    window, is_one = found.window, row["times"] == 1
    start = _STARTS[is_one, first <= window.start]
    if window.end >= context.snapshot.as_of and last >= window.end - LATE:
        end = _ENDS[is_one, "now"]
    else:
        end = _ENDS[is_one, "cut" if last >= floor(window.end, found.step) else "ended"]
    return sentences(_(start, time=context.time(first)), _(end, time=context.time(last)))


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
    words={
        "": """how (long|much time|many minutes|many mins|many hours|many hrs),
        何時間, 何分, (どの|どれ)(くらい|ぐらい)の(時間|間), 時間"""
    },
    asides="spend, spent",
    implied={"filter": ["gt"], "order": ["desc"]},
)
