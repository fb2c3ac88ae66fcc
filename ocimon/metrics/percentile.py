"""The 95th percentile cannot be put together from coarse buckets, so it is read in detail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import Window
from ocimon.metrics.detailed import DetailedRead, now_for, refuse_too_many
from ocimon.metrics.snapshot import Reading, Snapshot
from ocimon.metrics.statistics import RATE_BUCKETS, Measured, last_present, summarize

_RANK = 95
_GAUGE_BUCKETS = 8_700
"""This is enough for 6 days of minutes, or 30 days of five minutes."""
_FIRST_BATCH = 10


@dataclass(frozen=True)
class Cutoff:
    """A Cutoff says which values an answer will show. The other instances need not be read in detail."""

    at_least: float = -inf
    at_most: float = inf
    highest: int | None = None
    lowest: int | None = None


def p95(
    snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Resource], cutoff: Cutoff
) -> Measured:
    """An instance that its peak or its minimum puts outside `cutoff` has that bound as its value."""
    most_buckets = _GAUGE_BUCKETS if metric.type == "gauge" else RATE_BUCKETS
    detailed = DetailedRead.of(window, now_for(metric, snapshot), most_buckets)
    from_above = bool(cutoff.highest) or cutoff.at_least > -inf
    bound: Literal["max", "min"] = "max" if from_above else "min"
    if bound not in metric.exact_statistics or len(instances) <= _FIRST_BATCH or cutoff == Cutoff():
        return _measured(detailed, list(map(_percentiles, detailed.batches(snapshot, metric, instances))))

    # Minima are negated, so that in both directions the instances with the highest bounds are read first.
    sign, floor, leaders = (
        (1, cutoff.at_least, cutoff.highest) if from_above else (-1, -cutoff.at_most, cutoff.lowest)
    )
    extreme = summarize(snapshot, metric, bound, window, instances)
    bounds = (sign * extreme.values).dropna().sort_values(ascending=False, kind="stable")
    by_id = {instance.id: instance for instance in instances}
    # A lone value is quoted whether or not it passes the cutoff.
    candidates = [by_id[ocid] for ocid in bounds.index[(bounds >= floor) | (len(bounds) == 1)]]

    def until_settled(count: int) -> Iterator[Reading]:
        done, best = 0, pd.Series(dtype=float)
        while done < len(candidates) and not (best > bounds.iloc[done]).sum() >= count:
            part = candidates[done : max(2 * done, count, _FIRST_BATCH)]
            done += len(part)
            refuse_too_many(done, detailed.buckets)
            for reading in map(_percentiles, detailed.batches(snapshot, metric, part)):
                best = pd.concat([best, sign * reading.frame["value"]]).nlargest(count)
                yield reading

    if leaders and candidates:
        parts = list(until_settled(leaders))
    else:
        parts = list(map(_percentiles, detailed.batches(snapshot, metric, candidates)))
    exact = _measured(detailed, parts)
    values, times = extreme.values.copy(), extreme.times.copy()
    values[exact.values.index], times[exact.times.index] = exact.values, exact.times
    return Measured.combine(
        [exact, extreme], values=values, times=times, window=detailed.window, sampled_at=detailed.step
    )


def percentiles(values: np.ndarray, ranks: Sequence[float]) -> np.ndarray:
    """The result has a row for each rank and a column for each column of `values`. Gaps are passed over."""
    result = np.full((len(ranks), values.shape[1]), np.nan)
    if (filled := ~np.isnan(values).all(axis=0)).any():
        result[:, filled] = np.nanpercentile(values[:, filled], ranks, axis=0)
    return result


def _percentiles(reading: Reading) -> Reading:
    """The frame becomes one with a row for each instance: its `value`, and the `time` of its last point."""
    points, ids = reading.frame.to_numpy(), reading.frame.columns
    value = np.where(ids.isin(reading.unread), np.nan, percentiles(points, [_RANK])[0])
    time = (
        reading.frame.index[last_present(points)]
        if len(points)
        else pd.DatetimeIndex([None] * len(ids), tz="UTC")
    )
    return replace(reading, frame=pd.DataFrame({"value": value, "time": time}, ids))


def _measured(detailed: DetailedRead, parts: Sequence[Reading]) -> Measured:
    table = pd.concat([part.frame for part in parts])
    return Measured.combine(
        parts,
        values=table["value"],
        times=table["time"],
        window=detailed.window,
        sampled_at=detailed.step,
    )
