"""This module finds each group's busiest five minutes of the month, without reading the month that finely.

Hourly means and maxima show which hours may hold the peak. The likeliest are read by five minutes, and so is
every hour that could change a verdict.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress
from math import ceil as round_up
from math import inf

import numpy as np
import pandas as pd

from ocimon.analysis import failover
from ocimon.analysis.groups import Group
from ocimon.analysis.usage import settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import SAMPLES_A_MINUTE
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, Window, ceil
from ocimon.metrics.block import Mask, Values
from ocimon.metrics.grid import Segment, steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import MAX_FILTER_VALUES, MAX_POINTS

_BUCKETS = HOUR // FIVE_MINUTES
_BOOT = 15 * MINUTE
"""For this long after its launch, a member's CPU is spent on starting up."""
_KNOWN_AFTER = 24
"""A member's own past tells what it may have used in a gap, once it has this many hours of data."""
_LIKELY_HOURS = 3
"""This many more hours are read where they may hold a higher peak, though no other verdict."""
_POINTS_A_REQUEST = 10_000
"""This many more points are read to save a request."""


@dataclass(frozen=True)
class Peak:
    """A Peak is the most that a group's members used together in five minutes, in OCPUs, GB or GPUs."""

    load: float
    time: datetime | None
    members: int
    """This many reported at that time."""
    possible: float
    """The load may have been this high, with what the `unheard` members could have used."""
    unheard: Sequence[Resource]
    hours: int
    """The group has data for this many."""
    means: "pd.Series[float]"
    """This is the summed load by the hour."""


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
        loads = sums.frame[pool] / samples / 100 * size
        means = loads.resample(HOUR, closed="right", label="right").mean()
        time = pd.DatetimeIndex(loads.index)[int(loads.argmax())] if loads.count() else None
        load, members = (float(loads[time]), counts.frame[pool][time] / samples) if time else (0, 0)
        unheard = [member for member in group.running if not member.monitoring]
        possible = load + size * len(unheard)
        peaks.append(
            Peak(load, time, round_up(np.nan_to_num(members)), possible, unheard, int(means.count()), means)
        )
    unread = (member.id for group in groups for member in group.running if member.pool_id in read.unread)
    return peaks, Provenance(read.queries, read.gaps, frozenset(unread))


