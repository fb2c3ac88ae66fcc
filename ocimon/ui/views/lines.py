"""This module chooses the overview's lines for what they tell, and keeps them steady between refreshes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ocimon.catalog.fleet import Resource
from ocimon.metrics.history import History
from ocimon.tools.kit.result import Row
from ocimon.ui.standings import TAG

LINES = 4
"""Each of two charts has this many, so that no two instances need share a colour."""
GROUP_LINES = 6
_MOST_UNUSUAL = 2
_UNUSUAL_POINTS = 15
"""An unusual line has lately been this many percentage points outside what it held before."""
_LEAST_RECENT, _LEAST_TIMES = 3, 9


@dataclass(frozen=True)
class Candidates:
    """These are the instances that one metric's history would have drawn, best first."""

    unusual: list[str]
    busiest: list[str]


def candidates_in(past: History) -> Candidates:
    """The busiest now, over the range and at their peak take turns: each is a reason to be paged."""
    measures = (past.mean.tail(5).mean(), past.mean.mean(), past.highest.max())
    leaders = [measure.dropna().nlargest(2 * LINES).index for measure in measures]
    in_turn = (ranked[place] for place in range(2 * LINES) for ranked in leaders if place < len(ranked))
    return Candidates(_unusual(past.mean), list(dict.fromkeys(in_turn)))


def _unusual(means: pd.DataFrame) -> list[str]:
    """The range's last sixth is held against its first half, so a change stays unusual for a while.

    `Usual` would need earlier days, which the overview does not read.
    """
    values = means.dropna(how="all").to_numpy()
    if len(values) < _LEAST_TIMES:
        return []
    earlier, lately = values[: len(values) // 2], values[-max(_LEAST_RECENT, len(values) // 6) :]
    (low, high), [recent] = _ranked(earlier, 0.05, 0.95), _ranked(lately, 0.5)
    outside = pd.Series(np.maximum(recent - high, low - recent), means.columns)
    return list(outside[outside >= _UNUSUAL_POINTS].nlargest(2 * LINES).index)


def _ranked(values: np.ndarray, *shares: float) -> np.ndarray:
    """A row has each column's quantile at one share, past gaps. NumPy's own loops, which is slow."""
    places = np.round(np.outer(shares, np.count_nonzero(~np.isnan(values), axis=0) - 1)).astype(int)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)


def varied(findings: Sequence[Row]) -> list[Row]:
    """Instances whose trouble began together draw one shape, so all but the first of them go last."""
    firsts = {row["event"]: row for row in reversed(findings)}
    return sorted(findings, key=lambda row: bool(row["event"]) and row is not firsts[row["event"]])


def steady(ranked: Sequence[str], drawn: Collection[str], count: int) -> list[str]:
    """This takes the first `count`. What is drawn already gives way only to one that ranks twice as high."""
    places = {key: (place - 0.5) / 2 if key in drawn else place for place, key in enumerate(ranked)}
    return sorted(places, key=places.__getitem__)[: max(0, count)]


def choose(
    candidates: Candidates, pinned: Sequence[str], troubled: Sequence[str], drawn: Sequence[str]
) -> list[str]:
    """Pins come first, then findings, the unusual and the busiest. `drawn` is the last choice."""
    chosen = list(pinned)
    for ranked, most in ((troubled, LINES), (candidates.unusual, _MOST_UNUSUAL), (candidates.busiest, LINES)):
        left = [ocid for ocid in ranked if ocid not in chosen]
        chosen += in_order_of(drawn, steady(left, drawn, min(most, LINES - len(chosen))))
    return chosen


def in_order_of(drawn: Sequence[str], keys: Sequence[str]) -> list[str]:
    return sorted(keys, key=lambda key: drawn.index(key) if key in drawn else len(drawn))


def group_of(instance: Resource, by: str) -> str:
    """`by` is a field, or "tag:" and a tag's key. An instance that is in no group has the empty name."""
    return instance.tags.get(by.removeprefix(TAG), "") if by.startswith(TAG) else getattr(instance, by)


def group_means(past: History, groups: Mapping[str, str]) -> pd.DataFrame:
    """A group's value is the mean of its members that reported."""
    return past.mean.T.groupby(past.mean.columns.map(groups)).mean().T
