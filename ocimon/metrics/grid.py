"""This module chooses the buckets that cover a window of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain

import pandas as pd

from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, RETENTION, Window, ceil, floor
from ocimon.sources.protocol import MAX_STREAMS

# OCI counts its look-back from its own clock, which runs ahead of a snapshot's.
_MARGIN = 15 * MINUTE
_POINTS_A_REQUEST = 30_000
"""Where requests are to be few, this many more points are read to save one."""
_FEWER_STEPS = ([MINUTE], [MINUTE, HOUR], [MINUTE, FIVE_MINUTES], [MINUTE, FIVE_MINUTES, HOUR])


@dataclass(frozen=True)
class Segment:
    """A Segment is a run of whole buckets. It is aligned to its step, so that cached ones always join."""

    step: timedelta
    window: Window


def steps_for(moment: datetime, now: datetime) -> list[timedelta]:
    """These are the steps at which OCI still answers for a moment, finest first."""
    return [step for step, reach in LOOK_BACK.items() if now - moment <= reach - _MARGIN] or [HOUR, DAY]


def finest_step(window: Window, now: datetime, most_buckets: float) -> timedelta:
    fitting = (step for step in steps_for(window.start, now) if window.length / step <= most_buckets)
    return next(fitting, DAY)


def readable(window: Window, now: datetime) -> Window:
    """The window is widened to the finest buckets left at each edge, and kept inside OCI's retention."""
    start = floor(window.start, steps_for(window.start, now)[0])
    end = ceil(floor(window.end, MINUTE), steps_for(floor(window.end, HOUR), now)[0])
    start = max(start, ceil(now - RETENTION, HOUR))
    return Window(start, max(start, min(end, now)))


def cover(
    window: Window, now: datetime, coarsest: timedelta = DAY, *, thrifty: bool = False
) -> list[Segment]:
    """A cover fills a window exactly, oldest first, with coarse buckets inside and finer ones at the edges.

    A `thrifty` cover also uses quarter days, for fewer points in more requests.
    """
    window = readable(window, now)
    coarsest = max(coarsest, steps_for(window.start, now)[0])
    steps = sorted(step for step in [*LOOK_BACK, *[DAY / 4] * thrifty] if step <= coarsest)
    return _tiled(window.start, window.end, steps) or [Segment(coarsest, Window(window.end, window.end))]


def _tiled(start: datetime, end: datetime, steps: list[timedelta]) -> list[Segment]:
    if start >= end:
        return []
    *finer, step = steps
    first, last = ceil(start, step), floor(end, step)
    if first >= last:
        return _tiled(start, end, finer)
    return [*_tiled(start, first, finer), Segment(step, Window(first, last)), *_tiled(last, end, finer)]


def joint_covers(
    windows: Sequence[Window], now: datetime, streams: int
) -> tuple[list[list[Segment]], list[Segment]]:
    """Each window gets a cover, and the few segments that hold all of those are what is to be read.

    The fewer the streams, the more steps are left out, as points then cost less than requests do.
    """
    # A fleet past OCI's cap takes several requests for each segment.
    spare = _POINTS_A_REQUEST / min(max(1, streams), MAX_STREAMS)
    options = [[cover(window, now) for window in windows]]
    kept = [readable(window, now) for window in windows]
    for steps in _FEWER_STEPS:
        covers = [_tiled(window.start, window.end, steps) for window in kept]
        if all(covers) and all(s.step in steps_for(s.window.start, now) for s in chain(*covers)):
            options.append(covers)
    plans = [(covers, _spanning(list(chain(*covers)), spare)) for covers in options]
    return min(plans, key=lambda plan: sum(spare + s.window.length / s.step for s in plan[1]))


def _spanning(segments: list[Segment], spare: float) -> list[Segment]:
    """Segments of one step become one where no more than `spare` buckets lie between them."""
    spans: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: (segment.step, segment.window.start)):
        step, window = segment.step, segment.window
        if spans and spans[-1].step == step and (window.start - spans[-1].window.end) / step <= spare:
            earlier = spans.pop().window
            window = Window(earlier.start, max(earlier.end, window.end))
        spans.append(Segment(step, window))
    return spans


def coarsest_step(window: Window) -> timedelta:
    """An hour or less is read in minutes, which the refresh and the overview have mostly cached."""
    return MINUTE if window.length <= HOUR else DAY


def bucket_minutes(segments: Sequence[Segment]) -> list[float]:
    return [
        segment.step / MINUTE for segment in segments for _ in range(segment.window.length // segment.step)
    ]


def joined(
    frames: Sequence[pd.DataFrame], segments: Sequence[Segment], step: timedelta, *, peaks: bool = False
) -> pd.DataFrame:
    """The frames of a cover become one, with the fine buckets at either edge folded into a partial bucket."""
    if all(segment.step == step for segment in segments):
        return frames[0]
    frame = pd.concat(frames)
    stamps = pd.DatetimeIndex(frame.index)
    buckets = stamps.ceil(step).where(stamps.ceil(step) <= stamps[-1], stamps[-1])
    if peaks:
        return frame.groupby(buckets).max()
    minutes = bucket_minutes(segments)
    totals = frame.mul(minutes, axis=0).groupby(buckets).sum(min_count=1)
    return totals / frame.notna().mul(minutes, axis=0).groupby(buckets).sum()
