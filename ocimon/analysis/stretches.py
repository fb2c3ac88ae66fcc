"""This module finds the unbroken stretches in which a condition held."""

from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.usage import median
from ocimon.core.times import FIVE_MINUTES, MINUTE


def held(frame: pd.DataFrame, step: timedelta) -> pd.DataFrame:
    """Where a stream posts only every few minutes, each point is repeated over the minutes that it covers."""
    rows = pd.DataFrame(np.where(frame.notna(), np.arange(len(frame))[:, None], np.nan))
    spacing = median((rows - rows.ffill().shift()).to_numpy()) if len(frame) else np.nan
    filled = frame
    for buckets in range(2, FIVE_MINUTES // step + 1):
        if np.any(sparse := spacing == buckets):
            filled = filled.mask(np.broadcast_to(sparse, frame.shape), frame.bfill(limit=buckets - 1))
    return filled


def runs(holds: np.ndarray) -> np.ndarray:
    """Each row of the result is one run of True: its first position, and the one after its last."""
    return np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2)


def stretches(holds: pd.DataFrame, step: timedelta) -> pd.DataFrame:
    """The result has a row for each run of True: the column's `id`, `start`, `end` and `minutes`."""
    # The columns are laid end to end, with a False after each so that no run crosses into the next.
    first, after = runs(np.pad(holds.to_numpy(dtype=bool).T, ((0, 0), (0, 1))).ravel()).T
    (column, row), length = np.divmod(first, len(holds) + 1), after - first
    times = pd.DatetimeIndex(holds.index)
    start, end, minutes = times[row] - step, times[row + length - 1], length * (step // MINUTE)
    return pd.DataFrame({"id": holds.columns[column], "start": start, "end": end, "minutes": minutes})
