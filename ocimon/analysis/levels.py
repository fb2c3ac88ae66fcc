"""This module says when two levels of a metric differ, and splits a series into the levels that it held."""

from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ocimon.analysis.departures import SATURATED
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import CPU
from ocimon.core.times import MINUTE

FRESH = 3
"""A level that still holds counts once it has lasted this many minutes."""
BRIEF = 10
"""One that is over counts if it lasted this many."""
RATIO = 1.5
"""A metric with no ceiling must have grown or shrunk this many times."""
NOISES = 4
"""A move is this many times its metric's noise."""
_STEP_NOISES = 3
"""A step within a move may be smaller."""
ABRUPT = 5
"""A step is made within this many minutes. Anything slower is a climb."""
_SHARP = 0.6
"""A step makes this share of the change over three times as long, where a climb makes a third."""

Levels = float | np.ndarray


class Stage(NamedTuple):
    began: datetime | None
    """A level that was reached gradually has no such time."""
    level: float


def in_trouble(metric: Metric, value: Levels) -> "np.bool_ | np.ndarray":
    limit = SATURATED if metric == CPU else metric.trouble_at
    if limit is None:
        return np.zeros_like(value, bool)
    return np.less_equal(value, limit) if metric.bad == "low" else np.greater_equal(value, limit)


def is_far(metric: Metric, before: Levels, after: Levels, noises: float) -> "np.bool_ | np.ndarray":
    """The change is at least so many times the metric's noise, or it leads into trouble by at least one."""
    size = np.abs(after - before)
    is_trouble = (size >= metric.noise) & in_trouble(metric, after) & ~in_trouble(metric, before)
    is_in_proportion = (metric.unit == "%") | (np.maximum(before, after) >= RATIO * np.minimum(before, after))
    return np.asarray(is_trouble | ((size >= noises * metric.noise) & is_in_proportion))


def sharp_steps(values: np.ndarray, metric: Metric) -> list[int]:
    """A new level begins in each of these minutes. A steady climb has none, however steep."""
    ends = np.array([np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)])
    if not is_far(metric, ends, ends[::-1], _STEP_NOISES).any():  # Most are level, and medians are slow.
        return []

    def either_side(width: int) -> tuple[np.ndarray, np.ndarray]:
        medians = (
            pd.Series(np.pad(values, width, constant_values=np.nan)).rolling(width, 1).median().to_numpy()
        )
        return medians[width - 1 : -width - 1], medians[2 * width - 1 : -1]

    (before, after), (long_before, long_after) = either_side(ABRUPT), either_side(3 * ABRUPT)
    jump, whole = after - before, long_after - long_before
    is_step = is_far(metric, before, after, _STEP_NOISES) & (np.abs(jump) >= _SHARP * np.abs(whole))
    return [(first + stop) // 2 for first, stop in runs(is_step & (jump * whole > 0)).tolist()]


def step_at(series: pd.Series, metric: Metric, moment: datetime) -> tuple[float, float] | None:
    """These are the levels on either side of a moment, if a series of minutes stepped then, and stayed."""
    row = int(series.index.searchsorted(moment, side="right"))
    padded = np.pad(series.to_numpy(), 6 * ABRUPT, constant_values=np.nan)
    middle = row + 6 * ABRUPT

    def either_side(width: int) -> np.ndarray:
        return median(padded[middle - width : middle + width].reshape(2, width).T)

    # It is given twice as long as a sharp step, since one sample of five minutes may hold both levels.
    [jump], [whole] = np.diff(either_side(2 * ABRUPT)), np.diff(either_side(6 * ABRUPT))
    before, after = either_side(3 * ABRUPT).tolist()
    is_step = is_far(metric, before, after, _STEP_NOISES) and abs(jump) >= _SHARP * abs(whole)
    return (before, after) if is_step else None


def stages_of(series: pd.Series, metric: Metric, *, is_open: bool) -> list[Stage]:
    """These are the levels that a series of minutes held. If it is open, the last may yet go on."""
    values, stages = series.to_numpy(), list[Stage]()
    for first, stop in pairwise([0, *sharp_steps(values, metric), len(values)]):
        held = values[first:stop][np.isfinite(values[first:stop])]
        if len(held) < (FRESH if is_open and stop == len(values) else BRIEF):
            continue
        began = series.index[first] - MINUTE
        opening, level, closing = (float(median(part)) for part in (held[:ABRUPT], held, held[-ABRUPT:]))
        drifts = is_far(metric, opening, closing, NOISES)
        for stage in [Stage(began, opening), Stage(None, closing)] if drifts else [Stage(began, level)]:
            if not stages or is_far(metric, stages[-1].level, stage.level, _STEP_NOISES):
                stages.append(stage)
    return stages
