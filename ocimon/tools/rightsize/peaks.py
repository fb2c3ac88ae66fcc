"""This module reads the peaks that sizing needs, in far fewer points than every hour of every instance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ocimon.analysis import sizing
from ocimon.analysis.sizing import Demand, Past, usable_from
from ocimon.analysis.usage import CPU_HISTORY
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import UNLISTED, Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, HOUR, MINUTE, Window, ceil, floor
from ocimon.metrics.grid import Segment
from ocimon.metrics.snapshot import Provenance, Reading, Snapshot
from ocimon.tools.kit.scoping import nothing_read


@dataclass(frozen=True, kw_only=True)
class Demands(Provenance):
    demands: dict[str, Demand]
    reported_lately: frozenset[str]
    churning: list[Resource]
    """These were sized from their pool's series."""


def read_demands(snapshot: Snapshot, window: Window, everyone: Sequence[Resource]) -> Demands:
    """A pool that churns is read as one more member, which ran all along, beside its members' last hours."""
    newest = Window.ending(snapshot.as_of, sizing.NEWEST)
    churning = [i for i in everyone if any(churn.holds(i) for churn in snapshot.churning())]
    pooled = {member.id for member in churning}
    own = [instance for instance in everyone if instance.id not in pooled]
    running = [instance for instance in everyone if instance.running]
    reads = [
        *(partial(_peaks, snapshot, metric, window, own) for metric in (CPU, MEMORY)),
        partial(snapshot.read, CPU, "mean", HOUR, window, own),
        *(partial(snapshot.read, metric, "mean", MINUTE, newest, running) for metric in (CPU, MEMORY)),
    ]
    readings = [[reading] for reading in in_parallel(lambda read: read(), reads)]
    wholes = []
    for shape in sorted({member.shape for member in churning}):
        names = {m.pool_id: f"{m.pool_id} {shape}" for m in churning if m.shape == shape}
        series = (
            snapshot.read_pools(CPU, "max", HOUR, window, names, shape),
            snapshot.read_pools(MEMORY, "max", HOUR, window, names, shape),
            snapshot.read_pools(CPU, "mean", HOUR, window, names, shape),
        )
        for parts, one in zip(readings, series, strict=False):
            parts.append(replace(one, frame=one.frame.rename(columns=names)))
        always = Resource("", "", "", "", state=UNLISTED, shape=shape, created=window.start - DAY)
        wholes += [replace(always, id=name, pool_id=pool) for pool, name in names.items()]

    read = Provenance.combine(part for parts in readings for part in parts)
    # A peak may lie in the part that could not be read.
    unread = read.unread | {instance.sized_as for instance in everyone if instance.id in read.unread}
    read = replace(read, unread=read.unread | {i.id for i in everyone if i.sized_as in unread})
    readable = [instance for instance in everyone if instance.id not in read.unread]
    if everyone and not readable:
        raise nothing_read(read.gaps)
    past = Past(*(pd.concat([part.frame for part in parts], axis=1) for parts in readings))
    demands = sizing.demands([*readable, *wholes], past)
    # A pool's mean can hide a busy member, so only its peak can show that all were idle.
    for ocid in pooled & demands.keys():
        demand = demands[ocid]
        demands[ocid] = replace(demand, idle=demand.idle and demand.cpu_peak < sizing.IDLE_CPU)
    reported = frozenset(past.cpu_newest.columns[past.cpu_newest.notna().any()])
    return Demands.combine([read], demands=demands, reported_lately=reported, churning=churning)


def _peaks(snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Resource]) -> Reading:
    """The frame has a row for each hour, but before the last week an hour may hold the peak of its day.

    Only the highest of those counts. An instance whose usable history begins among them is read by the hour.
    """
    days = Window(ceil(window.start, DAY), floor(window.end - CPU_HISTORY, DAY))
    by_day: list[Resource] = []
    by_hour: list[Resource] = []
    for instance in instances:
        start = usable_from(instance)
        (by_day if start and not days.start < start <= days.end else by_hour).append(instance)
    edges = [Segment(HOUR, Window(window.start, days.start)), Segment(HOUR, Window(days.end, window.end))]
    first, last = snapshot.read_segments(metric, "max", edges, instances)
    hourly, daily = (
        snapshot.read(metric, "max", step, days, some) for step, some in ((HOUR, by_hour), (DAY, by_day))
    )
    middle = pd.concat([hourly.frame, daily.frame.reindex(hourly.frame.index, method="bfill")], axis=1)
    frame = pd.concat([first.frame, middle[first.frame.columns], last.frame])
    return Reading.combine([last, first, hourly, daily], frame=frame)
