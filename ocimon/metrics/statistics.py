"""This module gives one number for each instance: its current value, or a statistic over a window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, STALE_AFTER, Window, floor
from ocimon.metrics.detailed import in_batches, now_for
from ocimon.metrics.grid import (
    Segment,
    bucket_minutes,
    coarsest_step,
    cover,
    finest_step,
    joint_covers,
    readable,
    steps_for,
)
from ocimon.metrics.snapshot import Provenance, Reading, Snapshot
from ocimon.sources.protocol import Aggregate

Statistic = Literal["latest", "mean", "max", "min", "p95"]

LIVE = STALE_AFTER + MINUTE
"""A current value lies within this long before now."""
RATE_BUCKETS = 2_200
"""This is enough for a day of minutes, a week of five minutes, or 90 days of hours."""
_MEAN_RATE_BUCKETS = 750


@dataclass(frozen=True, kw_only=True)
class Measured(Provenance):
    values: "pd.Series[float]"
    """They are by OCID, in the order asked for, and NaN where there is none."""
    times: "pd.Series[pd.Timestamp]"
    """Each is the end of the bucket with the latest, highest or lowest value; otherwise of the last one."""
    window: Window
    """This is what was really read, since OCI has only coarse buckets for old times."""
    sampled_at: timedelta | None = None
    """It is set when the statistic was taken over means of this length, not over raw samples."""


def latest(
    snapshot: Snapshot,
    metric: Metric,
    instances: Sequence[Resource],
    end: datetime | None = None,
) -> Measured:
    """The value is the newest point that was not yet stale at `end`."""
    end = end or snapshot.as_of
    pause = (metric.interval_minutes - 1) * MINUTE
    step = steps_for(end - LIVE - pause, snapshot.as_of)[0]
    reach = max(STALE_AFTER + pause, step)
    window = Window(end - reach - timedelta(microseconds=1), end)
    reading = snapshot.read_as_posted(metric, metric.level, step, window, instances)
    values = reading.frame.to_numpy()
    return _pick([reading], values, last_present(values), window, None if step == MINUTE else step)


def summarize(
    snapshot: Snapshot,
    metric: Metric,
    statistic: Literal["mean", "max", "min"],
    window: Window,
    instances: Sequence[Resource],
) -> Measured:
    """The statistic is of exactly this window. An instance with any unread part of it gets no value."""
    now = now_for(metric, snapshot)
    if statistic in metric.exact_statistics:
        # A mean reads every bucket twice.
        segments = cover(window, now, coarsest_step(window), thrifty=statistic == "mean")
        read = partial(snapshot.read_segments, metric, instances=instances)
        return _summarized(read, metric, statistic, readable(window, now), segments)
    # OCI has no peak of a rate, for example, and no count to weigh one by. So one step is read throughout.
    step = finest_step(window, now, _MEAN_RATE_BUCKETS if statistic == "mean" else RATE_BUCKETS)
    segments, window = cover(window, now, step), readable(window, now)
    parts = [
        _summarized(
            partial(snapshot.read_segments, metric, instances=batch), metric, statistic, window, segments
        )
        for batch in in_batches(instances, window.length // step)
    ]
    values, times = pd.concat(part.values for part in parts), pd.concat(part.times for part in parts)
    return Measured.combine(parts, values=values, times=times, window=parts[0].window, sampled_at=step)


def summarize_each(
    snapshot: Snapshot,
    metric: Metric,
    statistic: Literal["mean", "max", "min"],
    windows: Sequence[Window],
    instances: Sequence[Resource],
) -> list[Measured]:
    """The values are those of `summarize` for each window, from fewer requests and more points."""
    if statistic not in metric.exact_statistics:
        return [summarize(snapshot, metric, statistic, window, instances) for window in windows]
    covers, spans = joint_covers(windows, snapshot.as_of, len(instances))

    @cache
    def read_spans(aggregate: Aggregate) -> list[Reading]:
        return snapshot.read_segments(metric, aggregate, spans, instances)

    def read_one(aggregate: Aggregate, segment: Segment) -> Reading:
        step, start, end = segment.step, segment.window.start, segment.window.end
        readings = zip(spans, read_spans(aggregate), strict=True)
        whole = next(reading for span, reading in readings if span.step == step and end <= span.window.end)
        return replace(whole, frame=whole.frame.loc[start + step : end])

    def read(aggregate: Aggregate, segments: Sequence[Segment]) -> list[Reading]:
        return [read_one(aggregate, segment) for segment in segments]

    return [
        _summarized(read, metric, statistic, readable(window, snapshot.as_of), segments)
        for window, segments in zip(windows, covers, strict=True)
    ]


def _summarized(
    read_segments: Callable[[Aggregate, Sequence[Segment]], list[Reading]],
    metric: Metric,
    statistic: Literal["mean", "max", "min"],
    window: Window,
    segments: Sequence[Segment],
) -> Measured:
    def read(aggregate: Aggregate) -> tuple[list[Reading], np.ndarray]:
        readings = read_segments(aggregate, segments)
        return readings, np.vstack([reading.frame.to_numpy() for reading in readings])

    is_exact = statistic in metric.exact_statistics
    if statistic != "mean":
        readings, values = read(statistic if is_exact else metric.level)
        signed = np.nan_to_num(values if statistic == "max" else -values, nan=-np.inf)
        rows = signed.argmax(axis=0) if len(values) else last_present(values)
        result = None
    elif not is_exact:
        readings, values = read(metric.level)
        minutes = np.array(bucket_minutes(segments))[:, None]
        rows, result = last_present(values), _ratio(values * minutes, minutes * ~np.isnan(values))
    else:
        # Sums and counts weigh every sample alike, whatever the gaps and the sizes of the buckets.
        readings, values = read("sum")
        count_readings, counts = read("count")
        readings += count_readings
        both = ~np.isnan(values + counts)
        rows, result = last_present(values), _ratio(np.where(both, values, 0), np.where(both, counts, 0))
    measured = _pick(readings, values, rows, window, None, result)
    measured.values[list(measured.unread)] = np.nan
    return measured


def pinpointed(
    snapshot: Snapshot,
    metric: Metric,
    statistic: Literal["max", "min"],
    measured: Measured,
    instances: Sequence[Resource],
) -> Measured:
    """The result says when these few instances reached their value, as finely as OCI still knows."""
    now = snapshot.as_of
    segments = cover(measured.window, now, coarsest_step(measured.window))

    def narrowed(instance: Resource) -> datetime:
        end: datetime = measured.times[instance.id]
        length = next(segment.step for segment in segments if end <= segment.window.end)
        while (step := HOUR if length > HOUR else steps_for(end - length, now)[0]) < length:
            frame = snapshot.read(metric, statistic, step, Window.ending(end, length), [instance]).frame
            reached = frame.index[frame[instance.id] == measured.values[instance.id]]
            end, length = reached[0] if len(reached) else end, step
        return end

    if statistic not in metric.exact_statistics or not instances:
        return measured
    times = measured.times.copy()
    for instance, moment in zip(instances, in_parallel(narrowed, instances), strict=True):
        times[instance.id] = pd.Timestamp(moment)
    return replace(measured, times=times)


def _pick(
    readings: list[Reading],
    values: np.ndarray,
    rows: np.ndarray,
    window: Window,
    sampled_at: timedelta | None,
    result: np.ndarray | None = None,
) -> Measured:
    """Each instance's time, and unless there is a `result` its value too, comes from one of its rows."""
    ids = readings[0].frame.columns
    stamps = np.concatenate([reading.frame.index.to_numpy("datetime64[s]") for reading in readings])
    if not len(stamps):
        stamps, values = np.array(["NaT"], "datetime64[s]"), np.full((1, len(ids)), np.nan)
    return Measured.combine(
        readings,
        values=pd.Series(values[rows, np.arange(len(ids))] if result is None else result, ids),
        times=pd.Series(pd.DatetimeIndex(stamps[rows], tz="UTC"), ids),
        window=Window(floor(window.start, MINUTE), floor(window.end, MINUTE)),
        sampled_at=sampled_at,
    )


def last_present(values: np.ndarray) -> np.ndarray:
    numbered = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
    return np.asarray(numbered.max(axis=0, initial=0))


def _ratio(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weight = weights.sum(axis=0)
    mean = np.nansum(totals, axis=0) / np.where(weight > 0, weight, np.nan)
    # Adding leaves noise in the last bits, which would put a steady 79.9 above 79.9.
    return np.asarray(mean.round(9))
