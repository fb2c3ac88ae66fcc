"""This module reads the history that the analyses judge against."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from ocimon.analysis.anomalies import HISTORY, anomalies
from ocimon.analysis.usage import Usage, recent, settled
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import Metric
from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES, HOUR, RETENTION, Window, ceil, floor
from ocimon.metrics.grid import Segment, steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import Aggregate
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Mark


def read_usage(
    snapshot: Snapshot,
    metric: Metric,
    instances: Sequence[Instance],
    end: datetime,
    length: timedelta,
    aggregate: Aggregate = "mean",
) -> tuple[Usage, Provenance]:
    pieces = [Segment(HOUR, settled(end, length)), Segment(FIVE_MINUTES, recent(end))]
    hourly, fine = snapshot.read_segments(metric, aggregate, pieces, instances)
    return Usage(hourly.frame, fine.frame), Provenance.combine([hourly, fine])


def with_pool_mates(context: Context, instances: Iterable[Instance], window: Window) -> list[Instance]:
    """A pool is judged as a whole, departed members included, whichever of it was asked about."""
    wanted = {instance.id: instance for instance in instances}
    if not (pools := {instance.pool_id for instance in wanted.values()} - {""}):
        return list(wanted.values())
    context.include_departed(window)
    snapshot = context.snapshot
    mates = snapshot.present_in(window, (i for i in snapshot.fleet.instances.values() if i.pool_id in pools))
    return list((wanted | {mate.id: mate for mate in mates}).values())


def anomaly_marks(context: Context, metric: Metric, instance: Instance, window: Window) -> list[Mark]:
    """The marks shade a window's unusual stretches, each judged by the week before it."""
    snapshot = context.snapshot
    start = max(floor(window.start - HISTORY, HOUR), ceil(snapshot.as_of - RETENTION, HOUR) + HOUR)
    step = max(FIVE_MINUTES, steps_for(start, snapshot.as_of)[0])
    frame = snapshot.read(metric, metric.level, step, Window(start, window.end), [instance]).frame
    return [
        Mark(label=_("Unusual for this instance"), start=max(found.start, window.start), end=found.end)
        for found in anomalies(frame[instance.id], step)
        if found.end > window.start
    ]
