"""When memory will reach a limit. Most machines have no trend, and for them none is claimed."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.analysis.usage import Usage, median
from ocimon.times import DAY, FIVE_MINUTES, HOUR

BLOCKS = 6
"""A trend is a rise from each sixth of a window to the next: a step, a spike or a plateau is none."""
WINDOWS = (6 * DAY, 3 * DAY, 2 * DAY, DAY, 12 * HOUR, 6 * HOUR, 2 * HOUR, HOUR)
LEAST_RISE = 4
"""Points of memory over the window; twice that within hours, where ordinary work moves it as much."""
NEARLY_FULL = 95
"""A sawtooth that gets this high is running out, not resetting."""
HORIZON = 90 * DAY

Pattern = Literal["rising", "sawtooth", "no_trend"]


@dataclass(frozen=True)
class Trend:
    pattern: Pattern
    level: float
    """Now, without the noise."""
    slope: float = 0.0
    """Points an hour, between the `slowest` and `fastest` that parts of the window show."""
    slowest: float = 0.0
    fastest: float = 0.0
    swing: float = 0.0
    """How far the daily peak stands above the trend."""
    window: timedelta = timedelta(0)
    ceiling: float = 0.0
    """Where a sawtooth resets."""

    def after(self, time: timedelta) -> float:
        return min(100.0, self.level + self.slope * (time / HOUR))

    def hours_to(self, limit: float) -> tuple[float, float, float] | None:
        """The earliest, likeliest and latest; None unless it is rising to get there within the horizon."""
        room = max(0.0, limit - self.level)
        if self.pattern != "rising" or room / self.slope > HORIZON / HOUR:
            return None
        return max(0.0, room - self.swing) / self.fastest, room / self.slope, room / self.slowest


def trends(memory: Usage) -> dict[str, Trend]:
    """By OCID, for each instance heard from in the last quarter of an hour."""
    hourly, recent = memory.hourly.to_numpy(), memory.recent.to_numpy()
    rhythm = _rhythm(memory.hourly)
    adjusted, current = hourly - rhythm, memory.level()
    ceilings = _sawtooth_ceilings(hourly)
    found = {
        column: Trend("sawtooth", level, ceiling=ceiling) if ceiling > 0 else Trend("no_trend", level)
        for column, (level, ceiling) in enumerate(
            zip(median(recent).tolist(), ceilings.tolist(), strict=True)
        )
        if np.isfinite(current[column])
    }
    for window in WINDOWS:
        fine = window < BLOCKS * HOUR
        rows = window // (FIVE_MINUTES if fine else HOUR)
        values = (recent if fine else adjusted)[-rows:]
        age = 0.0 if fine else (memory.end - memory.hourly.index[-1]) / HOUR
        block = window / BLOCKS / HOUR
        for column in np.flatnonzero(_rises(values, LEAST_RISE * (2 if window < DAY / 2 else 1))).tolist():
            swing = 0.0 if fine else float(rhythm[:, column].max())
            trend = _fit(values[:, column], window, age, swing)
            # It may have been restarted, or have levelled off, since the last whole hour.
            expected = trend.level + (0.0 if fine else min(0.0, rhythm[:, column].min()))
            holds = current[column] >= min(expected, 100) - max(LEAST_RISE, trend.slope * block)
            # The longest window is the surest, unless the rise has clearly quickened since.
            if holds and trend.slope > 1.5 * found[column].slope and not _came_back(hourly[:, column], trend):
                found[column] = trend
    return {memory.ids[column]: trend for column, trend in found.items()}


def _rhythm(hourly: pd.DataFrame) -> np.ndarray:
    """What the time of day adds to each hour; zero until three days agree on it."""
    count = len(hourly) // 24
    days = hourly.to_numpy()[-count * 24 :].reshape(count, 24, -1)
    # Each day is measured against the line from its own start to the next day's, which removes any trend.
    line = days[:-1, :1] + (days[1:, :1] - days[:-1, :1]) * (np.arange(24) / 24)[:, None]
    offsets = days[:-1] - line
    profile = np.where(np.isfinite(offsets).sum(axis=0) >= 3, median(offsets), 0)
    profile -= median(profile)
    return np.asarray(profile[np.arange(-len(hourly), 0) % 24])


def _blocks(values: np.ndarray, rows: int) -> np.ndarray:
    """The median of each run of `rows`, counted back from the end."""
    whole = values[len(values) % rows :]
    return median(whole.reshape(len(whole) // rows, rows, *values.shape[1:]).swapaxes(0, 1))


def _rises(values: np.ndarray, least: float) -> np.ndarray:
    gains = np.diff(_blocks(values, len(values) // BLOCKS), axis=0)
    typical = gains.mean(axis=0)
    steady = ((gains > typical / 3) & (gains < typical * 2)).all(axis=0)
    return np.asarray(steady & (typical * BLOCKS >= least))


def _fit(values: np.ndarray, window: timedelta, age: float, swing: float) -> Trend:
    """Theil and Sen's line through the blocks, carried forward by `age` hours."""
    blocks = _blocks(values, len(values) // BLOCKS)
    hours = (np.arange(-BLOCKS, 0) + 0.5) * (window / BLOCKS / HOUR) - age
    early, late = np.triu_indices(BLOCKS, 1)
    slopes = (blocks[late] - blocks[early]) / (hours[late] - hours[early])
    slope = float(np.median(slopes))
    level = min(100.0, float(np.median(blocks - slope * hours)))
    # However straight the past, the future is not known to better than a tenth.
    slowest, fastest = min(float(slopes.min()), slope * 0.9), max(float(slopes.max()), slope * 1.1)
    return Trend("rising", level, slope, slowest, fastest, swing, window)


def _came_back(hourly: np.ndarray, trend: Trend) -> bool:
    """Whether memory has twice climbed this high before, and fallen back with room to spare."""
    rise = trend.slope * (trend.window / HOUR)
    rows = max(1, trend.window // BLOCKS // HOUR)
    blocks = _blocks(hourly, rows)
    ahead = np.lib.stride_tricks.sliding_window_view(np.append(blocks, [np.nan] * BLOCKS), BLOCKS + 1)
    # A block's median is below the peak in it by up to what memory gains in a block and a half.
    as_high = blocks >= trend.level - 1.5 * trend.slope * rows - LEAST_RISE / 2
    fell = as_high & (blocks - np.fmin.reduce(ahead, axis=1) >= rise / 3)
    falls = (fell[1:] & ~fell[:-1]).sum()
    return bool(falls >= 2 and np.fmax.reduce(ahead[fell], axis=None) < NEARLY_FULL)


def _sawtooth_ceilings(hourly: np.ndarray) -> np.ndarray:
    """Where memory that climbs for hours and then drops has reset; zero unless it did so twice."""
    gains = np.diff(hourly, axis=0)
    top, drop = hourly[3:-2], hourly[3:-2] - np.fmin(hourly[4:-1], hourly[5:])
    climbed = (gains[:-4] > 0) & (gains[1:-3] > 0) & (gains[2:-2] > 0)
    resets = climbed & (gains[3:-1] < 0) & (drop >= 2 * LEAST_RISE) & (drop > 1.5 * gains[2:-2].clip(0))
    # Noise climbs and drops too, but a sawtooth spends most of its hours climbing.
    mostly_up = (gains > 0).sum(axis=0) > 0.58 * np.isfinite(gains).sum(axis=0)
    return np.where(mostly_up & (resets.sum(axis=0) >= 2), np.where(resets, top, 0).max(axis=0), 0)
