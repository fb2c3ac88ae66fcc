"""This module finds the moments when a series does what it has not done before. It consults only the past."""

from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.core.times import DAY, HOUR, Window

HISTORY = 7 * DAY
"""A series is compared with this much of its past."""
WARM_UP = 6 * HOUR
"""A series with less history than this is not judged."""
LATELY = 6 * HOUR
RHYTHM_DAYS = 3
"""It takes this many days to know the daily rhythm."""
MARGIN = 0.15
"""A value must leave the week's range by this share of that range."""
QUIET = 2 * HOUR
"""Breaks closer together than this are one anomaly."""

# Noise is under 5% of the level, or too small to matter in any of the metrics' units.
_NOISE_SHARE, _NOISE = 0.05, 0.25


def unusual(series: pd.Series) -> pd.Series:
    """This flags each point that is a break, alone or as the mean of its hour. Times must not decrease."""
    has_data = series.notna().to_numpy()
    values = series[has_data]
    flags = np.zeros(len(series), dtype=bool)
    if has_data.any():
        points = _breaks(values, timedelta(seconds=1))
        hours = _breaks(values.rolling(HOUR).mean(), HOUR)
        flags[has_data] = (points | hours) & (values.index >= values.index[0] + WARM_UP)
    return pd.Series(flags, series.index)


def beginnings(flags: pd.Series) -> pd.Series:
    """This flags the first break of each anomaly."""
    return flags & (flags.rolling(QUIET, closed="both").sum() == 1)


def anomalies(series: pd.Series, step: timedelta) -> list[Window]:
    """Each anomaly runs from the start of its first bucket to the end of its last."""
    flags = unusual(series)
    times = flags.index.to_series()[flags].groupby(beginnings(flags).cumsum()[flags])
    return [Window(first - step, last) for first, last in zip(times.min(), times.max(), strict=True)]


def _breaks(values: pd.Series, lag: timedelta) -> np.ndarray:
    """A break is a value outside the week's range or its time of day's. `lag` skips overlapping means."""
    now = values.to_numpy()
    week = values.rolling(HISTORY)
    low, high, level = (_earlier(past, lag, HISTORY) for past in (week.min(), week.max(), week.mean()))
    noise = np.maximum(_NOISE_SHARE * np.abs(level), _NOISE)
    record = np.maximum(now - high, low - now) > np.maximum(MARGIN * (high - low), noise)

    # The same time of day, give or take an hour, must be missed by twice its own spread.
    around = values.rolling(2 * HOUR, closed="both")
    lows, highs = (
        np.array([_earlier(extremes, day * DAY - HOUR, HOUR) for day in range(1, HISTORY // DAY + 1)])
        for extremes in (around.min(), around.max())
    )
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    miss = np.maximum(now - high, low - now)
    # And by twice as much as it was missed lately, so that a new level stops being news.
    lately = _earlier(pd.Series(miss, values.index).rolling(LATELY).max(), HOUR, HOUR)
    off_rhythm = miss > np.fmax(2 * np.fmax(high - low, lately), noise)
    return np.asarray(record | (off_rhythm & (np.isfinite(highs).sum(axis=0) >= RHYTHM_DAYS)))


def _earlier(values: pd.Series, ago: timedelta, tolerance: timedelta) -> np.ndarray:
    """This gives each point the last value that was known `ago` before it."""
    known = values[~values.index.duplicated(keep="last")]
    then = pd.DatetimeIndex(values.index) - ago
    return known.reindex(then, method="ffill", tolerance=pd.Timedelta(tolerance)).to_numpy()
