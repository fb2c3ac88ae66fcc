"""This module finds the series that flap: they leave their level and come back, again and again."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ocimon.analysis.levels import is_far
from ocimon.analysis.moves import LEVEL, Move
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.core.times import MINUTE, Window

_LEAST_SWINGS = 3
_LEAST_MINUTES = 2
"""A single minute out is a spike, which a healthy machine has all the time."""


def find_swings(frame: pd.DataFrame, metric: Metric, window: Window, noises: float) -> Iterator[Move]:
    """Each column's last bout of swings to the bad side is one move, if it began in the window.

    The frame has a row a minute. A bout begins and ends with a calm as long as a level.
    """
    values, sign = frame.to_numpy(), -1 if metric.bad == "low" else 1
    usual = median(values[frame.index <= window.start])
    offsets = sign * (values - usual)
    height = np.fmax.reduce(offsets, initial=0)
    leaves = (offsets[1:] >= height / 2) & (offsets[:-1] < height / 2)
    for column in np.flatnonzero((height >= metric.noise) & (leaves.sum(axis=0) >= _LEAST_SWINGS)).tolist():
        if not is_far(metric, usual[column], usual[column] + sign * height[column], noises):
            continue
        bout = _last_bout(offsets[:, column] / height[column])
        if len(bout) < _LEAST_SWINGS:
            continue
        (first, _), (_, stop), series = bout[0], bout[-1], values[:, column]
        before = float(median(series[max(0, first - LEVEL // MINUTE) : max(1, first)]))
        after = float(median(np.concatenate([series[slice(*run)] for run in bout])))
        # It is not over until it has rested for twice as long as it did between swings.
        is_over = len(series) - stop > 2 * (bout[1:, 0] - bout[:-1, 1]).max()
        began, ended = frame.index[first] - MINUTE, frame.index[stop - 1] if is_over else None
        if window.start <= began < window.end and is_far(metric, before, after, noises):
            yield Move(frame.columns[column], metric, began, before, after, ended, swings=len(bout))


def _last_bout(share: np.ndarray) -> np.ndarray:
    """Each row is one swing's first row and its stop. A dip must go most of the way back to end a swing."""
    state = pd.Series(np.where(share >= 0.5, 1, np.where(share <= 0.25, 0, np.nan))).ffill()
    swings = runs(state.to_numpy() == 1)
    swings = swings[swings[:, 1] - swings[:, 0] >= _LEAST_MINUTES]
    calms = np.flatnonzero(swings[1:, 0] - swings[:-1, 1] >= LEVEL // MINUTE)
    return np.asarray(swings[calms.max(initial=-1) + 1 :])
