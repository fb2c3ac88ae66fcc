"""A DetailedRead goes point by point, at a step that the window decides and the fleet's size does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.nouns import _
from ocimon.core.errors import InputError
from ocimon.core.times import HOUR, LATE, MINUTE, Window, floor
from ocimon.metrics.grid import Segment, finest_step, readable, steps_for
from ocimon.metrics.snapshot import Reading, Snapshot

MOST_POINTS = 50_000_000
"""One answer may read this many in detail, which takes about a minute of OCI's rate limit."""
_BATCH_POINTS = 2_000_000


@dataclass(frozen=True)
class DetailedRead:
    window: Window
    step: timedelta
    segments: list[Segment]

    @classmethod
    def of(cls, window: Window, now: datetime, most_buckets: float) -> "DetailedRead":
        """The finest step is chosen that OCI still has, and that fits the window into `most_buckets`."""
        window = readable(window, now)
        # "The last 7 days" starts just too long ago for minutes, which is no reason to be coarse throughout.
        seam = min(floor(window.start + 1.5 * HOUR, HOUR), window.end)
        step = finest_step(Window(seam, seam + window.length), now, most_buckets)
        if (oldest := steps_for(window.start, now)[0]) <= step:
            return cls(window, step, [Segment(step, window)])
        segments = [Segment(oldest, Window(window.start, seam)), Segment(step, Window(seam, window.end))]
        return cls(window, step, segments)

    @property
    def buckets(self) -> int:
        return max(1, self.window.length // self.step)

    def read(self, snapshot: Snapshot, metric: Metric, instances: Sequence[Resource]) -> Reading:
        """The frame has a row for every step, so that each row weighs the same."""
        readings = snapshot.read_segments(metric, metric.level, self.segments, instances)
        first, last = floor(self.window.start, self.step) + self.step, floor(self.window.end, self.step)
        frame = pd.concat([reading.frame for reading in readings])
        stamps = pd.date_range(first, last, freq=self.step)
        return Reading.combine(readings, frame=frame.reindex(stamps, method="bfill"))

    def batches(self, snapshot: Snapshot, metric: Metric, instances: Sequence[Resource]) -> Iterator[Reading]:
        return (self.read(snapshot, metric, batch) for batch in in_batches(instances, self.buckets))


def now_for(metric: Metric, snapshot: Snapshot) -> datetime:
    """Steps are chosen as of this time, so that OCI still has the report that stood when a window began."""
    lead = metric.interval_minutes * MINUTE + LATE if metric.interval_minutes > 1 else timedelta()
    return snapshot.as_of + lead


def in_batches(instances: Sequence[Resource], buckets: int) -> list[Sequence[Resource]]:
    """Instances are read a part at a time, to bound the memory. There is at least one part."""
    refuse_too_many(len(instances), buckets)
    size = max(1, _BATCH_POINTS // max(1, buckets))
    return [instances[first : first + size] for first in range(0, max(1, len(instances)), size)]


def refuse_too_many(count: int, buckets: int) -> None:
    if count * buckets > MOST_POINTS:
        raise InputError(
            _(
                "This would read {count:,} instances point by point, and over so long a time the limit is "
                "{limit:,}.",
                count=count,
                limit=MOST_POINTS // buckets,
            ),
            _("Narrow the scope or the window, or give a threshold that fewer instances reach."),
        )
