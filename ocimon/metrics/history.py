"""A History holds series for charts, at the finest step that the range and the fleet's size allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import MINUTE, Window, floor
from ocimon.metrics.detailed import now_for
from ocimon.metrics.grid import cover, finest_step, joined
from ocimon.metrics.snapshot import Provenance, Snapshot

_MOST_BUCKETS = 750
_POINT_BUDGET = 750_000


@dataclass(frozen=True, kw_only=True)
class History(Provenance):
    """Its frames are as in a Reading. The first and last bucket may be shorter than the step."""

    metric: Metric
    window: Window
    step: timedelta
    mean: pd.DataFrame
    peak: pd.DataFrame | None
    """This is the maximum in each bucket, wherever a mean could hide it. OCI has none for a rate."""

    @property
    def highest(self) -> pd.DataFrame:
        return self.mean if self.peak is None else self.peak


def history(
    snapshot: Snapshot,
    metric: Metric,
    window: Window,
    instances: Sequence[Resource],
    *,
    exact: bool = False,
    peaks: Literal["always", "of_coarse_steps", "never"] = "always",
) -> History:
    """An `exact` history holds nothing from before the window.

    Otherwise it starts on the grid, which saves reading its first bucket anew each minute.
    """
    now = now_for(metric, snapshot)
    step = finest_step(window, now, min(_MOST_BUCKETS, _POINT_BUDGET / max(1, len(instances))))
    start = window.start if exact else floor(window.start, step)
    segments = cover(Window(start, window.end), now, step)
    step = max(step, *(segment.step for segment in segments))
    means = snapshot.read_segments(metric, metric.level, segments, instances)
    wants_peaks = peaks == "always" or (peaks == "of_coarse_steps" and step > MINUTE)
    has_peaks = wants_peaks and "max" in metric.exact_statistics
    maxima = snapshot.read_segments(metric, "max", segments, instances) if has_peaks else []
    return History.combine(
        means + maxima,
        metric=metric,
        window=window,
        step=step,
        mean=joined([reading.frame for reading in means], segments, step),
        peak=joined([reading.frame for reading in maxima], segments, step, peaks=True) if maxima else None,
    )
