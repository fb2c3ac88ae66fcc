"""This module says whether a move is normal, from the two weeks before it in five-minute buckets."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from ocimon.analysis.departures import LEAST_BREAK
from ocimon.analysis.moves import LEVEL, Move
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import median
from ocimon.analysis.usual import AROUND, WEEK, Usual, ever
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window

LONG_HISTORY = 2 * WEEK
RHYTHM_DAYS = 3
"""It takes this many days to know the daily rhythm."""
_LONGEST_HOLD = 3 * HOUR
"""A move is compared with those that lasted about as long, up to this."""
ALIKE = 0.7
"""An earlier move is like this one if it had this share of its size."""
_SAME_LEVEL = 0.1
"""Two levels are the same within this share, or within the metric's noise."""


@dataclass(frozen=True)
class Precedent:
    yesterday: float
    last_week: float
    """These are the levels at the same time of day, or NaN."""
    days_known: int
    days_alike: int
    """A move like it was made on this many of the known days of the last week."""
    last_alike: datetime | None
    """The latest of those began about then, which may be earlier in the same incident."""
    is_routine: bool
    """The daily rhythm accounts for most of it, and its level is in the usual range of this time of day."""
    is_untimely: bool
    """Its level is well outside the usual range of this time of day."""
    has_come_near: bool
    """At some time in the two weeks, the series was most of the way to the level that it has now."""
    has_been_there: bool
    """At some time in the two weeks, the series held about the level that it has now."""

    @property
    def is_known(self) -> bool:
        return self.days_known >= RHYTHM_DAYS

    @property
    def is_news(self) -> bool:
        return self.is_known and not (self.is_routine or self.days_alike)

    @property
    def is_unheard_of(self) -> bool:
        return self.is_news and not self.has_come_near


def precedent(past: "pd.Series[float]", move: Move, end: datetime) -> Precedent:
    """`end` is the time up to which the move has been seen."""
    past, reached = past.loc[move.began - LONG_HISTORY : move.began], move.began + move.rise
    if move.is_silence:  # Being silent is then the level, from the first point on.
        past = past.isna().astype(float).where(past.notna().cummax())
    before, after = (0, 1) if move.is_silence else (move.before, move.after)
    if move.swings:  # Five-minute means blur swings to about half their height.
        after = (before + after) / 2
    sign, size = np.sign(after - before), abs(after - before)
    held = max(FIVE_MINUTES, min(_LONGEST_HOLD, (move.ended or end) - reached))
    befores = _each_day(past, Window.ending(move.began, LEVEL))
    afters = _each_day(past, Window(reached, reached + min(held, LEVEL)))

    signed, length, rise = sign * past, held // FIVE_MINUTES, move.rise // FIVE_MINUTES
    levels = signed.rolling(length).median()
    left = signed.rolling(LEVEL // FIVE_MINUTES, min_periods=1).median().shift(length + rise + 1)
    days = (move.began - pd.DatetimeIndex(past.index)) // DAY
    # An earlier step of the same trouble is no precedent for it.
    is_alike = (levels - left >= ALIKE * size) & (past.index <= (move.earlier or move).began)
    alike, known = (len(set(days[rows & (days < WEEK.days)])) for rows in (is_alike, past.notna()))
    # A median has crossed over once half of its rows have.
    last_alike = (
        past.index[runs(is_alike.to_numpy())[-1, 0]] - (length // 2 + 1) * FIVE_MINUTES if alike else None
    )
    typical = float(median(afters)) if np.isfinite(afters).sum() >= RHYTHM_DAYS else np.nan
    # Either it has merely returned to its typical level, or it climbs by about as much on most days.
    is_habit = sign * (after - typical) < size / 2 or (
        sign * median(afters - befores) > size / 2 and known >= RHYTHM_DAYS
    )
    lasting = signed.rolling(max(1, length // 2)).median()
    at_this_time = Usual(
        lasting.to_frame(), pd.DatetimeIndex([reached]), AROUND, once_counts=True
    ).high.item()
    # A percentage is held to triage's bar, and anything else to its own size.
    bar = min(size / 2, LEAST_BREAK if move.metric.unit == "%" else np.inf)
    is_untimely = bool(sign * after - at_this_time >= bar)
    short_by, near = sign * after - ever(lasting).high.item(), (1 - ALIKE) * size
    return Precedent(
        float(afters[0]),
        float(afters[-1]),
        known,
        alike,
        last_alike,
        is_routine=bool(is_habit) and not is_untimely,
        is_untimely=is_untimely,
        has_come_near=bool(short_by <= near),
        has_been_there=bool(short_by <= min(near, max(move.metric.noise, _SAME_LEVEL * abs(after)))),
    )


def _each_day(past: "pd.Series[float]", window: Window) -> np.ndarray:
    """This is the level in the window on each day of the week before, yesterday first."""
    values, seconds = past.to_numpy(), past.index.to_numpy("datetime64[s]").astype(float)
    shifts = np.arange(1, WEEK.days + 1) * DAY.total_seconds()
    starts, stops = (
        np.searchsorted(seconds, (edge + FIVE_MINUTES / 2).timestamp() - shifts, "right")
        for edge in (window.start, window.end)
    )
    return np.array([median(values[a:b]) if b > a else np.nan for a, b in zip(starts, stops, strict=True)])
