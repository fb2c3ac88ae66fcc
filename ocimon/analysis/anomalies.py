"""Moments when a series does what it has not done before. Only the past is consulted."""

from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.core.times import DAY, HOUR, Window

HISTORY = 7 * DAY
"""What a series is compared with."""
WARM_UP = 6 * HOUR
"""How much history it takes to be judged at all."""
LATELY = 6 * HOUR
RHYTHM_DAYS = 3
"""How many days it takes to know the daily rhythm."""
MARGIN = 0.15
"""How far a value must leave the week's range, as a share of that range."""
QUIET = 2 * HOUR
"""Breaks closer together than this are one anomaly."""

# A wiggle: under 5% of the level, or too small to matter in any of the metrics' units.
_WIGGLE_SHARE, _WIGGLE = 0.05, 0.25


def unusual(series: pd.Series) -> pd.Series:
    """Whether each point, or the mean of the hour up to it, is a break. Times must not decrease."""
    heard = series.notna().to_numpy()
    values = series[heard]
    flags = np.zeros(len(series), dtype=bool)
    if heard.any():
        points = _breaks(values, timedelta(seconds=1))
        hours = _breaks(values.rolling(HOUR).mean(), HOUR)
        flags[heard] = (points | hours) & (values.index >= values.index[0] + WARM_UP)
    return pd.Series(flags, series.index)


def beginnings(flags: pd.Series) -> pd.Series:
    """The first break of each anomaly."""
    return flags & (flags.rolling(QUIET, closed="both").sum() == 1)


def anomalies(series: pd.Series, step: timedelta) -> list[Window]:
    """Each anomaly, from the start of its first bucket to the end of its last."""
    flags = unusual(series)
    times = flags.index.to_series()[flags].groupby(beginnings(flags).cumsum()[flags])
    return [Window(first - step, last) for first, last in zip(times.min(), times.max(), strict=True)]


def _breaks(values: pd.Series, lag: timedelta) -> np.ndarray:
    """`lag` keeps a mean from being compared with means that overlap it."""
    now = values.to_numpy()
    week = values.rolling(HISTORY)
    low, high, level = (_earlier(past, lag, HISTORY) for past in (week.min(), week.max(), week.mean()))
    wiggle = np.maximum(_WIGGLE_SHARE * np.abs(level), _WIGGLE)
    record = np.maximum(now - high, low - now) > np.maximum(MARGIN * (high - low), wiggle)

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
    off_beat = miss > np.fmax(2 * np.fmax(high - low, lately), wiggle)
    return np.asarray(record | (off_beat & (np.isfinite(highs).sum(axis=0) >= RHYTHM_DAYS)))


def _earlier(values: pd.Series, ago: timedelta, tolerance: timedelta) -> np.ndarray:
    """For each point, the last value known `ago` before it."""
    known = values[~values.index.duplicated(keep="last")]
    then = pd.DatetimeIndex(values.index) - ago
    return known.reindex(then, method="ffill", tolerance=pd.Timedelta(tolerance)).to_numpy()
