"""This module condenses series: into a few buckets, a daily or weekly profile, or a correlation."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.core.times import DAY, HOUR, MINUTE

Cycle = Literal["hour", "weekday"]

LEAST_PAIRS = 12
"""Fewer points than this correlate by chance too often."""
_FLAT = 0.2
"""A series is flat if its whole range is under this share of the least move that counts as a change."""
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


def slots_of(ends: pd.Index, zone: tzinfo, cycle: Cycle) -> np.ndarray:
    """Each hour of OCI's grid gets its weekday from 0, or the minute of the local day at which it starts.

    In a zone such as India's the hours start at half past.
    """
    local = (pd.DatetimeIndex(ends).ceil("h") - HOUR).tz_convert(zone)
    return np.asarray(
        local.day_of_week if cycle == "weekday" else local.hour * (HOUR // MINUTE) + local.minute
    )


def profile(points: pd.DataFrame) -> "pd.Series[float]":
    """This is the `mean` of each `slot` that has one. A point weighs as much as it is long."""
    points = points.dropna(subset="mean")
    weights = (points["end"] - points["start"]).dt.total_seconds()
    totals = pd.DataFrame({"sum": points["mean"] * weights, "weight": weights}).groupby(points["slot"]).sum()
    return totals["sum"] / totals["weight"]


@dataclass(frozen=True)
class Correlation:
    r: float | None
    """This is Pearson's coefficient. There is none for too few pairs, or where a series is flat."""
    pairs: int


def correlation(
    first: "pd.Series[float]", second: "pd.Series[float]", first_metric: Metric, second_metric: Metric
) -> Correlation:
    both = first.notna() & second.notna()
    first, second = first[both], second[both]
    if len(first) < LEAST_PAIRS or _is_flat(first, first_metric) or _is_flat(second, second_metric):
        return Correlation(None, len(first))
    return Correlation(float(first.corr(second)), len(first))


def _is_flat(series: "pd.Series[float]", metric: Metric) -> bool:
    return bool(series.max() - series.min() < _FLAT * metric.noise)
