"""This module reads what an investigation looks at, in one request a metric where it can."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain

import numpy as np
import pandas as pd

from ocimon.analysis.moves import Move
from ocimon.analysis.precedents import LONG_HISTORY
from ocimon.analysis.stretches import held
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import CPU
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, STALE_AFTER, Window, ceil, floor
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import MAX_POINTS
from ocimon.tools.triage.catalogued import signs_of_life

Asked = Mapping[Metric, Sequence[Resource]]
"""Each metric is to be read of these resources."""
Frames = dict[Metric, pd.DataFrame]


def metrics_of(
    resources: Iterable[Resource], wanted: Callable[[Metric], bool]
) -> dict[Metric, list[Resource]]:
    asked, by_kind = defaultdict(list), defaultdict(list)
    for resource in {resource.id: resource for resource in resources}.values():
        by_kind[resource.kind].append(resource)
    for key, kind in RESOURCE_KINDS.items():
        for metric in filter(wanted, kind.all_metrics.values()):
            if having := [one for one in by_kind[key] if metric.applies_to(one)]:
                asked[metric] = having
    return dict(asked)


def is_vital(metric: Metric) -> bool:
    """These metrics tell whether a resource is in trouble. The others only help to explain it."""
    return metric.live or metric.watch_normal or metric.trouble_at is not None


def is_telling(metric: Metric) -> bool:
    return is_vital(metric) or not metric.internal


def is_pulse(metric: Metric) -> bool:
    """A resource that stops posting this metric has fallen silent."""
    return metric == CPU if metric.kind == INSTANCE else signs_of_life(metric.kind)[:1] == [metric]


@dataclass
class SeriesReader:
    """A SeriesReader keeps the provenance of all that it has read."""

    snapshot: Snapshot
    elders: Mapping[str, Sequence[Resource]]
    """A new pool member has the past of these, so that a release that replaces a pool shows as a move."""
    parts: list[Provenance] = field(default_factory=list)

    @property
    def provenance(self) -> Provenance:
        return Provenance.combine(self.parts)

    def is_from_elders(self, move: Move) -> bool:
        """The level that the move left is not the resource's own."""
        created = self.snapshot.fleet.resources[move.id].created
        return move.id in self.elders and created is not None and move.began <= created + FIVE_MINUTES

    def minutes(self, asked: Asked, window: Window, ahead_of: Window | None = None) -> Frames:
        """Each frame has a row for every minute. `ahead_of` is read too, if it takes no more requests."""
        frames = in_parallel(
            lambda metric: self._minutes(metric, asked[metric], window, ahead_of), list(asked)
        )
        return dict(zip(asked, frames, strict=True))

    def weeks(self, asked: Asked, began: datetime, end: datetime) -> Frames:
        """Each frame has five-minute buckets up to the end, from as long before as a precedent is sought."""
        oldest = ceil(self.snapshot.as_of - LOOK_BACK[FIVE_MINUTES] + DAY, DAY)
        window = Window(max(oldest, floor(began - LONG_HISTORY, DAY)), floor(end, FIVE_MINUTES))
        frames = in_parallel(
            lambda metric: self._read(metric, asked[metric], FIVE_MINUTES, window), list(asked)
        )
        return dict(zip(asked, frames, strict=True))

    def _minutes(
        self, metric: Metric, resources: Sequence[Resource], window: Window, ahead_of: Window | None
    ) -> pd.DataFrame:
        """Too many for one request are read by five minutes, but for the last few, which are cached."""
        now = self.snapshot.as_of
        window = Window(floor(window.start, MINUTE), floor(min(window.end, now), MINUTE))
        stamps = pd.date_range(window.start + MINUTE, window.end, freq=MINUTE, unit="s")
        for span in filter(None, (ahead_of, window)):
            points = (len(resources) + 1) * metric.streams * (span.length // MINUTE)
            if points < 0.9 * MAX_POINTS and MINUTE in steps_for(span.start - HOUR, now):
                return held(self._read(metric, resources, MINUTE, span).reindex(stamps), MINUTE)
        whole = Window(floor(window.start, FIVE_MINUTES), ceil(window.end, FIVE_MINUTES))
        frame = self._read(metric, resources, FIVE_MINUTES, whole).reindex(stamps.ceil(FIVE_MINUTES))
        frame = frame.set_axis(stamps)
        if window.end > now - STALE_AFTER:
            tail = self._read(metric, resources, MINUTE, Window.ending(now, STALE_AFTER)).reindex(stamps)
            frame = frame.where(tail.isna(), tail)
        return frame

    def _read(
        self, metric: Metric, resources: Sequence[Resource], step: timedelta, window: Window
    ) -> pd.DataFrame:
        elders = {one.id: self.elders[one.id] for one in resources if one.id in self.elders}
        everyone = {one.id: one for one in chain(resources, *elders.values())}
        reading = self.snapshot.read(metric, metric.level, step, window, list(everyone.values()))
        self.parts.append(Provenance.combine([reading]))
        frame = reading.frame
        values = frame.to_numpy(copy=True)
        # A series that was read only in part would look as if it had moved, so it counts as empty.
        values[:, frame.columns.isin(reading.unread)] = np.nan
        for ocid, some in elders.items():
            rows = frame.index.searchsorted(everyone[ocid].created or window.start, "right")
            lent = values[:rows, frame.columns.get_indexer(pd.Index([one.id for one in some]))]
            values[:rows, frame.columns.get_loc(ocid)] = median(lent.T)
        return pd.DataFrame(values, frame.index, frame.columns)[[one.id for one in resources]]
