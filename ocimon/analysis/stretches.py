"""Unbroken stretches of time in which a condition held."""

from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.core.times import FIVE_MINUTES


def held(frame: pd.DataFrame, step: timedelta) -> pd.DataFrame:
    """A stream that posts only every few minutes, with each point standing for the minutes that it covers."""
    rows = pd.DataFrame(np.where(frame.notna(), np.arange(len(frame))[:, None], np.nan))
    spacing = (rows - rows.ffill().shift()).median().to_numpy()
    filled = frame
    for buckets in range(2, FIVE_MINUTES // step + 1):
        if (sparse := spacing == buckets).any():
            filled = filled.mask(np.broadcast_to(sparse, frame.shape), frame.bfill(limit=buckets - 1))
    return filled


def stretches(holds: pd.DataFrame, step: timedelta) -> pd.DataFrame:
    """A row for each run of True: the column's `id`, `start`, `end` and `minutes`."""
    edges = np.diff(holds.to_numpy(dtype=np.int8).T, prepend=np.int8(0), append=np.int8(0))
    (column, first), (_, after) = np.nonzero(edges == 1), np.nonzero(edges == -1)
    stamps = pd.DatetimeIndex(holds.index)
    return pd.DataFrame(
        {
            "id": holds.columns[column],
            "start": stamps[first] - step,
            "end": stamps[after - 1],
            "minutes": (after - first) * (step // timedelta(minutes=1)),
        }
    )
