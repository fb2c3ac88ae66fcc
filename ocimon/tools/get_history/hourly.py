"""This module reads the hourly means behind a profile."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import HOUR, Window
from ocimon.metrics.detailed import in_batches
from ocimon.metrics.grid import cover, joined
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.get_history.subjects import Subject
from ocimon.tools.kit.charts import MOST_LINES


@dataclass(frozen=True, kw_only=True)
class Hourly(Provenance):
    """These hourly means take the same memory whatever the size of the fleet."""

    ids: list[str]
    """These instances reported."""
    first_few: pd.DataFrame
    across: "pd.Series[float]"

    def of(self, subject: Subject) -> "pd.Series[float]":
        return self.first_few[subject.ids[0]] if subject.scope is None else self.across


def read_hourly(snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Resource]) -> Hourly:
    """A history would fall back to whole days for a large fleet, so this reads hours a batch at a time."""
    segments = cover(window, snapshot.as_of, HOUR)
    parts, ids, frames, sums, counts = [], [], [], [], []
    for batch in in_batches(instances, window.length // HOUR):
        readings = snapshot.read_segments(metric, metric.level, segments, batch)
        parts.append(read := Provenance.combine(readings))
        frame = joined([reading.frame for reading in readings], segments, HOUR)
        frame = frame.loc[:, frame.notna().any() & ~frame.columns.isin(read.unread)]
        ids += list(frame.columns)
        frames.append(frame.iloc[:, :MOST_LINES].copy())
        sums.append(frame.sum(axis=1))
        counts.append(frame.count(axis=1))
    across = pd.concat(sums, axis=1).sum(axis=1) / pd.concat(counts, axis=1).sum(axis=1)
    return Hourly.combine(parts, ids=ids, first_few=pd.concat(frames, axis=1), across=across)
