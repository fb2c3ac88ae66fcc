"""This module reads what an investigation looks at, in one request a metric where it can."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pandas as pd

from ocimon.analysis.precedents import LONG_HISTORY
from ocimon.analysis.stretches import held
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, STALE_AFTER, Window, ceil, floor
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import MAX_POINTS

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


@dataclass
class SeriesReader:
    """A SeriesReader keeps the provenance of all that it has read."""

    snapshot: Snapshot
    parts: list[Provenance] = field(default_factory=list)

    @property
    def provenance(self) -> Provenance:
        return Provenance.combine(self.parts)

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
        """A series that was read only in part would look as if it had moved, so it counts as empty."""
        reading = self.snapshot.read(metric, metric.level, step, window, resources)
        self.parts.append(Provenance.combine([reading]))
        if not reading.unread:
            return reading.frame
        return reading.frame.drop(columns=list(reading.unread)).reindex(columns=reading.frame.columns)
