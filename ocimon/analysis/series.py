"""This module condenses a series into a few buckets."""

from datetime import datetime, timedelta, tzinfo

import numpy as np
import pandas as pd

from ocimon.core.times import DAY, HOUR, MINUTE

_BUCKET_SIZES = (
    *(count * MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 3, 7, 14, 30, 90)),
)


def starts_of(ends: pd.Index, start: datetime) -> pd.DatetimeIndex:
    """Each interval starts where the one before it ended, and the first at `start`."""
    return pd.DatetimeIndex(ends.insert(0, pd.Timestamp(start))[:-1])


def merged(points: pd.DataFrame, zone: tzinfo, most: int) -> pd.DataFrame:
    """Points become at most `most` buckets on the zone's clock, oldest first, and none is skipped.

    Both frames have a `start`, an `end`, a `mean` and a `peak`. Points also have a `weight`.
    """
    local = pd.DatetimeIndex(points["start"]).tz_convert(zone).tz_localize(None)
    numberings = (_numbered(local, size) for size in _BUCKET_SIZES)
    numbers = next((found for found in numberings if found[-1] <= most), np.ones(len(local)))
    groups = points.assign(total=points["mean"] * points["weight"]).groupby(numbers)
    buckets = groups.agg({"start": "first", "end": "last", "peak": "max"})
    return buckets.assign(mean=groups["total"].sum(min_count=1) / groups["weight"].sum())


def _numbered(times: pd.DatetimeIndex, size: timedelta) -> np.ndarray:
    """Buckets are counted as runs, so that an hour that the clock repeats stays in order."""
    floors = times.floor(size).to_numpy()
    return np.append(True, floors[1:] != floors[:-1]).cumsum()
