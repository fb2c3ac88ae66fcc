"""This module finds where series left their level within a window, from frames that have a row a minute."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ocimon.analysis.catalogued import COLLAPSE
from ocimon.analysis.levels import ABRUPT, BRIEF, FRESH, Stage, in_trouble, is_far, sharp_steps
from ocimon.analysis.onset import SIDE, Estimate, furthest_runs, refine, run_start
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.core.times import HOUR, MINUTE, STALE_AFTER, Window

LEAD_IN = HOUR
"""A frame begins this long before its window, which shows the level that was left."""
LEVEL = 30 * MINUTE
"""A level is the median of this long."""
_LEAST_GAIN = 0.1
"""A climb gains this share of its height from one half of its middle to the other. Two steps gain none."""


@dataclass(frozen=True)
class Move:
    id: str
    metric: Metric
    began: datetime
    before: float
    after: float
    """This is NaN where the resource fell silent."""
    ended: datetime | None = None
    rise: timedelta = timedelta(0)
    """A gradual move took this long to reach its level."""
    swings: int = 0
    """A series that flaps went to its new level this many times."""
    stages: tuple[Stage, ...] = ()
    """A move that has held more than one level has them here, in order. `after` is one of them."""
    earlier: "Move | None" = None
    """This is the step to the level `before`, if that was a part of the same trouble."""
    afterwards: tuple[float, ...] = ()
    """A move that is over left the series at these levels, unless it went straight back."""

    @property
    def is_silence(self) -> bool:
        return bool(np.isnan(self.after))

    @property
    def levels(self) -> list[float]:
        return [stage.level for stage in self.stages] or [self.after]

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def strength(self) -> float:
        """This is the size as a share of the whole, which compares moves of different metrics."""
        whole = 100 if self.metric.unit == "%" else max(abs(self.before), abs(self.after))
        return 1 if self.is_silence else abs(self.size) / whole

    @property
    def is_trouble(self) -> bool:
        reached = np.array([self.after, self.levels[-1]])
        return self.is_silence or bool(
            in_trouble(self.metric, reached).any() and not in_trouble(self.metric, self.before)
        )

    @property
    def is_bad(self) -> bool:
        """It leads into trouble, worsens a metric that is trouble when far from its normal, or collapses."""
        if self.metric.watch_collapse and self.after <= self.before / COLLAPSE:
            return True
        return self.is_trouble or (self.metric.watch_normal and (self.size < 0) == (self.metric.bad == "low"))

    @property
    def other_steps(self) -> list[datetime]:
        """Its level changed at these times too."""
        steps = (step.began for step in (self.earlier, *self.stages[1:]) if step)
        return list(filter(None, (*steps, self.ended)))

    def with_other_steps(self, window: Window, before: timedelta, after: timedelta, end: datetime) -> Window:
        """This widens a window to take in so long on either side of each other step, as far as `end`."""
        steps = self.other_steps
        start = min([window.start, *(step - before for step in steps)])
        return Window(start, min(end, max([window.end, *(step + after for step in steps)])))

    def overlaps(self, other: "Move") -> bool:
        """Two searches may date one move a little differently."""
        is_apart = (self.ended and self.ended <= other.began) or (other.ended and other.ended <= self.began)
        return (self.id, self.metric) == (other.id, other.metric) and not is_apart


def current(frame: pd.DataFrame) -> np.ndarray:
    """Each column's level is the median of its last few points, and NaN where those are stale."""
    last = frame.to_numpy()[-(STALE_AFTER // MINUTE + FRESH) :][::-1]
    levels = median(np.where(np.isfinite(last).cumsum(axis=0) <= FRESH, last, np.nan))
    return np.asarray(np.where(np.isfinite(last[: STALE_AFTER // MINUTE]).any(axis=0), levels, np.nan))


class _Run(NamedTuple):
    """These rows of a column lie around `level`, away from its `usual` one."""

    column: int
    first: int
    last: int
    usual: float
    level: float


def find_moves(frame: pd.DataFrame, metric: Metric, window: Window, noises: float) -> list[Move]:
    """These moves began in the window, and are at least so many times the metric's noise."""
    values = frame.to_numpy()
    spans = np.fmax.reduce(values, initial=-np.inf) - np.fmin.reduce(values, initial=np.inf)
    may_be_trouble = in_trouble(metric, values).any(axis=0) & (spans >= metric.noise)
    frame = frame.loc[:, (spans >= noises * metric.noise) | may_be_trouble]
    values, inside = frame.to_numpy(), np.asarray(frame.index > window.start)[:, None]
    # A resource that is younger than the frame starts from its own first points.
    early = np.isfinite(values).cumsum(axis=0) <= LEAD_IN // MINUTE // 4
    found: dict[tuple[int, int, int], _Run] = {}
    # The frame may begin in the middle of an earlier incident, so its lower quartile is tried as usual too.
    for known in (~inside | early, values <= median(values)):
        for run in _runs_away(frame, median(np.where(known, values, np.nan)), inside, metric.noise):
            if run.first and is_far(metric, run.usual, run.level, noises / 2):
                found.setdefault((run.column, run.first, run.last), run)
    moves: dict[tuple[str, datetime], Move] = {}
    ids, times = frame.columns.tolist(), frame.index.tolist()
    for run in found.values():
        move = _described(ids[run.column], metric, values[:, run.column], times, run, window.start)
        if move and is_far(metric, move.before, move.after, noises):
            move = to_the_minute(move, frame[move.id])
            moves.setdefault((move.id, move.began), move)
    return [move for move in moves.values() if window.start <= move.began < window.end]


def _runs_away(frame: pd.DataFrame, usual: np.ndarray, inside: np.ndarray, least: float) -> Iterator[_Run]:
    """Each column may be away from its usual level now, and may have risen or fallen in the rows `inside`."""
    values, offset = frame.to_numpy(), current(frame) - usual
    is_last = np.isfinite(values)[::-1].cumsum(axis=0)[::-1] < FRESH
    searches = [(np.sign(offset), np.abs(offset), is_last)]
    for sign in (1, -1):
        held = sliding_window_view(sign * (values - usual), BRIEF, axis=0).min(axis=-1)
        size = np.fmax.reduce(np.where(inside[BRIEF - 1 :], held, 0))
        searches.append((np.full(len(usual), sign), size, inside))
    for signs, size, may_end in searches:
        some = np.flatnonzero(size >= least)
        excess = (values[:, some] - usual[some]) * signs[some]
        furthest = furthest_runs(excess, size[some], np.broadcast_to(may_end, values.shape)[:, some])
        for column, first, last, height in zip(some, *furthest, strict=True):
            yield _Run(int(column), first, last, usual[column], usual[column] + signs[column] * height)


def _described(
    ocid: str, metric: Metric, values: np.ndarray, times: Sequence[datetime], run: _Run, since: datetime
) -> Move | None:
    """This tells a step from a climb. What came before a long lull in the run is another move."""
    (_column, first, last, usual, level), width = run, LEVEL // MINUTE
    lulls = runs(np.abs(values[first : last + 1] - usual) < abs(level - usual) / 4)
    first += max((stop for start, stop in lulls if stop - start >= width), default=0)
    later = np.isfinite(values[last + 1 :]).sum()
    is_over = later >= FRESH or len(values) - last > STALE_AFTER // MINUTE + FRESH
    if np.isfinite(values[first : last + 1]).sum() < (BRIEF if is_over else FRESH):
        return None
    top = level if is_over else float(median(values[max(first, last - width // 2) : last + 1]))
    share = (values[: last + 1] - usual) / max(top - usual, level - usual, key=abs)
    low = int(run_start(share[: first + 1] - 0.25))
    high = first + int(np.argmax(share[first:] >= 0.75))
    is_climb = high - low > ABRUPT and _is_steady(share[low:high])
    start = max(1, low - (high - low) // 2) if is_climb else first
    steps = (row for row in sharp_steps(values, metric) if start <= row <= high) if is_climb else ()
    if upward := [row for row in steps if median(share[row : row + ABRUPT]) > median(share[:row][-ABRUPT:])]:
        # A staircase is no climb. It begins with its first step in the time that was asked about.
        first = start = next((row for row in upward if times[row] > since), upward[0])
        is_climb = False
    before = float(median(values[max(0, start - width) : start]))
    opening = float(median(values[first : min(last + 1, first + width)]))
    # A spike with a low tail is one run, which is not as high as the spike for as long as the tail.
    after = top if is_climb or abs(top - before) < abs(opening - before) / 2 else opening
    if is_climb and is_over:  # Its level is then the mean of the run, which is short of where it got to.
        reached = pd.Series(values[high : last + 1]).rolling(FRESH, 1).median()
        after = float(reached.max() if top > usual else reached.min())
    rise = 2 * (high - low) * MINUTE if is_climb else timedelta(0)
    move = Move(ocid, metric, times[start] - MINUTE, before, after, times[last] if is_over else None, rise)
    return None if np.isnan(before) else move


def _is_steady(middle: np.ndarray) -> bool:
    first, second = map(median, np.array_split(middle, 2))
    return bool(0.35 < median(middle) < 0.65 and second - first > _LEAST_GAIN)


def to_the_minute(move: Move, series: pd.Series) -> Move:
    """A step is dated as every other tool dates it."""
    if move.rise or move.swings or move.is_silence:
        return move
    estimate = Estimate(move.began, SIDE / 3, move.size > 0, abs(move.size) / 2, move.after)
    began = refine(series.loc[move.began - 2 * SIDE : move.began + 2 * SIDE], MINUTE, estimate)
    return replace(move, began=began or move.began)


def with_its_end(move: Move, series: pd.Series) -> Move:
    """A move is over if the series, whose buckets may differ in length, has come back over half way."""
    later = series.loc[move.began + MINUTE :].dropna()
    if move.is_silence:
        return replace(move, ended=later.index[0] if len(later) else None)
    share = (later - move.before) / move.size
    if len(share) <= FRESH or share.iloc[-FRESH:].max() >= 0.5 or share.max() < 0.5:
        return move
    return replace(move, ended=share.index[share >= 0.5][-1])


def find_silences(frame: pd.DataFrame, metric: Metric, window: Window) -> Iterator[Move]:
    """These columns have their last point in the window, and it is stale by the end of the frame."""
    for ocid in frame.columns[np.isnan(current(frame)) & frame.notna().any().to_numpy()]:
        heard = frame[ocid].dropna()
        if window.start <= heard.index[-1] < window.end:
            yield Move(ocid, metric, heard.index[-1], float(heard[-(LEVEL // MINUTE) :].median()), np.nan)
