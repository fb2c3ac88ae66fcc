"""This module forecasts when memory will reach a limit. For most machines it finds no trend."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ocimon.analysis.onset import climb_start
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import RECENT, Usage, median
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR

BLOCKS = 6
"""A trend is a rise from each sixth of a window to the next: a step, a spike or a plateau is none."""
WINDOWS = (6 * DAY, 3 * DAY, 2 * DAY, DAY, 18 * HOUR, 12 * HOUR, 6 * HOUR, 4 * HOUR, 2 * HOUR, HOUR)
LEAST_RISE = 4
"""A rise gains this many points over its window; twice that within hours, where ordinary work moves more."""
NEARLY_FULL = 95
"""A sawtooth that gets this high is running out, not resetting."""
HORIZON = 90 * DAY

Pattern = Literal["rising", "sawtooth", "no_trend"]


@dataclass(frozen=True)
class Trend:
    pattern: Pattern
    now: float
    """This is the median of the last quarter of an hour."""
    level: float
    """A forecast starts here: on the line of a rise, and otherwise at the median of the last hours."""
    slope: float = 0.0
    """This is in points an hour, between the `slowest` and `fastest` that parts of the window show."""
    slowest: float = 0.0
    fastest: float = 0.0
    swing: float = 0.0
    """The daily peak stands this far above the trend."""
    window: timedelta = timedelta(0)
    ceiling: float = 0.0
    """A sawtooth resets at this level."""

    def after(self, time: timedelta) -> float:
        return min(100.0, self.level + self.slope * (time / HOUR))

    def hours_to(self, limit: float) -> tuple[float, float, float] | None:
        """These are the earliest, likeliest and latest hours, if it is rising to get there in the horizon."""
        room = max(0.0, limit - self.level)
        if self.pattern != "rising" or room / self.slope > HORIZON / HOUR:
            return None
        return max(0.0, room - self.swing) / self.fastest, room / self.slope, room / self.slowest


def trends(memory: Usage) -> dict[str, Trend]:
    """This gives a trend, by OCID, to each instance that reported in the last quarter of an hour."""
    memory = memory.only(memory.ids[np.isfinite(memory.level())])
    current, levels = memory.level().tolist(), memory.level(3 * HOUR).tolist()
    ceilings = _sawtooth_ceilings(memory.hourly.to_numpy()).tolist()
    found = {
        ocid: Trend("sawtooth" if ceiling else "no_trend", now, level, ceiling=ceiling)
        for ocid, now, level, ceiling in zip(memory.ids, current, levels, ceilings, strict=True)
    }
    # Taking the rhythm out gives the truer slope, but hides a climb whose daily reset did not come.
    rhythm = _rhythm(memory.hourly)
    return found | _rising(memory, np.zeros_like(rhythm)) | _rising(memory, rhythm)


def climbing_since(memory: Usage, ocid: str, trend: Trend) -> datetime:
    """This is when a rising trend began, or the first point if it was already under way by then."""
    # It rose through most of the trend's window, so a dip in the later half is not its foot.
    return climb_start(memory.timeline[ocid].loc[: memory.end - trend.window / 2], trend.slope)


def _rising(memory: Usage, rhythm: np.ndarray) -> dict[str, Trend]:
    hourly, recent, current = memory.hourly.to_numpy(), memory.recent.to_numpy(), memory.level()
    ages = ((memory.recent.index - memory.hourly.index[-1]) / HOUR).to_numpy()
    found: dict[str, Trend] = {}
    for window in WINDOWS:
        fine = window <= RECENT
        rows = window // (FIVE_MINUTES if fine else HOUR)
        raw = (recent if fine else hourly)[-rows:]
        # An hour's mean belongs to the middle of that hour.
        values = raw - _at(rhythm, ages[-rows:] + 0.5 if fine else np.arange(-rows, 0) + 1.0)
        least = LEAST_RISE * (2 if window < DAY / 2 else 1)
        # Taking out a nightly job that came late leaves a slope, so a short rise must also be there as it is.
        rising = _rises(values, least) & (_rises(raw, least) if fine else True)
        for column in np.flatnonzero(rising).tolist():
            ocid = memory.ids[column]
            age, swing = 0.0 if fine else ages[-1], rhythm[:, column].max()
            trend = _fit(values[:, column], float(current[column]), window, age, swing)
            # It may have been restarted, or have levelled off, since the last whole hour.
            expected = min(100, trend.level + rhythm[:, column].min())
            if current[column] < expected - max(LEAST_RISE, trend.slope * (window / BLOCKS / HOUR)):
                continue
            # The longest window is the surest, unless the rise has clearly quickened since.
            if ocid in found and trend.slope <= 1.5 * found[ocid].slope:
                continue
            repeats = fine and _came_back(recent[:, column], FIVE_MINUTES, trend)
            if not (repeats or _came_back(hourly[:, column], HOUR, trend)):
                found[ocid] = trend
    return found


def _rhythm(hourly: pd.DataFrame) -> np.ndarray:
    """This is what the time of day adds in each of the last 24 hours, or zero until three days show it."""
    count = len(hourly) // 24
    days = hourly.to_numpy()[-count * 24 :].reshape(count, 24, hourly.shape[1])
    # Each day is measured against the line from its own start to the next day's, which removes any trend.
    line = days[:-1, :1] + (days[1:, :1] - days[:-1, :1]) * (np.arange(24) / 24)[:, None]
    offsets = days[:-1] - line
    profile = np.where(np.isfinite(offsets).sum(axis=0) >= 3, median(offsets), 0)
    return np.asarray(profile - median(profile))


def _at(profile: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """This interpolates the rhythm so many hours after its last hour."""
    whole, part = np.divmod(hours - 1, 1)
    before, after = (profile[(whole.astype(int) + ahead) % 24] for ahead in (0, 1))
    return np.asarray(before + (after - before) * part[:, None])


def _blocks(values: np.ndarray, rows: int) -> np.ndarray:
    """A block is the median of `rows` rows, counted back from the end."""
    whole = values[len(values) % rows :]
    return median(whole.reshape(len(whole) // rows, rows, *values.shape[1:]).swapaxes(0, 1))


def _rises(values: np.ndarray, least: float) -> np.ndarray:
    gains = np.diff(_blocks(values, len(values) // BLOCKS), axis=0)
    typical = gains.mean(axis=0)
    steady = ((gains > typical / 3) & (gains < typical * 2)).all(axis=0)
    return np.asarray(steady & (typical * BLOCKS >= least))


def _fit(values: np.ndarray, now: float, window: timedelta, age: float, swing: float) -> Trend:
    """This fits Theil and Sen's line through the blocks, and carries it forward by `age` hours."""
    blocks = _blocks(values, len(values) // BLOCKS)
    hours = (np.arange(-BLOCKS, 0) + 0.5) * (window / BLOCKS / HOUR) - age
    early, late = np.triu_indices(BLOCKS, 1)
    slopes = (blocks[late] - blocks[early]) / (hours[late] - hours[early])
    slope = float(np.median(slopes))
    level = min(100.0, float(np.median(blocks - slope * hours)))
    # However straight the past, the future is not known to better than a tenth.
    slowest, fastest = min(float(slopes.min()), slope * 0.9), max(float(slopes.max()), slope * 1.1)
    return Trend("rising", now, level, slope, slowest, fastest, float(swing), window)


def _came_back(values: np.ndarray, step: timedelta, trend: Trend) -> bool:
    """This says whether memory has twice climbed this high before, and fallen back with room to spare."""
    rows = max(1, trend.window // BLOCKS // step)
    blocks, gain = _blocks(values, rows), trend.slope * (rows * step / HOUR)
    gaps = [np.nan] * BLOCKS
    lowest_ahead = np.fmin.reduce(sliding_window_view(np.append(blocks, gaps), BLOCKS + 1), axis=1)
    steepest = np.fmax.reduce(sliding_window_view(np.append(gaps, np.diff(blocks)), BLOCKS), axis=1)
    fell = (
        # A block's median is below the peak in it by up to what memory gains in a block and a half.
        (blocks >= trend.level - 1.5 * gain - LEAST_RISE / 2)
        # A burst that jumped to this height, or a drift, says nothing about a climb like this one.
        & ~((steepest > 2.5 * gain + LEAST_RISE / 2) | (steepest < gain / 4))
        & (blocks - lowest_ahead >= trend.slope * (trend.window / HOUR) / 3)
    )
    starts = len(values) % rows + rows * runs(fell)[:, 0]
    peaks = [np.nanmax(values[start : start + (BLOCKS + 1) * rows]) for start in starts]
    return sum(bool(peak < NEARLY_FULL) for peak in peaks) >= 2


def resets(memory: Usage, ocid: str) -> "pd.Series[float]":
    """These are the levels from which memory fell after climbing for hours, by the time of each fall."""
    one = memory.only([ocid])
    # The current level stands in for the hours to come, so that the newest fall is seen too.
    hourly = np.vstack([one.hourly.to_numpy(), one.level(), one.level()])
    return pd.Series(_tops(hourly)[:, 0], one.hourly.index[3:]).dropna()


def _tops(hourly: np.ndarray) -> np.ndarray:
    """Each hour but the first three and the last two has its level if a reset followed it, or else NaN."""
    gains = np.diff(hourly, axis=0)
    top, drop = hourly[3:-2], hourly[3:-2] - np.fmin(hourly[4:-1], hourly[5:])
    climbed = (gains[:-4] > 0) & (gains[1:-3] > 0) & (gains[2:-2] > 0)
    fell = (gains[3:-1] < 0) & (drop >= 2 * LEAST_RISE) & (drop > 1.5 * gains[2:-2].clip(0))
    return np.where(climbed & fell, top, np.nan)


def _sawtooth_ceilings(hourly: np.ndarray) -> np.ndarray:
    """This is the level at which memory that climbs for hours has reset, or zero unless it did so twice."""
    gains, tops = np.diff(hourly, axis=0), _tops(hourly)
    # Noise climbs and drops too, but a sawtooth spends most of its hours climbing.
    mostly_up = (gains > 0).sum(axis=0) > 0.58 * np.isfinite(gains).sum(axis=0)
    return np.where(mostly_up & (np.isfinite(tops).sum(axis=0) >= 2), np.fmax.reduce(tops), 0)
