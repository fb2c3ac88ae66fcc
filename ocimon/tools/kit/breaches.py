"""When instances were past a level, as finely as OCI still knows."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import Literal

import pandas as pd

from ocimon.analysis.stretches import held, stretches
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import Metric
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.closely import CloseRead
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import summarize
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.reasons import without_data
from ocimon.tools.kit.result import Caveat, Chart, Level, Mark, NoData

Side = Literal["gt", "ge", "le", "lt"]

_MOST_MARKS = 30


@dataclass(frozen=True, kw_only=True)
class Breaches(Provenance):
    metric: Metric
    threshold: float
    window: Window
    step: timedelta
    stretches: pd.DataFrame
    """A row for each: `id`, `start`, `end` and `minutes`."""
    heard: pd.Index
    """The instances with any data in the window."""
    observed: "pd.Series[int]"
    """The minutes with data, for those that came near enough to be read closely."""

    def caveats(self, context: Context) -> list[Caveat]:
        return [estimate(self.step)] if self.step > MINUTE and len(self.heard) else []

    def without_data(self, context: Context, no_data: Sequence[NoData]) -> str:
        return without_data(context, no_data) if len(self.heard) else ""

    def charts(self, context: Context, ids: Sequence[str], shaded: pd.DataFrame) -> list[Chart]:
        """Lines for the first of `ids`, with the longest of their stretches in `shaded`."""
        if not (ids := ids[:MOST_LINES]):
            return []
        past = history(context.snapshot, self.metric, self.window, [context.fleet.instances[i] for i in ids])
        longest = shaded[shaded["id"].isin(ids)].nlargest(_MOST_MARKS, "minutes").to_dict("records")
        marks = [Mark(label=context.fleet.labels[s["id"]], start=s["start"], end=s["end"]) for s in longest]
        level = Level(value=self.threshold, label=format_threshold(self.threshold, self.metric.unit))
        return [chart_of(context, past, ids, levels=[level], marks=marks)]


def breaches(
    snapshot: Snapshot,
    metric: Metric,
    side: Side,
    threshold: float,
    window: Window,
    instances: Sequence[Instance],
) -> Breaches:
    """A few coarse points an instance show who ever crossed the level, and only those are read closely."""
    past_it = getattr(operator, side)
    extreme = summarize(snapshot, metric, "max" if side in ("gt", "ge") else "min", window, instances)
    crossed = past_it(extreme.values, threshold)
    suspects = [instance for instance, did in zip(instances, crossed, strict=True) if did]
    # A rate's extreme is itself of means, so a finer step would show crossings that the screen had missed.
    most_buckets = extreme.window.length / extreme.sampled_at if extreme.sampled_at else inf
    close = CloseRead.of(window, snapshot.as_of, most_buckets)
    parts: list[Provenance] = [extreme]
    found, observed = [], []
    for reading in close.batches(snapshot, metric, suspects):
        frame = held(reading.frame.drop(columns=list(reading.unread)), close.step)
        parts.append(Provenance.combine([reading]))
        found.append(stretches(past_it(frame, threshold), close.step))
        observed.append(frame.count() * (close.step // MINUTE))
    read = Provenance.combine(parts)
    return Breaches.combine(
        [read],
        metric=metric,
        threshold=threshold,
        window=window,
        step=close.step,
        stretches=pd.concat(found, ignore_index=True),
        heard=extreme.values.dropna().index.difference(list(read.unread)),
        observed=pd.concat(observed),
    )
