"""The minute at which a series stepped. Every answer that says when something began takes it from here."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ocimon.core.times import MINUTE

SIDE = 15 * MINUTE
"""How much of the series on each side of a moment is compared."""
LONGEST_STEP = 60 * MINUTE
"""A climb may take this long, and still be dated alike from either of its ends."""
_FULL_PACE = 0.95
_SHORTFALL = 0.25
"""A step that is still under way may be short of its level by this share of its height."""


@dataclass(frozen=True)
class Estimate:
    """A start found from coarse buckets, which therefore differs with the buckets that were read."""

    near: datetime
    slack: timedelta
    rising: bool
    least: float
    """A smaller step is noise, or part of a slow drift."""
    reaches: float | None = None
    """The level after it, which tells it from another step nearby."""


def onset_near(series: pd.Series, step: timedelta, estimate: Estimate) -> datetime | None:
    """This is the moment at which the step near the estimate first reaches its full pace, if there is one.

    A step is a run of moments across which the series differs. Runs depend on the series alone, so all
    estimates that touch one lead to the same moment, however long it is.
    """
    sign = 1 if estimate.rising else -1
    values, width = sign * series.to_numpy(), SIDE // step
    # Tapered, so that even a one-minute spike has a single best moment.
    weights = np.arange(width, 0, -1)
    padded = np.pad(values, width, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, width)
    before, after = _means(windows[: len(values)], weights[::-1]), _means(windows[width:-1], weights)
    moments, rise = pd.DatetimeIndex(series.index) - step, after - before
    moving = rise >= estimate.least
    runs = np.where(moving, np.cumsum(~moving), -1)
    possible = moving & (np.abs(moments - estimate.near) <= estimate.slack)
    if estimate.reaches is not None:
        arrives = moving & (after + np.maximum(estimate.least, _SHORTFALL * rise) >= sign * estimate.reaches)
        possible &= np.isin(runs, runs[arrives])
    if not possible.any():
        return None
    run = runs == runs[np.where(possible, rise, -np.inf).argmax()]
    at_full_pace = run & (rise >= _FULL_PACE * rise[run].max())
    heard = at_full_pace & ~np.isnan(values)
    return moments[int((heard if heard.any() else at_full_pace).argmax())]


def _means(windows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total = ~np.isnan(windows) @ weights
    return np.asarray(np.nan_to_num(windows) @ weights / np.where(total > 0, total, np.nan))
