"""This module says what is usual for a series. Charts, triage and investigations all judge by it."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from ocimon.analysis.usage import median
from ocimon.core.times import DAY, HOUR

WEEK = 7 * DAY
HISTORY = 4 * WEEK
"""A series is compared with this much of its past, or with as much as is given."""
AROUND = 5 * HOUR
"""A time of day takes in this long, two hours either way, since jobs and people do not keep exact time."""

_HOURS_A_DAY = DAY // HOUR


@dataclass(frozen=True, eq=False)
class Usual:
    """A Usual is what each column of `past` did around each of the `moments`, on the days before.

    Its arrays have a row for each moment and a column for each series, and are NaN where nothing is known.
    The past may have any step, and gaps. Times must not decrease.
    """

    past: pd.DataFrame
    moments: pd.Index
    width: timedelta = DAY
    """So much of each earlier day counts. The whole day is the range at any time."""
    once_counts: bool = False
    """A single day then widens the range too, so that only the most unusual is outside it."""

    @cached_property
    def high(self) -> np.ndarray:
        return self._reach(self._values)

    @cached_property
    def low(self) -> np.ndarray:
        return -self._reach(-self._values)

    def outside(self, values: np.ndarray) -> np.ndarray:
        """This is how far each value is outside the usual range. It is negative inside."""
        return np.asarray(np.maximum(values - self.high, self.low - values))

    @cached_property
    def typical(self) -> np.ndarray:
        """This is the median, over the days, of the mean of the moment's own hour."""
        means = self._by_hour(np.add, self._values, 0) / np.where(self._counts > 0, self._counts, np.nan)
        return np.asarray(median(self._each_day(np.fmax, means, HOUR))[self._hours[1]])

    @cached_property
    def days(self) -> np.ndarray:
        """So many days are known. One with gaps counts in part."""
        hours = np.nansum(self._each_day(np.add, np.sign(self._counts), self.width, 0), axis=0)
        return np.asarray(hours[self._hours[1]] / (self.width / HOUR))

    def _reach(self, values: np.ndarray) -> np.ndarray:
        """It is usual to go as high as two days did, or these same hours of last week.

        So one incident does not hide the next, while whatever keeps coming back is a habit.
        Until more than two days are known, all that they did is usual.
        """
        hourly = self._by_hour(np.fmax, values, np.nan)
        days = self._each_day(np.fmax, hourly, self.width)
        if self.once_counts:
            return np.asarray(np.fmax.reduce(days, initial=np.nan)[self._hours[1]])
        # One incident can straddle two whole days, so beside the next day a day's last hours do not count.
        early = (
            self._each_day(np.fmax, hourly, DAY - AROUND, earlier=AROUND / 2) if self.width == DAY else days
        )
        once, apart, twice = np.full((3, *days.shape[1:]), np.nan)
        for day, part in zip(days, early, strict=True):
            twice = np.fmax(twice, np.fmax(np.minimum(apart, day), np.minimum(once, part)))
            once, apart = np.fmax(once, day), once
        if len(days) >= WEEK.days:
            twice = np.fmax(twice, self._each_day(np.fmax, hourly, AROUND)[WEEK.days - 1])
        return np.asarray(np.where(self.days > 2, twice[self._hours[1]], once[self._hours[1]]))

    def _each_day(
        self,
        combine: np.ufunc,
        hourly: np.ndarray,
        width: timedelta,
        empty: float = np.nan,
        earlier: timedelta = timedelta(0),
    ) -> np.ndarray:
        """This combines so many hours around each judged hour, on each earlier day. Yesterday is first."""
        hours, judged = width // HOUR, self._hours[0]
        padded = np.pad(hourly, ((hours, hours), (0, 0)), constant_values=empty)
        # Row n of these ends with hour n - 1 of the past. The first and the last are empty.
        combined = combine.reduce(sliding_window_view(padded, hours, axis=0), axis=-1)
        days = np.arange(1, min(judged.max(initial=0) // _HOURS_A_DAY + 1, HISTORY.days) + 1)
        ends = judged - _HOURS_A_DAY * days[:, None] + hours // 2 - earlier // HOUR
        return np.asarray(combined[np.clip(ends + 1, 0, len(combined) - 1)])

    def _by_hour(self, combine: np.ufunc, values: np.ndarray, empty: float) -> np.ndarray:
        """The result has a row for every hour of the past. Pandas would loop over the columns."""
        hours = _hour_numbers(self.past.index) - self._first_hour
        values = np.where(np.isnan(values), empty, values)
        firsts = np.flatnonzero(np.diff(hours, prepend=-1))
        hourly = np.full((hours.max(initial=0) + 1, values.shape[1]), float(empty))
        hourly[hours[firsts]] = combine.reduceat(values, firsts) if len(firsts) < len(hours) else values
        return hourly

    @cached_property
    def _values(self) -> np.ndarray:
        return self.past.to_numpy(float)

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._by_hour(np.add, np.isfinite(self._values), 0)

    @cached_property
    def _first_hour(self) -> int:
        return int(_hour_numbers(self.past.index[:1]).sum())

    @cached_property
    def _hours(self) -> tuple[np.ndarray, np.ndarray]:
        """These are the hours that are judged, from the past's first, and each moment's place among them."""
        return np.unique(_hour_numbers(self.moments) - self._first_hour, return_inverse=True)


def ever(series: pd.Series) -> Usual:
    """This is the range of all that a series did up to its end, on even one day."""
    # The whole day around a moment ends half a day before it.
    return Usual(series.to_frame(), series.index[-1:] + DAY / 2, once_counts=True)


def _hour_numbers(times: pd.Index) -> np.ndarray:
    """A bucket is stamped with its end, and so is the hour that holds it."""
    return np.asarray(-(-times.to_numpy("datetime64[s]").astype(int) // HOUR.seconds))
