"""This module reads the history that the analyses judge against."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from ocimon.analysis.anomalies import anomalies
from ocimon.analysis.departures import LISTED_FOR
from ocimon.analysis.usage import CPU_HISTORY, PoolPast, Usage, recent, settled
from ocimon.analysis.usual import HISTORY, WEEK
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY, SAMPLES_A_MINUTE
from ocimon.core.i18n import _
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LATE, LOOK_BACK, MINUTE, Window, ceil, floor
from ocimon.metrics.grid import Segment, steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import MAX_FILTER_VALUES, Aggregate
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Mark


def read_usage(
    snapshot: Snapshot,
    metric: Metric,
    instances: Sequence[Resource],
    end: datetime,
    length: timedelta,
    aggregate: Aggregate = "mean",
) -> tuple[Usage, Provenance]:
    if len(instances) > MAX_FILTER_VALUES:
        snapshot.churning()  # Or a query for them all would bring every departed member too.
    pieces = [Segment(HOUR, settled(end, length)), Segment(FIVE_MINUTES, recent(end))]
    hourly, fine = snapshot.read_segments(metric, aggregate, pieces, instances)
    return Usage(hourly.frame, fine.frame), Provenance.combine([hourly, fine])


def with_pool_mates(
    context: Context, instances: Iterable[Resource], window: Window, judged: Window | None = None
) -> list[Resource]:
    """A pool is judged as a whole, departed members included, whichever of it was asked about.

    Of a pool that churns, only the members of now and of the `judged` time are. Its series has the rest.
    """
    wanted = {instance.id: instance for instance in instances}
    if not (pools := {instance.pool_id for instance in wanted.values()} - {""}):
        return list(wanted.values())
    churns = context.snapshot.churning()
    context.include_departed(window, churns, mates_of=wanted.values())
    if judged and any(pools & churn.pools.keys() for churn in churns):
        context.include_departed(judged, mates_of=wanted.values())
    snapshot, steady, brief = context.snapshot, list[Resource](), list[Resource]()
    for mate in (i for i in snapshot.fleet.instances.values() if i.pool_id in pools):
        (brief if not mate.running and any(churn.holds(mate) for churn in churns) else steady).append(mate)
    mates = snapshot.present_in(window, steady) + (snapshot.present_in(judged, brief) if judged else [])
    return list((wanted | {mate.id: mate for mate in mates}).values())


def read_pool_pasts(
    snapshot: Snapshot, instances: Iterable[Resource], judged: Window
) -> tuple[dict[str, PoolPast], Provenance]:
    """Triage's rules need these of the pools that churn, to judge their members at any moment of a window.

    A member counts as unread if its pool's series is.
    """
    members = [i for i in instances if i.pool_id and any(churn.holds(i) for churn in snapshot.churning())]
    if not members:
        return {}, Provenance()
    week = Window(settled(judged.start, CPU_HISTORY).start, settled(judged.end, CPU_HISTORY).end)
    days = Window(week.start + CPU_HISTORY - LISTED_FOR - DAY, week.end)
    # Samples that are yet to come must not look like members that have gone.
    lately = Window(judged.start - LISTED_FOR - 2 * HOUR, min(judged.end, snapshot.as_of - LATE))
    fine = max(FIVE_MINUTES, steps_for(lately.start, snapshot.as_of)[0])
    series: list[tuple[Metric, Aggregate, timedelta, Window]] = [
        (CPU, "mean", HOUR, week),
        (CPU, "max", HOUR, week),
        (MEMORY, "mean", HOUR, days),
        (MEMORY, "max", HOUR, week),
        (CPU, "count", fine, lately),
    ]
    pools = {member.pool_id for member in members}
    readings = in_parallel(lambda one: snapshot.read_pools(*one, pools), series)
    cpu, cpu_peak, memory, memory_peak, samples = (reading.frame for reading in readings)
    sizes = (samples.fillna(0) / (SAMPLES_A_MINUTE * (fine / MINUTE))).round()
    scaled = sizes.diff().abs() > 0
    pasts = {
        at: PoolPast(cpu[at], cpu_peak[at], memory[at], memory_peak[at], frozenset(scaled.index[scaled[at]]))
        for at in pools
    }
    read = Provenance.combine(readings)
    return pasts, replace(read, unread=frozenset(i.id for i in members if i.pool_id in read.unread))


def anomaly_marks(
    context: Context, metric: Metric, instance: Resource, window: Window, listed_since: datetime | None = None
) -> list[Mark]:
    """The marks shade a window's unusual stretches, each judged by up to four weeks before it.

    What triage lists as unusual is shaded from `listed_since` on, since it is not over.
    """
    snapshot = context.snapshot
    # Where OCI still has the week before by five minutes, that detail is worth more than a longer past.
    step = max(FIVE_MINUTES, steps_for(window.start - WEEK - 2 * HOUR, snapshot.as_of)[0])
    oldest = ceil(snapshot.as_of - LOOK_BACK[step], HOUR) + HOUR
    read = Window(max(floor(window.start - HISTORY, HOUR), oldest), window.end)
    frame = snapshot.read(metric, metric.level, step, read, [instance]).frame
    found = anomalies(frame[instance.id], step, metric.noise)
    if listed_since and listed_since < window.end:
        since = min([listed_since, *(one.start for one in found if one.end >= listed_since)])
        found = [*(one for one in found if one.end < listed_since), Window(since, window.end)]
    return [
        Mark(label=_("Unusual for this instance"), start=max(one.start, window.start), end=one.end)
        for one in found
        if one.end > window.start
    ]
