"""Series for charts, at the finest step that the range, its age and the number of instances allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from ocimon.fleet import Instance
from ocimon.metric import Metric
from ocimon.metrics.grid import Piece, cover, finest_step
from ocimon.metrics.snapshot import Provenance, Reading, Snapshot, combined
from ocimon.metrics.statistics import level_of
from ocimon.times import MINUTE, Window, floor

_MOST_BUCKETS = 750
_POINT_BUDGET = 750_000


@dataclass(frozen=True, kw_only=True)
class History(Provenance):
    """Frames as in a Reading. The first and last bucket may be shorter than the step."""

    metric: Metric
    window: Window
    step: timedelta
    mean: pd.DataFrame
    peak: pd.DataFrame | None
    """The maximum in each bucket, wherever a mean could hide it. OCI has none for a rate."""


def history(
    snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Instance], *, exact: bool = False
) -> History:
    """An `exact` history holds nothing from before the window, and has peaks even at one minute.

    Otherwise it starts on the grid, which saves reading its first bucket anew each minute.
    """
    step = finest_step(window, snapshot.as_of, min(_MOST_BUCKETS, _POINT_BUDGET / max(1, len(instances))))
    start = window.start if exact else floor(window.start, step)
    nothing = Piece(step, Window(snapshot.as_of, snapshot.as_of))
    pieces = cover(Window(start, window.end), snapshot.as_of, step) or [nothing]
    step = max(step, *(piece.step for piece in pieces))
    means = snapshot.read_pieces(metric, level_of(metric), pieces, instances)
    has_peaks = not metric.counter and (exact or step > MINUTE)
    peaks = snapshot.read_pieces(metric, "max", pieces, instances) if has_peaks else []
    return History(
        **combined(means + peaks),
        metric=metric,
        window=window,
        step=step,
        mean=_joined(means, pieces, step, "mean"),
        peak=_joined(peaks, pieces, step, "max") if peaks else None,
    )


def _joined(readings: list[Reading], pieces: list[Piece], step: timedelta, how: str) -> pd.DataFrame:
    """Fold the fine buckets at either edge into one partial bucket."""
    if all(piece.step == step for piece in pieces):
        return readings[0].frame
    frame = pd.concat([reading.frame for reading in readings])
    stamps = pd.DatetimeIndex(frame.index)
    buckets = stamps.ceil(step).where(stamps.ceil(step) <= stamps[-1], stamps[-1])
    if how == "max":
        return frame.groupby(buckets).max()
    minutes = [piece.step / MINUTE for piece in pieces for _ in range(piece.window.length // piece.step)]
    totals = frame.mul(minutes, axis=0).groupby(buckets).sum(min_count=1)
    return totals / frame.notna().mul(minutes, axis=0).groupby(buckets).sum()