class _Search:
    """A _Search narrows down one group's peak. Its arrays have a row for each hour, oldest first."""

    def __init__(self, group: Group, metric: Metric, start: datetime, means: Values, maxima: Values) -> None:
        self.members, self._start = group.members, start
        self._losses = failover.losses(group.running, metric).values()
        self._sizes = np.array(failover.sizes(self.members, metric))
        self._resized = np.array([self._bucket(member.resized) for member in self.members])
        self._launched = np.array([self._bucket(member.created) for member in self.members])
        self._running = np.array([member.running for member in self.members])
        starts = np.arange(len(means))[:, None] * _BUCKETS
        # Percentages from before a resize are of another size.
        heard = np.isfinite(means) & (starts >= self._resized)
        # An unlisted member has no launch time, but came at some point in the hour of its first data.
        first = np.isfinite(means).argmax(axis=0)
        came = np.where(first > 0, (first + 1) * _BUCKETS, -inf)
        self._booted = np.where(np.isfinite(self._launched), self._launched, came) + _BOOT // FIVE_MINUTES
        used = np.where(heard, means, 0) * self._sizes / 100
        self.means = np.where(heard.any(axis=1), used.sum(axis=1), np.nan)
        highest = np.nan_to_num(np.fmin(maxima, means * _BUCKETS))
        self._bounds = np.where(starts + _BUCKETS > self._resized, highest, 0) @ self._sizes / 100
        self._silent: Mask = ~heard & self._running & (starts >= self._launched + _BUCKETS)
        self._silent &= heard.any(axis=1, keepdims=True)
        self._most = np.where(heard.sum(axis=0) >= _KNOWN_AFTER, used.max(axis=0), self._sizes)
        self._unread = np.ones(len(means), bool)
        self.load, self._at, self._reporting = 0.0, -1, 0

    def _bucket(self, moment: datetime | None) -> float:
        return (moment - self._start) / FIVE_MINUTES if moment else -inf

    def likeliest(self) -> Mask:
        """These are the hours with the highest mean and with the highest bound."""
        wanted = np.zeros_like(self._unread)
        wanted[[np.nan_to_num(self.means).argmax(), self._bounds.argmax()]] = self._bounds.any()
        return wanted

    def doubtful(self) -> Mask:
        """These hours could change a verdict or surely hold a higher peak, or are the likeliest to."""
        limits = (loss.left * at / 100 for loss in self._losses for at in (failover.TIGHT, failover.FULL))
        next_limit = min((limit for limit in limits if limit and limit >= self.load), default=inf)
        wanted: Mask = (self._bounds > next_limit) | (self.means > self.load)
        is_open = self._unread & (self._bounds > self.load)
        guesses = np.where(is_open, self._bounds + np.nan_to_num(self.means), 0)
        wanted[np.argsort(-guesses, kind="stable")[:_LIKELY_HOURS]] = True
        wanted &= is_open
        return wanted

    def take(self, hour: int, percents: Values) -> None:
        """This takes in the five-minute means of each member, from the start of an hour on."""
        starts = hour * _BUCKETS + np.arange(len(percents))[:, None]
        percents = np.where(starts >= self._resized, percents, np.nan)
        # A first boot is not demand, so a new member counts for no more than the busiest of the others.
        booting = starts < self._booted
        busiest = np.fmax.reduce(np.where(booting, np.nan, percents), axis=1, keepdims=True)
        percents = np.where(booting & (percents > busiest), busiest, percents)
        heard = np.isfinite(percents)
        loads = np.where(heard.any(axis=1), np.nan_to_num(percents) @ self._sizes / 100, np.nan)
        for offset, at in enumerate(range(0, len(loads), _BUCKETS)):
            if hour + offset < len(self.means):
                known = loads[at : at + _BUCKETS][heard[at : at + _BUCKETS].any(axis=1)]
                self.means[hour + offset] = known.mean() if len(known) else np.nan
                self._unread[hour + offset] = False
        if heard.any():
            best = int(np.nanargmax(loads))
            found = (float(loads[best]), -int(starts[best, 0]))
            if self._at < 0 or found > (self.load, -self._at):
                self.load, self._at, self._reporting = found[0], -found[1], int(heard[best].sum())

    def peak(self) -> Peak:
        known = np.nan_to_num(self.means)
        known[min(self._at // _BUCKETS, len(known) - 1)] = self.load
        possible = known + self._silent @ self._most
        unheard = list(compress(self.members, self._silent[possible.argmax()]))
        time = self._start + (self._at + 1) * FIVE_MINUTES if self._at >= 0 else None
        means = pd.Series(self.means, pd.date_range(self._start + HOUR, periods=len(known), freq=HOUR))
        return Peak(
            self.load, time, self._reporting, float(possible.max()), unheard, int(means.count()), means
        )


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
        searches.append(search := _Search(group, metric, start, means[:, own], maxima[:, own]))
        search.take(len(means), newest[:, own])

    def read(batch: _Batch) -> tuple[list[Values], Provenance]:
        hours = Window(start + batch.first * HOUR, start + batch.stop * HOUR)
        reading = snapshot.read(metric, "mean", FIVE_MINUTES, hours, list(batch.members.values()))
        percents, places = reading.frame.to_numpy(), {ocid: at for at, ocid in enumerate(batch.members)}
        parts = [
            percents[(first - batch.first) * _BUCKETS : (stop - batch.first) * _BUCKETS][
                :, [places[member.id] for member in search.members]
            ]
            for first, stop, search in batch.runs
        ]
        return parts, Provenance.combine([reading])

    reads: list[Provenance] = list(readings)
    for choose in (_Search.likeliest, _Search.doubtful):
        batches = _batches([run for search in searches for run in _runs(search, choose(search))])
        for batch, (parts, provenance) in zip(batches, in_parallel(read, batches), strict=True):
            reads.append(provenance)
            for (first, _stop, search), percents in zip(batch.runs, parts, strict=True):
                search.take(first, percents)
    return [search.peak() for search in searches], Provenance.combine(reads)


_Run = tuple[int, int, _Search]
"""A run is the first of some hours in a row, the one after the last, and the search that wants them."""


def _runs(search: _Search, wanted: Mask) -> Iterator[_Run]:
    longest = max(1, MAX_POINTS // (_BUCKETS * len(search.members)))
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
        points = members * hours * _BUCKETS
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
