"""This module finds the moments when a series does what it has not done before. It consults only the past.

One rule is applied to six views of the series: a view is unusual when it leaves its own usual range.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.usual import AROUND, HISTORY, Usual
from ocimon.catalog.entries import LEAST_MOVE
from ocimon.core.times import DAY, HOUR, Window

MARGIN = 0.4
"""A view must leave its range by this share of it, over the root of the days known: records get rarer."""
SHAPE = 12 * HOUR
"""The last hours are compared with the same hours of whichever earlier day is most like them."""
NOISE = 0.05
"""A change is noise below this share of the series' level, or of the least move that counts in its metric."""


def unusual(series: pd.Series, least_move: float = 0, margin: float = MARGIN) -> pd.Series:
    """This flags each point that is a break. Times must not decrease."""
    return pd.Series(_breaks(series, least_move, margin).any(axis=0), series.index)


def beginnings(flags: pd.Series) -> pd.Series:
    """This flags the first break of each anomaly. Breaks within hours of each other are one."""
    return flags & (flags.rolling(AROUND, closed="both").sum() == 1)


def anomalies(series: pd.Series, step: timedelta, least_move: float = LEAST_MOVE["%"]) -> list[Window]:
    """Each anomaly runs from the start of its first bucket to its last. A gradual one lasts an hour."""
    sudden, gradual = _breaks(series, least_move, MARGIN)
    flags = pd.Series(sudden | gradual, series.index)
    starts = flags.index.to_series()[flags] - step
    ends = (starts + step).where(sudden[flags], starts + max(step, HOUR)).clip(upper=flags.index.max())
    number = beginnings(flags).cumsum()[flags].to_numpy()
    return list(map(Window, starts.groupby(number).min(), ends.groupby(number).max()))


def _breaks(series: pd.Series, least_move: float, margin: float) -> np.ndarray:
    """The first row flags the sudden breaks, and the second the points at which any change first showed."""
    has_data = np.isfinite(series.to_numpy(float))
    breaks = np.zeros((2, len(series)), dtype=bool)
    if has_data.any():
        breaks[:, has_data] = _judge(*_views(series[has_data]), least_move, margin)
    return breaks


def _judge(views: pd.DataFrame, points: np.ndarray, least_move: float, margin: float) -> np.ndarray:
    now, usual = views.to_numpy(), Usual(views, views.index)
    lately = views.rolling(AROUND)
    late_low, late_high = (_earlier(extremes, HOUR, AROUND) for extremes in (lately.min(), lately.max()))

    # Until a whole day is known, the last hours stand in for it, and only for the value.
    is_known = usual.days >= 1
    low, high = np.where(is_known, [usual.low, usual.high], [late_low, late_high])
    is_warm = (views.index >= views.index[0] + HOUR + AROUND)[:, None] & (views.columns == "value")
    evidence = np.where(is_known, np.sqrt(usual.days), np.where(is_warm, AROUND / DAY, np.nan))

    level = np.abs(low + high)[:, :1] / 2
    needed = margin * (high - low) / evidence + NOISE * (level / np.sqrt(points) + least_move)
    # To be nearer than ever to the earlier days is no anomaly.
    breaks = (now > high + needed) | (
        (now < low - needed) & ~views.columns.isin(["over_its_hour", "under_its_hour", "shape"])
    )
    # A new level stops being news after an hour.
    is_old = (now <= late_high + needed) & (now >= late_low - needed)
    sudden = (breaks & ~is_old)[:, views.columns.isin(["value", "over_its_hour", "under_its_hour"])].any(
        axis=1
    )
    # A longer view goes on showing what is over, so only its first break counts, and no echo of a sudden one.
    is_echo = pd.Series(sudden, views.index).rolling(SHAPE).max() > 0
    return np.array([sudden, beginnings(pd.Series(breaks.any(axis=1), views.index)) & ~is_echo])


def _views(values: pd.Series) -> tuple[pd.DataFrame, np.ndarray]:
    """These are the views, and how many points each value of them rests on."""
    frame, now = values.to_frame(), values.to_numpy(float)[:, None]
    days = np.hstack([_earlier(frame, day * DAY, HOUR) for day in range(1, HISTORY.days + 1)])
    distances = pd.DataFrame(np.abs(now - days), values.index).rolling(SHAPE).mean()
    at_this_time = Usual(frame, frame.index, AROUND)
    views = {
        "value": values.to_numpy(float),
        # The two sides are apart, or quiet weekends would excuse a busy night.
        "over_its_hour": (now - at_this_time.high)[:, 0],
        "under_its_hour": (at_this_time.low - now)[:, 0],
        "spread": values.rolling(HOUR).std().to_numpy(),
        "held": values.rolling(AROUND).median().to_numpy(),
        "shape": np.fmin.reduce(distances.to_numpy(), axis=1),
    }
    points = [values.rolling(span).count() for span in (1, 1, 1, HOUR, AROUND, SHAPE)]
    return pd.DataFrame(views, values.index), np.column_stack(points)


def _earlier(frame: pd.DataFrame, ago: timedelta, tolerance: timedelta) -> np.ndarray:
    """This gives each row the last one that was known `ago` before it."""
    times = frame.index.to_numpy("datetime64[s]")
    then = times - np.timedelta64(ago, "s")
    rows = np.searchsorted(times, then, "right") - 1
    is_known = (rows >= 0) & (then - times[rows] < np.timedelta64(tolerance))
    return np.where(is_known[:, None], frame.to_numpy(float)[rows], np.nan)
