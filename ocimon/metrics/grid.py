"""Choosing the buckets that answer for a window of time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from ocimon.times import DAY, HOUR, LOOK_BACK, MINUTE, RETENTION, Window, ceil, floor

# OCI counts its look-back from its own clock, which runs ahead of a snapshot's.
_MARGIN = 15 * MINUTE


@dataclass(frozen=True)
class Piece:
    """A run of whole buckets. Pieces are aligned to their step, so that cached ones always join."""

    step: timedelta
    window: Window


def steps_for(moment: datetime, now: datetime) -> list[timedelta]:
    """The steps at which OCI still answers for a moment, finest first."""
    return [step for step, reach in LOOK_BACK.items() if now - moment <= reach - _MARGIN] or [HOUR, DAY]


def finest_step(window: Window, now: datetime, most_buckets: float) -> timedelta:
    fitting = (step for step in steps_for(window.start, now) if window.length / step <= most_buckets)
    return next(fitting, DAY)


def readable(window: Window, now: datetime) -> Window:
    """The window, widened to the finest buckets left at each edge, and kept inside OCI's retention."""
    start = floor(window.start, steps_for(window.start, now)[0])
    end = ceil(floor(window.end, MINUTE), steps_for(floor(window.end, HOUR), now)[0])
    start = max(start, ceil(now - RETENTION, HOUR))
    return Window(start, max(start, min(end, now)))


def cover(window: Window, now: datetime, coarsest: timedelta = DAY) -> list[Piece]:
    """Tile a window exactly, oldest first: coarse buckets in the middle and finer ones at the edges."""

    def tile(start: datetime, end: datetime, steps: list[timedelta]) -> list[Piece]:
        if start >= end:
            return []
        *finer, step = steps
        first, last = ceil(start, step), floor(end, step)
        if first >= last:
            return tile(start, end, finer)
        return [*tile(start, first, finer), Piece(step, Window(first, last)), *tile(last, end, finer)]

    window = readable(window, now)
    coarsest = max(coarsest, steps_for(window.start, now)[0])
    return tile(window.start, window.end, [step for step in LOOK_BACK if step <= coarsest])
