"""This module says whether a move is normal, from the week before it in five-minute buckets."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from ocimon.analysis.anomalies import HISTORY, RHYTHM_DAYS
from ocimon.analysis.moves import LEVEL, Move
from ocimon.analysis.usage import median
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window

_LONGEST_HOLD = 3 * HOUR
"""A move is compared with those that lasted about as long, up to this."""
_ALIKE = 0.7
"""An earlier move is like this one if it had this share of its size."""


@dataclass(frozen=True)
class Precedent:
    yesterday: float
    last_week: float
    """These are the levels at the same time of day, or NaN."""
    days_known: int
    days_alike: int
    """A move like it was made on this many of the known days."""
    is_routine: bool
    """The daily rhythm accounts for most of it."""

    @property
    def is_known(self) -> bool:
        return self.days_known >= RHYTHM_DAYS

    @property
    def is_news(self) -> bool:
        return self.is_known and not (self.is_routine or self.days_alike)


def history_for(moment: datetime) -> Window:
    return Window(moment - HISTORY - 2 * HOUR, moment)


def precedent(past: "pd.Series[float]", move: Move, end: datetime) -> Precedent:
    """`end` is the time up to which the move has been seen."""
    past, reached = past.loc[: move.began], move.began + move.rise
    held = max(FIVE_MINUTES, min(_LONGEST_HOLD, (move.ended or end) - reached))
    befores, afters = (
        _each_day(past, Window.ending(move.began, LEVEL)),
        _each_day(past, Window(reached, reached + min(held, LEVEL))),
    )
    if move.is_silence:
        values, sign, size = past.loc[past.first_valid_index() :].isna().astype(float), 1.0, 1.0
    else:
        values, sign, size = past, np.sign(move.size), abs(move.size)
    signed, length, rise = sign * values, held // FIVE_MINUTES, move.rise // FIVE_MINUTES
    level = signed.rolling(LEVEL // FIVE_MINUTES, min_periods=1).median().shift(length + rise + 1)
    jumps = signed.rolling(length).median() - level >= _ALIKE * size
    days = (move.began - pd.DatetimeIndex(values.index)) // DAY
    alike, known = (len(set(np.minimum(days[rows], HISTORY.days - 1))) for rows in (jumps, values.notna()))
    usual = float(median(afters)) if np.isfinite(afters).sum() >= RHYTHM_DAYS else np.nan
    # Either it has merely returned to its usual level, or it climbs by about as much on most days.
    is_routine = sign * (move.after - usual) < size / 2 or (
        sign * median(afters - befores) > size / 2 and known >= RHYTHM_DAYS
    )
    return Precedent(float(afters[0]), float(afters[-1]), known, alike, bool(is_routine))


def _each_day(past: "pd.Series[float]", window: Window) -> np.ndarray:
    """This is the level in the window on each day before, yesterday first."""
    values, seconds = past.to_numpy(), past.index.to_numpy("datetime64[s]").astype(float)
    shifts = np.arange(1, HISTORY.days + 1) * DAY.total_seconds()
    starts, stops = (
        np.searchsorted(seconds, edge.timestamp() - shifts + 150, "right")
        for edge in (window.start, window.end)
    )
    return np.array([median(values[a:b]) if b > a else np.nan for a, b in zip(starts, stops, strict=True)])
