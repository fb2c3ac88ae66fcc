"""This module finds when something began, in two steps that every tool shares.

`run_start` picks the bucket from coarse data, and `refine` then picks the minute from the data around it.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

import numpy as np
import pandas as pd

from ocimon.analysis.stretches import runs
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, floor

SIDE = 15 * MINUTE
"""This much of the series is compared on each side of a moment."""
LONGEST_STEP = 60 * MINUTE
"""A climb may take this long, and still be dated alike from either of its ends."""
_PARTS = 4
"""A steady climb gains from each of this many parts to the next."""
_NEAR_TOP = 0.9
_ABOVE_NOISE = 4
_FULL_PACE = 0.95
_SHORTFALL = 0.25
"""A step that is still under way may be short of its level by this share of its height."""


@dataclass(frozen=True)
class Estimate:
    """An Estimate is an onset found from coarse buckets, so it differs with the buckets that were read."""

    near: datetime
    slack: timedelta
    rising: bool
    least: float
    """A smaller step is noise, or part of a slow drift."""
    reaches: float | None = None
    """This is the level after the step, which tells it from another step nearby."""


def run_start(excess: np.ndarray, hours: np.ndarray | float = 1) -> np.ndarray:
    """This returns the row of each column from which `excess` adds up to most by the end (CUSUM).

    Unlike a strict run, it survives a dip. Of equal rows it takes the last, so a gap before is left out.
    """
    from_the_end = np.nancumsum((excess.T * hours).T[::-1], axis=0)
    return np.asarray(len(excess) - 1 - from_the_end.argmax(axis=0))


def time_of_run(values: np.ndarray, times: pd.Index, row: int) -> datetime | None:
    """This is when the run that starts at `row` began, or None if it reaches back to the first row.

    An hour's mean lies between the levels on either side in proportion to the time spent at each,
    which places a step within its hour.
    """
    if row == 0:
        return None
    start: datetime = times[row - 1]
    around = values[row - 2 : row + 2]
    if times[row] - start < HOUR or len(around) < 4 or np.isnan(around).any() or around[0] == around[3]:
        return start
    hours_after = np.clip((around[1:3] - around[0]) / (around[3] - around[0]), 0, 1).sum()
    return floor(times[row] - float(hours_after) * HOUR + FIVE_MINUTES / 2, FIVE_MINUTES)


def climb_start(series: pd.Series, slope: float) -> datetime:
    """A climb began where the series started to gain at least half of `slope` an hour."""
    rows, hours, values = _points(series)
    excess = np.diff(values) - slope / 2 * np.diff(hours)
    start: datetime = series.index[rows[run_start(np.append(excess, 0))]]
    return start


def _points(series: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point that is present has a row, an hour and a value. Pandas is slow over thousands of series."""
    values, times = series.to_numpy(), series.index.to_numpy("datetime64[s]")
    rows = np.flatnonzero(~np.isnan(values))
    return rows, (times[rows] - times[:1]) / np.timedelta64(1, "h"), values[rows]


def steady_pace(series: pd.Series) -> float | None:
    """This is the gain an hour of a series that climbs steadily from its start to its top, if it does."""
    _rows, hours, values = _points(series)
    if len(values) < _PARTS:
        return None
    # This is a rolling median of three. Each end has one neighbour, so its median is their mean.
    padded = np.r_[values[:2].mean(), values, values[-2:].mean()]
    gained = np.sort([padded[:-2], values, padded[2:]], axis=0)[1] - values[0]
    climb = values[: int((gained >= _NEAR_TOP * gained.max()).argmax()) + 1]
    if len(climb) < _PARTS:
        return None
    gains = np.diff([median(part.tolist()) for part in np.array_split(climb, _PARTS)])
    noise = median(np.abs(np.diff(climb, 2)).tolist())
    if gains.min() <= gains.mean() / 3 or gains.sum() <= _ABOVE_NOISE * noise:
        return None
    return float((climb[-1] - climb[0]) / (hours[len(climb) - 1] - hours[0]))


def move_starts(
    frame: pd.DataFrame, step: timedelta, usual: pd.Series, change: pd.Series, inside: pd.Index
) -> pd.Series:
    """This is when each column left its `usual` level by about `change`, for a run that ends `inside`.

    The run is the one that is, all told, furthest past half way to the new level.
    The time is NaT where it was already so when the frame begins, or where there is no such run.
    """
    excess = ((frame - usual[frame.columns]) * np.sign(change[frame.columns])).to_numpy()
    first, _last, size = furthest_runs(
        excess, change[frame.columns].abs().to_numpy(), frame.index.isin(inside)[:, None]
    )
    began = pd.Series(pd.DatetimeIndex(frame.index)[first] - step, index=frame.columns)
    return began.where((first > 0) & (size > 0))


def furthest_runs(
    excess: np.ndarray, size: np.ndarray, may_end: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's run past half of about `size` has a first row, a last one and a size, or else size 0."""
    rows = np.arange(len(excess))[:, None]
    # A late or brief move is larger than the change of the mean, so its size is estimated again.
    for _ in range(3):
        total = np.nancumsum(excess - size / 2, axis=0)
        gain = np.where(may_end, total - np.minimum.accumulate(total).clip(max=0), 0)
        last = gain.argmax(axis=0)
        first = np.minimum(last, run_start(np.where(rows <= last, excess - size / 2, 0)))
        run = (rows >= first) & (rows <= last) & ~np.isnan(excess)
        size = np.sum(excess, axis=0, where=run) / run.sum(axis=0).clip(1)
    return first, last, np.where(gain.max(axis=0) > 0, size, 0)


def refine(series: pd.Series, step: timedelta, estimate: Estimate) -> datetime | None:
    """This is the moment at which the step near the estimate first reaches its full pace, if there is one.

    A step is a run of moments across which the series differs. Runs depend on the series alone, so all
    estimates that touch one lead to the same moment, however long it is.
    """
    sign = 1 if estimate.rising else -1
    values, width = sign * series.to_numpy(), SIDE // step
    # Tapered, so that even a one-minute spike has a single best moment.
    weights = np.arange(width, 0, -1)
    padded = np.pad(values, width, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, width)
    before, after = _means(windows[: len(values)], weights[::-1]), _means(windows[width:-1], weights)
    rise = after - before
    steps = [slice(*run) for run in runs(rise >= estimate.least)]
    if estimate.reaches is not None:
        arrives = after + np.maximum(estimate.least, _SHORTFALL * rise) >= sign * estimate.reaches
        steps = [run for run in steps if arrives[run].any()]
    seconds = series.index.to_numpy("datetime64[s]").astype(float)
    near = np.abs(seconds - (estimate.near + step).timestamp()) <= estimate.slack.total_seconds()
    if not (steps := [run for run in steps if near[run].any()]):
        return None
    run = max(steps, key=lambda run: rise[run][near[run]].max())
    at_full_pace = rise[run] >= _FULL_PACE * rise[run].max()
    with_data = at_full_pace & ~np.isnan(values[run])
    end: datetime = series.index[run.start + (with_data if with_data.any() else at_full_pace).argmax()]
    return end - step


def _means(windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = ~np.isnan(windows) @ weights
    return np.asarray(np.nan_to_num(windows) @ weights / np.where(total > 0, total, np.nan))
