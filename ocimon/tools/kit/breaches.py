"""This module finds when instances were past a threshold, as finely as OCI still knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress
from math import inf

import pandas as pd

from ocimon.analysis.stretches import held, stretches
from ocimon.catalog.fleet import Resource
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.detailed import DetailedRead, now_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import summarize
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, read_chart
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Caveat, Chart, Mark

_MOST_MARKS = 30


@dataclass(frozen=True, kw_only=True)
class Breaches(Provenance):
    condition: MetricCondition
    window: Window
    step: timedelta
    stretches: pd.DataFrame
    """Each stretch is a row of `id`, `start`, `end` and `minutes`."""
    heard: pd.Index
    """These instances had some data in the window."""
    observed: "pd.Series[int]"
    """These are the minutes with data of each instance that crossed the threshold."""

    @property
    def caveats(self) -> list[Caveat]:
        step = max(self.step, self.condition.metric.interval_minutes * MINUTE)
        return [estimate(step)] if step > MINUTE and len(self.heard) else []

    def charts(self, context: Context, ids: Sequence[str], shaded: pd.DataFrame) -> list[Chart]:
        """The chart has lines for the first of `ids`, and marks their longest stretches in `shaded`."""
        if not (ids := ids[:MOST_LINES]):
            return []
        longest = shaded[shaded["id"].isin(ids)].nlargest(_MOST_MARKS, "minutes").to_dict("records")
        marks = [Mark(label=context.fleet.labels[s["id"]], start=s["start"], end=s["end"]) for s in longest]
        metric, levels = self.condition.metric, self.condition.levels
        return [read_chart(context, metric, self.window, ids, levels=levels, marks=marks)]


def breaches(
    snapshot: Snapshot, condition: MetricCondition, window: Window, instances: Sequence[Resource]
) -> Breaches:
    """A coarse read shows which instances ever crossed the threshold, and only those are read in detail."""
    metric, is_upward = condition.metric, condition.filter in ("gt", "ge")
    extreme = summarize(snapshot, metric, "max" if is_upward else "min", window, instances)
    suspects = list(compress(instances, condition.holds(extreme.values)))
    # A rate's extreme is itself of means, so a finer step would show crossings that the coarse read missed.
    most_buckets = extreme.window.length / extreme.sampled_at if extreme.sampled_at else inf
    detailed = DetailedRead.of(window, now_for(metric, snapshot), most_buckets)
    parts: list[Provenance] = [extreme]
    found, observed = [], []
    for reading in detailed.batches(snapshot, metric, suspects):
        frame = held(reading.frame.drop(columns=list(reading.unread)), detailed.step)
        parts.append(Provenance.combine([reading]))
        found.append(stretches(condition.holds(frame), detailed.step))
        observed.append(frame.count() * (detailed.step // MINUTE))
    read = Provenance.combine(parts)
    return Breaches.combine(
        [read],
        condition=condition,
        window=window,
        step=detailed.step,
        stretches=pd.concat(found, ignore_index=True),
        heard=extreme.values.dropna().index.difference(list(read.unread)),
        observed=pd.concat(observed),
    )
