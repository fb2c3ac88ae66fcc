"""This module says when two levels of a metric differ, and splits a series into the levels that it held."""

from collections.abc import Iterator

import numpy as np

from ocimon.analysis.departures import SATURATED
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import median
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import CPU

FRESH = 3
"""A level that still holds counts once it has lasted this many minutes."""
BRIEF = 10
"""One that is over counts if it lasted this many."""
RATIO = 1.5
"""A metric with no ceiling must have grown or shrunk this many times."""
NOISES = 4
"""A move is this many times its metric's noise."""

Levels = float | np.ndarray


def in_trouble(metric: Metric, value: Levels) -> "np.bool_ | np.ndarray":
    limit = SATURATED if metric == CPU else metric.trouble_at
    if limit is None:
        return np.zeros_like(value, bool)
    return np.less_equal(value, limit) if metric.bad == "low" else np.greater_equal(value, limit)


def is_far(metric: Metric, before: float, after: Levels, noises: float) -> "np.bool_ | np.ndarray":
    """The change is at least so many times the metric's noise, or it leads into trouble by at least one."""
    size = np.abs(after - before)
    is_trouble = (size >= metric.noise) & in_trouble(metric, after) & ~in_trouble(metric, before)
    is_in_proportion = (metric.unit == "%") | (np.maximum(before, after) >= RATIO * np.minimum(before, after))
    return np.asarray(is_trouble | ((size >= noises * metric.noise) & is_in_proportion))


def held_levels(values: np.ndarray, metric: Metric, is_open: bool) -> Iterator[tuple[int, float]]:
    """Each level that the minutes held has its first row. If they are open, the last may yet go on."""
    rows, start = np.flatnonzero(np.isfinite(values)), 0
    while start < len(rows):
        rest = values[rows[start:]]
        # An earlier level must have held for most of these minutes to be their median.
        opening = float(median(rest[: 2 * BRIEF - 1]))
        away = is_far(metric, opening, rest, NOISES)
        length = min(
            (
                first
                for side in (rest > opening, rest < opening)
                for first, stop in runs(away & side).tolist()
                if first and stop - first >= (FRESH if is_open and stop == len(rest) else BRIEF)
            ),
            default=len(rest),
        )
        yield int(rows[start]), float(median(rest[:length]))
        start += length
