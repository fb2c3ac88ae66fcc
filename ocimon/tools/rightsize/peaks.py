"""This module reads the peaks of CPU that sizing needs, in under a third of the points of every hour."""

from collections.abc import Sequence

import pandas as pd

from ocimon.analysis.sizing import usable_from
from ocimon.analysis.usage import CPU_HISTORY
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, HOUR, Window, ceil, floor
from ocimon.metrics.grid import Segment
from ocimon.metrics.snapshot import Reading, Snapshot


def cpu_peaks(snapshot: Snapshot, window: Window, instances: Sequence[Instance]) -> Reading:
    """The frame has a row for each hour, but before the last week an hour may hold the peak of its day.

    Only the highest of those counts. An instance whose usable history begins among them is read by the hour.
    """
    days = Window(ceil(window.start, DAY), floor(window.end - CPU_HISTORY, DAY))
    by_day: list[Instance] = []
    by_hour: list[Instance] = []
    for instance in instances:
        start = usable_from(instance)
        (by_day if start and not days.start < start <= days.end else by_hour).append(instance)
    edges = [Segment(HOUR, Window(window.start, days.start)), Segment(HOUR, Window(days.end, window.end))]
    first, last = snapshot.read_segments(CPU, "max", edges, instances)
    hourly, daily = (
        snapshot.read(CPU, "max", step, days, some) for step, some in ((HOUR, by_hour), (DAY, by_day))
    )
    middle = pd.concat([hourly.frame, daily.frame.reindex(hourly.frame.index, method="bfill")], axis=1)
    frame = pd.concat([first.frame, middle[first.frame.columns], last.frame])
    return Reading.combine([last, first, hourly, daily], frame=frame)
