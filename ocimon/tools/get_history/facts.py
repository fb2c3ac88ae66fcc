"""This module states a history as facts: each series as a whole, and then bucket by bucket."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ocimon.analysis.changes import moved
from ocimon.analysis.series import merged
from ocimon.catalog.entries import Metric
from ocimon.catalog.nouns import _
from ocimon.core.i18n import N_, sentences
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.statistics import latest
from ocimon.tools.get_history.gaps import gap_facts
from ocimon.tools.get_history.subjects import ScopeHistory, Subject
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.readings import room_beside, silent_fact, with_silent
from ocimon.tools.kit.reasons import without_data
from ocimon.tools.kit.result import Fact, Figure, NoData

Points = Mapping[Subject, pd.DataFrame]

_MOVES = {
    "rise": N_("The mean rose from {before} in the interval before."),
    "fall": N_("The mean fell from {before} in the interval before."),
}
_SHARP = 3
"""A sharp move is this many times the least that counts as a change."""
_SHARPEST = {
    "rise": N_("The sharpest rise of {metric} over {period} was from {before} to {after}, within {span}."),
    "fall": N_("The sharpest fall of {metric} over {period} was from {before} to {after}, within {span}."),
}
_HEAD_COUNT = N_(
    "Between {least:,} and {most:,} instances reported at a time over {period}. The last change was from "
    "{before:,} to {after:,}, by {time}."
)


def history_facts(found: ScopeHistory, series: Points) -> tuple[Fact, Iterator[Fact]]:
    """The result is the headline and the other facts. The buckets of all series come newest first."""
    metric = found.past.metric
    wholes = [state(found, *one) for state in (_whole, _lowest_and_last) for one in series.items()]
    for state in (_sharpest_moves, _head_count):
        wholes += (fact for one in series.items() for fact in state(found, *one))
    wholes += gap_facts(found, series)
    if len(series) == 1:
        headline = wholes.pop(0)
    else:
        together = Subject.of_all(found.context, list(found.means.index))
        measure, mean = together.measure(metric), found.means.mean()
        words = {"subject": capitalized(measure), "mean": found.value(mean), "period": found.period}
        text = _("{subject} averaged {mean} over {period}.", **words)
        headline = Fact(text=text, figures=_figures(found, found.period, mean=mean))
    most = max(0, room_beside(found.no_data) - len(wholes)) // len(series)
    buckets = [_buckets(found, subject, points, most) for subject, points in series.items()]
    facts = chain(wholes, filter(None, chain.from_iterable(zip(*buckets, strict=True))))
    return as_headline(headline, found.no_data), with_silent(facts, metric.title, found.no_data)


def as_headline(fact: Fact, no_data: Sequence[NoData], keep_about: bool = False) -> Fact:
    """A headline is not about its scope, which follows it in words."""
    text = str(sentences(fact.text, without_data(no_data)))
    return fact.model_copy(update={"text": text, "about": fact.about if fact.id or keep_about else ""})


def no_history(metric: Metric, period: str, no_data: Sequence[NoData]) -> tuple[Fact, Iterator[Fact]]:
    if len(no_data) == 1:
        return silent_fact(metric.title, no_data[0]), iter(())
    text = _("There is no {metric} data for {period}.", metric=metric.title, period=period)
    return Fact(text=text), with_silent((), metric.title, no_data)


def _whole(found: ScopeHistory, subject: Subject, points: pd.DataFrame) -> Fact:
    mean, peak = found.means[subject.ids].mean(), points["peak"].max()
    time = found.context.time(points["end"].iloc[points["peak"].argmax()])
    text = sentences(
        _averaged(found, subject, subject.measure(found.past.metric), found.period, mean, peak),
        _("The peak was reached by {time}.", time=time),
    )
    return subject.fact(text, figures=_figures(found, found.period, mean=mean, peak=peak))


def _lowest_and_last(found: ScopeHistory, subject: Subject, points: pd.DataFrame) -> Fact:
    metric, lowest = found.past.metric, points["mean"].min()
    value, moment = _latest(found, subject, points)
    step, time = format_duration(found.past.step), found.context.time(moment)
    title = _(
        "lowest mean {metric} per {step} over {period}", metric=metric.title, step=step, period=found.period
    )
    figures = {
        "lowest": Figure(title=title, value=lowest, unit=metric.unit),
        "latest": Figure(
            title=_("{metric} at {time}", metric=metric.title, time=time), value=value, unit=metric.unit
        ),
    }
    text = sentences(
        _("The {subject} was {value}.", subject=title, value=found.value(lowest)),
        _("The last value was {value}, at {time}.", value=found.value(value), time=time),
    )
    return subject.fact(text, figures=figures)


def _sharpest_moves(found: ScopeHistory, subject: Subject, points: pd.DataFrame) -> Iterator[Fact]:
    """Buckets blur a sudden move. It is taken over two intervals, since it usually falls inside one."""
    metric = found.past.metric
    moves = points.assign(before=points["mean"].shift(2), start=points["start"].shift())
    moves = moves[moved(moves["before"], moves["mean"], metric, _SHARP)]
    for move, sign in (("rise", 1), ("fall", -1)):
        sizes = sign * (moves["mean"] - moves["before"])
        if not (sizes > 0).any():
            continue
        sharpest = moves.iloc[sizes.argmax()]
        span = found.context.span(sharpest["start"], sharpest["end"])
        values = {"before": found.value(sharpest["before"]), "after": found.value(sharpest["mean"])}
        text = _(_SHARPEST[move], metric=metric.title, period=found.period, span=span, **values)
        yield subject.fact(text, shows=[move])


def _head_count(found: ScopeHistory, subject: Subject, points: pd.DataFrame) -> Iterator[Fact]:
    """This shows a pool scaling. The newest interval is left out, as not all have reported in it yet."""
    counts = points["count"].to_numpy()[:-1]
    if subject.scope is not None and len(changes := np.flatnonzero(np.diff(counts))):
        last = changes[-1]
        numbers = {
            "least": counts.min(),
            "most": counts.max(),
            "before": counts[last],
            "after": counts[last + 1],
        }
        time = found.context.time(points["end"].iloc[last + 1])
        yield subject.fact(_(_HEAD_COUNT, period=found.period, time=time, **numbers))


def _latest(found: ScopeHistory, subject: Subject, points: pd.DataFrame) -> tuple[float, pd.Timestamp]:
    """A coarse last interval would blur the newest point, which is read by itself if there is one."""
    context, past = found.context, found.past
    if past.step > MINUTE or past.metric.interval_minutes > 1:
        newest = latest(context.snapshot, past.metric, context.fleet.of(subject.ids), past.window.end)
        if (present := newest.values.notna()).any():
            return newest.values.mean(), newest.times[present].max()
    last = points.dropna(subset="mean").iloc[-1]
    return last["mean"], last["end"]


def _buckets(found: ScopeHistory, subject: Subject, points: pd.DataFrame, most: int) -> Iterator[Fact | None]:
    """A bucket with no data has no fact, since its gap has one."""
    buckets = merged(points, found.context.view.zone, most)
    before = buckets["mean"].shift()
    buckets = buckets.assign(before=before, moved=moved(before, buckets["mean"], found.past.metric))
    for bucket in reversed(buckets.to_dict("records")):
        yield _bucket(found, subject, bucket) if pd.notna(bucket["mean"]) else None


def _bucket(found: ScopeHistory, subject: Subject, bucket: Mapping[Any, Any]) -> Fact:
    period = found.context.period(Window(bucket["start"], bucket["end"]))
    mean, peak, before = bucket["mean"], bucket["peak"], bucket["before"]
    move = ("rise" if mean > before else "fall") if bucket["moved"] else None
    change = _(_MOVES[move], before=found.value(before)) if move else ""
    return subject.fact(
        sentences(_averaged(found, subject, found.past.metric.title, period, mean, peak), change),
        shows=[move] if move else [],
        figures=_figures(found, period, mean=mean, peak=peak),
    )


def _averaged(
    found: ScopeHistory, subject: Subject, measure: str, period: str, mean: float, peak: float
) -> str:
    if subject.scope is None:
        message = N_("{subject} averaged {mean} over {period}, and peaked at {peak}.")
    else:
        message = N_("{subject} averaged {mean} over {period}, and one instance peaked at {peak}.")
    highest = _("about {value}", value=found.value(peak)) if found.is_estimate else found.value(peak)
    return _(message, subject=capitalized(measure), mean=found.value(mean), period=period, peak=highest)


def _figures(found: ScopeHistory, period: str, **values: float) -> dict[str, Figure]:
    titles = {"mean": N_("mean {metric} over {period}"), "peak": N_("peak {metric} over {period}")}
    metric = found.past.metric
    return {
        key: Figure(title=_(titles[key], metric=metric.title, period=period), value=value, unit=metric.unit)
        for key, value in values.items()
        if pd.notna(value)
    }
