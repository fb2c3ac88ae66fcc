"""This module ranks the series that moved with a symptom. It finds suspects, and can prove no cause."""

from collections.abc import Hashable
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.usage import median
from ocimon.core.times import MINUTE

PACE = 15 * MINUTE
"""A series' usual moves are measured over this long, and a clue may lead the symptom by as much."""
CLEARLY = 5
"""A move this many times the usual is clearly unusual. More adds little, as effects often outgrow causes."""
_FIRST = 1.4
"""A clue that leads by the whole PACE counts this many times as much, and one that lags as much less."""
_STILL = 0.2
"""However still a series has been, its usual move counts as this share of its metric's noise."""


def rank_clues(
    around: pd.DataFrame,
    past: pd.DataFrame,
    symptom: Hashable,
    noise: "pd.Series[float]",
    onset: datetime | None = None,
    pace: timedelta = PACE,
) -> pd.DataFrame:
    """Each column of `around` gets a row, the best clue first. `past` has the same columns in calm times.

    A row has the levels `before` and `after`, the stamp `moved_at` of the first point past half way, how
    `unusual` the move is in multiples of that series' usual one, how closely it `follows` the symptom from
    0 to 1, and the `score`. A level is compared with its own just before, so the past may have had another.
    """
    values, times = around.to_numpy(float), pd.DatetimeIndex(around.index)
    own = values[:, around.columns.get_loc(symptom)]
    if onset is None:
        first = _half_way(own[:, None] - own[np.isfinite(own)][0])[0]
    else:
        first = times.searchsorted(onset, "right")
    first = min(first, len(times) - 1)
    before = median(values[: max(1, first)])
    offsets = np.where((times >= times[first] - pace)[:, None], values - before, np.nan)
    move, moved_at = _furthest(offsets), times[_half_way(offsets)]
    held = np.where(offsets * np.sign(move) >= np.abs(move) / 2, values, np.nan)

    lag = max(1, pace // (past.index[1] - past.index[0])) if len(past) > 1 else 1
    usual = past.reindex(columns=around.columns).diff(lag).std().to_numpy()
    unusual = np.abs(move) / np.fmax(usual, _STILL * noise[around.columns].to_numpy())
    # Any two points correlate, so a series counts only for the share of the time that it was there.
    follows = np.abs(_correlations(values, own)) * np.isfinite(values[np.isfinite(own)]).mean(axis=0)
    lead = np.clip((moved_at[around.columns.get_loc(symptom)] - moved_at) / pace, -1, 1)
    score = np.tanh(unusual / CLEARLY) * follows**2 * _FIRST**lead
    columns = {"before": before, "after": median(held), "moved_at": moved_at, "unusual": unusual}
    table = pd.DataFrame(columns | {"follows": follows, "score": np.nan_to_num(score)}, around.columns)
    return table.sort_values("score", ascending=False, kind="stable")


def _correlations(values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each column is compared over the rows that both have, and a still one gets 0. Pandas would loop."""
    a, b = (np.ma.masked_invalid(x + 0 * y) for x, y in ((values, own[:, None]), (own[:, None], values)))
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return np.asarray(((a * b).sum(axis=0) / np.ma.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))).filled(0))


def _furthest(offsets: np.ndarray) -> np.ndarray:
    rows = np.nan_to_num(np.abs(offsets), nan=-1).argmax(axis=0)
    return np.asarray(offsets[rows, np.arange(offsets.shape[1])])


def _half_way(offsets: np.ndarray) -> np.ndarray:
    """This is the first row of each column that is half as far out as its furthest."""
    furthest = _furthest(offsets)
    return np.asarray((offsets * np.sign(furthest) >= np.abs(furthest) / 2).argmax(axis=0))
