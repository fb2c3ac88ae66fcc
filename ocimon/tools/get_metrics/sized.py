"""This module weighs the percentages of `get_metrics` by each instance's size, and the time it reported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import SAMPLES_A_MINUTE
from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE
from ocimon.metrics.detailed import DetailedRead
from ocimon.metrics.grid import coarsest_step, cover
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import RATE_BUCKETS, Measured
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.kit.amounts import Amount
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import NoData, Row

NEARLY_WHOLE = 0.99
"""An instance that reported for this share of a window was there throughout."""


@dataclass(frozen=True)
class Sized:
    """These are the amounts of the instances that have both a value and a size."""

    amount: Amount
    table: pd.DataFrame
    """It has each OCID's `value` and `size`. A mean also has the `hours` reported, and the `value_hours`."""
    unsized: list[NoData]
    """These reported, but their size at that time is unknown."""

    def total(self, ids: "list[str] | pd.Index") -> Row:
        sums = self.table.loc[ids].sum().round(9)
        return {key: float(sums[key]) for key in ("value", "size", "value_hours") if key in sums}


def in_amounts(
    context: Context, query: MetricQuery, amount: Amount, measured: Measured
) -> tuple[Measured, Sized]:
    """The values become amounts. An instance of unknown size then has none, which is not zero."""
    present = measured.values.dropna()
    instances = context.fleet.of(present.index)
    table = pd.DataFrame({"size": amount.sizes(instances)}, present.index)
    # A value of one moment is from the size of that moment.
    since = measured.window.end if query.statistic == "latest" else measured.window.start
    reasons = {ocid: _("its size is unknown") for ocid in table.index[table["size"].isna()]}
    for instance in instances:
        if instance.resized and instance.resized > since and since < context.snapshot.as_of:
            time = context.time(instance.resized)
            reasons[instance.id] = _("its size before {time} is unknown, as it was resized", time=time)
    table = table.assign(value=amount.of(present, table["size"])).drop(list(reasons))
    read: Provenance = measured
    if query.statistic == "mean":
        hours, read = _hours_reported(context.snapshot, query.metric, measured, context.fleet.of(table.index))
        table = table.assign(hours=hours, value_hours=table["value"] * hours).dropna()
    values = table["value"].reindex(measured.values.index)
    unsized = [context.no_data(context.fleet.instances[ocid], reason) for ocid, reason in reasons.items()]
    return replace(measured, values=values, gaps=read.gaps, unread=read.unread), Sized(amount, table, unsized)


def _hours_reported(
    snapshot: Snapshot, metric: Metric, measured: Measured, instances: Sequence[Resource]
) -> tuple["pd.Series[float]", Provenance]:
    """The counts behind the mean settle most instances. Only those with a gap are read point by point."""
    window, now = measured.window, snapshot.as_of
    segments = cover(window, now, coarsest_step(window), thrifty=True)
    counts = snapshot.read_segments(metric, "count", segments, instances)
    samples = np.nansum(np.vstack([reading.frame.to_numpy() for reading in counts]), axis=0)
    whole = window.length / HOUR
    hours = pd.Series(samples / SAMPLES_A_MINUTE * (MINUTE / HOUR), counts[0].frame.columns).clip(upper=whole)
    patchy = snapshot.fleet.of(hours.index[hours < NEARLY_WHOLE * whole])
    detailed = DetailedRead.of(window, now, RATE_BUCKETS)
    parts: list[Provenance] = [measured]
    for reading in detailed.batches(snapshot, metric, patchy) if patchy else ():
        frame = reading.frame
        if detailed.step == MINUTE and (pausing := list(reading.from_hypervisor)):
            # The hypervisor skips minutes between its reports.
            frame = frame.fillna(frame[pausing].ffill(limit=FIVE_MINUTES // MINUTE - 1))
        hours[frame.columns] = (frame.count() * (detailed.step / HOUR)).clip(upper=whole)
        parts.append(Provenance.combine([reading]))
    read = Provenance.combine(parts)
    return hours.mask(hours.index.isin(read.unread)), read
