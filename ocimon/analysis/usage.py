"""This module holds one metric of many instances: by the hour for weeks, and finely for the last hours."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LATE, Window, floor

RECENT = 6 * HOUR
CPU_HISTORY = 8 * DAY + 3 * HOUR
"""This is the last day, which is being judged, and a week before it."""
MEMORY_HISTORY = 15 * DAY
"""This is long enough to see a weekly restart twice."""


def settled(end: datetime, length: timedelta) -> Window:
    """The window has only whole hours that no late point will change, so that it is read once an hour."""
    return Window.ending(floor(end - LATE, HOUR), length)


def recent(end: datetime) -> Window:
    return Window.ending(floor(end, FIVE_MINUTES), RECENT)


def median(values: np.ndarray) -> np.ndarray:
    """This is the median along the first axis, without gaps. np.nanmedian is slower, and warns if all are."""
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    middle = np.array([np.maximum(count - 1, 0) // 2, count // 2])
    return np.asarray(np.take_along_axis(ordered, middle, axis=0).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Usage:
    """A Usage has hourly and five-minute frames, each with a row for every bucket and a column by OCID."""

    hourly: pd.DataFrame
    recent: pd.DataFrame

    @property
    def ids(self) -> pd.Index:
        return self.hourly.columns

    @property
    def end(self) -> datetime:
        return pd.DatetimeIndex(self.recent.index)[-1]

    def only(self, ids: pd.Index | list[str]) -> "Usage":
        return Usage(self.hourly[ids], self.recent[ids])

    def last(self, length: timedelta) -> np.ndarray:
        return self.recent.to_numpy()[-(length // FIVE_MINUTES) :]

    def level(self, length: timedelta = 3 * FIVE_MINUTES) -> np.ndarray:
        return median(self.last(length))

    def first_heard(self, ocid: str) -> datetime:
        return pd.DatetimeIndex(self.timeline[ocid].dropna().index)[0]

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """The timeline has hours, and then five-minute buckets from the first whole hour that has them."""
        seam = self.recent.index[0].floor("h") + HOUR
        return pd.concat([self.hourly.loc[:seam], self.recent.loc[seam + FIVE_MINUTES :]])


@dataclass(frozen=True, eq=False)
class PoolPast:
    """A PoolPast stands for the departed members of a pool that churns. Its series are by the hour."""

    cpu_mean: "pd.Series[float]"
    cpu_peak: "pd.Series[float]"
    memory_mean: "pd.Series[float]"
    memory_peak: "pd.Series[float]"
    scalings: frozenset[datetime]
    """The number of its members changed at these moments."""


def spans(times: pd.Index) -> np.ndarray:
    """This is the length in hours of each row of a timeline."""
    return np.append(1.0, np.diff(times.to_numpy(dtype="datetime64[s]")) / np.timedelta64(1, "h"))
