"""One metric of many instances: coarse for the past weeks, fine for the last hours."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LATE, Window, floor

RECENT = 6 * HOUR
CPU_HISTORY = 8 * DAY + 3 * HOUR
"""The last day, which is being judged, and a week before it."""
MEMORY_HISTORY = 15 * DAY
"""Long enough to see a weekly restart twice."""


def settled(end: datetime, length: timedelta) -> Window:
    """Whole hours that no late point will change, so that they are read once an hour."""
    return Window.ending(floor(end - LATE, HOUR), length)


def recent(end: datetime) -> Window:
    return Window.ending(floor(end, FIVE_MINUTES), RECENT)


def median(values: np.ndarray) -> np.ndarray:
    """Along the first axis, passing over gaps. np.nanmedian is slower, and warns of empty columns."""
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    middle = np.array([np.maximum(count - 1, 0) // 2, count // 2])
    return np.asarray(np.take_along_axis(ordered, middle, axis=0).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Usage:
    """Both frames have a row for every bucket, and the same columns: OCIDs."""

    hourly: pd.DataFrame
    recent: pd.DataFrame
    """Five-minute buckets."""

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

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """Hours, then five-minute buckets from the first whole hour that has them."""
        seam = self.recent.index[0].floor("h") + HOUR
        return pd.concat([self.hourly.loc[:seam], self.recent.loc[seam + FIVE_MINUTES :]])


def spans(times: pd.Index) -> np.ndarray:
    """The length in hours of each row of a timeline."""
    return np.append(1.0, np.diff(times.to_numpy(dtype="datetime64[s]")) / np.timedelta64(1, "h"))


def run_start(excess: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """In each column, the row from which `excess` adds up to most. Unlike a strict run, it survives a dip."""
    from_the_end = np.nancumsum((excess * hours[:, None])[::-1], axis=0)
    return np.asarray(len(excess) - 1 - from_the_end.argmax(axis=0))


def onset(values: np.ndarray, times: pd.Index, row: int) -> datetime | None:
    """When the run that starts at `row` began; None if it reaches back to the first row.

    An hour's mean lies between the levels on either side in proportion to the time spent at each,
    which places a step within its hour.
    """
    if row == 0:
        return None
    start: datetime = times[row - 1]
    around = values[row - 2 : row + 2]
    if times[row] - start < HOUR or len(around) < 4 or np.isnan(around).any() or around[0] == around[3]:
        return start
    hours_after = np.clip((around[1:3] - around[0]) / (around[3] - around[0]), 0, 1).sum()
    return floor(times[row] - float(hours_after) * HOUR + FIVE_MINUTES / 2, FIVE_MINUTES)
