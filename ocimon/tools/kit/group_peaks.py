"""This module finds each group's busiest five minutes of the month, without reading the month that finely.

Hourly means and maxima show which hours may hold the peak. The likeliest are read by five minutes, and so is
every hour that could change a verdict.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import ceil as round_up

import numpy as np
import pandas as pd

from ocimon.analysis import failover
from ocimon.analysis.groups import Group
from ocimon.analysis.peak_search import BUCKETS, Peak, PeakSearch
from ocimon.analysis.usage import settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import SAMPLES_A_MINUTE
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, Window, ceil
from ocimon.metrics.grid import Segment, steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import MAX_FILTER_VALUES, MAX_POINTS

_POINTS_A_REQUEST = 10_000
"""This many more points are read to save a request."""


@dataclass(frozen=True, kw_only=True)
class Peaks(Provenance):
    window: Window
    of: Mapping[Group, Mapping[Metric, Peak]]


def month_before(now: datetime) -> Window:
    """The window starts at the first whole hour of which OCI still has five-minute buckets."""
    start = ceil(now - failover.HISTORY, HOUR)
    return Window(start if FIVE_MINUTES in steps_for(start, now) else start + HOUR, now)


def read_peaks(snapshot: Snapshot, groups: Sequence[Group]) -> Peaks:
    """The snapshot and the groups must already know the members that have departed."""
    window, churns = month_before(snapshot.as_of), snapshot.churning()
    by_metric = defaultdict(list)
    for group in groups:
        for metric in failover.weighed(group):
            by_metric[metric].append(group)
    found: dict[Group, dict[Metric, Peak]] = {group: {} for group in groups}
    reads: list[Provenance] = []
    for metric, some in by_metric.items():
        churning = {group for group in some if any(churn.holds(group.running[0]) for churn in churns)}
        steady = [group for group in some if group not in churning]
        for read, these in ((_read_members, steady), (_read_series, list(churning))):
            peaks, provenance = read(snapshot, metric, window, these) if these else ([], Provenance())
            reads.append(provenance)
            for group, peak in zip(these, peaks, strict=True):
                found[group][metric] = peak
    return Peaks.combine(reads, window=window, of=found)


def _read_series(
    snapshot: Snapshot, metric: Metric, window: Window, groups: Sequence[Group]
) -> tuple[list[Peak], Provenance]:
    """A pool that churns has one series for all its members, who are taken to be as large as the largest."""
    pools = [group.running[0].pool_id for group in groups]
    sums = snapshot.read_pools(metric, "sum", FIVE_MINUTES, window, pools)
    counts = snapshot.read_pools(metric, "count", FIVE_MINUTES, window, pools)
    read, samples = Provenance.combine([sums, counts]), SAMPLES_A_MINUTE * (FIVE_MINUTES // MINUTE)
    peaks = []
    for group, pool in zip(groups, pools, strict=True):
        size = max(failover.sizes(group.running, metric))
        loads = sums.frame[pool].where(counts.frame[pool] > 0) / samples / 100 * size
        means = loads.resample(HOUR, closed="right", label="right").mean()
        time = pd.DatetimeIndex(loads.index)[int(loads.argmax())] if loads.count() else None
        load, members = (float(loads[time]), counts.frame[pool][time] / samples) if time else (0, 0)
        unheard = [member for member in group.running if not member.monitoring]
        possible = load + size * len(unheard)
        peaks.append(Peak(load, time, round_up(members), possible, unheard, int(means.count()), means))
    unread = (member.id for group in groups for member in group.running if member.pool_id in read.unread)
    return peaks, Provenance(read.queries, read.gaps, frozenset(unread))


def _read_members(
    snapshot: Snapshot, metric: Metric, window: Window, groups: Sequence[Group]
) -> tuple[list[Peak], Provenance]:
    everyone = list({member.id: member for group in groups for member in group.members}.values())
    columns = {member.id: column for column, member in enumerate(everyone)}
    start, seam = window.start, settled(window.end, HOUR).end
    segments = [Segment(HOUR, Window(start, seam)), Segment(FIVE_MINUTES, Window(seam, window.end))]
    readings = [
        *snapshot.read_segments(metric, "mean", segments, everyone),
        snapshot.read(metric, "max", HOUR, segments[0].window, everyone),
    ]
    means, newest, maxima = (reading.frame.to_numpy() for reading in readings)
    searches = []
    for group in groups:
        own = [columns[member.id] for member in group.members]
        searches.append(search := PeakSearch(group, metric, start, means[:, own], maxima[:, own]))
        search.take(len(means), newest[:, own])

    def read(batch: _Batch) -> tuple[list[np.ndarray], Provenance]:
        hours = Window(start + batch.first * HOUR, start + batch.stop * HOUR)
        reading = snapshot.read(metric, "mean", FIVE_MINUTES, hours, list(batch.members.values()))
        percents, places = reading.frame.to_numpy(), {ocid: at for at, ocid in enumerate(batch.members)}
        parts = [
            percents[(first - batch.first) * BUCKETS : (stop - batch.first) * BUCKETS][
                :, [places[member.id] for member in search.members]
            ]
            for first, stop, search in batch.runs
        ]
        return parts, Provenance.combine([reading])

    reads: list[Provenance] = list(readings)
    for choose in (PeakSearch.likeliest, PeakSearch.doubtful):
        batches = _batches([run for search in searches for run in _runs(search, choose(search))])
        for batch, (parts, provenance) in zip(batches, in_parallel(read, batches), strict=True):
            reads.append(provenance)
            for (first, _stop, search), percents in zip(batch.runs, parts, strict=True):
                search.take(first, percents)
    return [search.peak() for search in searches], Provenance.combine(reads)


_Run = tuple[int, int, PeakSearch]
"""A run is the first of some hours in a row, the one after the last, and the search that wants them."""


def _runs(search: PeakSearch, wanted: np.ndarray) -> Iterator[_Run]:
    longest = max(1, MAX_POINTS // (BUCKETS * len(search.members)))
    edges = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).tolist()
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        yield from ((at, min(at + longest, stop), search) for at in range(first, stop, longest))


@dataclass
class _Batch:
    """A _Batch is one read, of all the members and hours of several runs in a region."""

    first: int
    stop: int
    members: dict[str, Resource] = field(default_factory=dict)
    runs: list[_Run] = field(default_factory=list)


def _batches(runs: Sequence[_Run]) -> list[_Batch]:
    """Runs are taken in order of time, and each joins the last batch if that is cheaper than one more."""

    def cost(members: int, hours: int) -> int:
        points = members * hours * BUCKETS
        return points + _POINTS_A_REQUEST * round_up(max(members / MAX_FILTER_VALUES, points / MAX_POINTS))

    by_region: dict[str, list[_Batch]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run[:2]):
        first, stop, search = run
        batches, members = by_region[search.members[0].region], {one.id: one for one in search.members}
        if last := batches[-1] if batches else None:
            count = len(last.members) + len(members.keys() - last.members.keys())
            apart = cost(len(last.members), last.stop - last.first) + cost(len(members), stop - first)
            last = last if cost(count, max(stop, last.stop) - last.first) <= apart else None
        if last is None:
            batches.append(last := _Batch(first, stop))
        last.stop = max(stop, last.stop)
        last.members |= members
        last.runs.append(run)
    return [batch for batches in by_region.values() for batch in batches]
