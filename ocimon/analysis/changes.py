"""How far an instance has moved from its own past or from its peers, and since when."""

import re
from collections.abc import Hashable, Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import Unit

LEAST_MOVE: dict[Unit, float] = {"%": 5.0, "B/s": 100_000.0, "ops/s": 20.0, "": 0.5}
LEAST_RATIO = 1.5
"""A metric with no ceiling must also have grown or shrunk this many times."""
BURST = 6
"""A new peak counts when it clears the earlier one by this many least moves."""
ODD = 2
"""An odd one out is this many least moves from its peers..."""
ODD_SPREADS = 6
"""...and this many times as far from their median as they typically are."""
LEAST_PEERS = 3


def moved(before: pd.Series, after: pd.Series, unit: Unit, moves: float = 1) -> pd.Series:
    far = (after - before).abs() >= moves * LEAST_MOVE[unit]
    return far if unit == "%" else far & ((after >= before * LEAST_RATIO) | (before >= after * LEAST_RATIO))


def burst(peak_before: pd.Series, peak: pd.Series, unit: Unit) -> pd.Series:
    """Catches what is too brief, or began too late, to move a mean."""
    return moved(peak_before, peak, unit, BURST) & (peak > peak_before)


def predecessors(before: pd.Series, pools: pd.Series, staying: pd.Index) -> pd.DataFrame:
    """What each pool member with no past is compared with: `before`, and how many `members` gave it.

    Those are the members that it `replaced`, or where none has left, all that were there.
    `pools` is the pool of each member, and `staying` the members still there at the end.
    """
    earlier = pd.DataFrame({"before": before, "pool": pools}).dropna()
    earlier["left"] = ~earlier.index.isin(staying)
    models = earlier[earlier["left"] == earlier.groupby("pool")["left"].transform("any")]
    by_pool = models.groupby("pool").agg(
        before=("before", "mean"), members=("before", "size"), replaced=("left", "any")
    )
    newcomers = pools.drop(earlier.index).to_frame("pool")
    return newcomers.join(by_pool, on="pool", how="inner").drop(columns="pool")


def peer_groups(instances: Sequence[Instance]) -> pd.Series:
    """A key that peers share: their pool, or else their name less its numbers, or else their size.

    An instance with too few peers is left out.
    """
    keys = pd.DataFrame(
        [
            (
                i.pool_id or None,
                f"{i.compartment_id} {re.sub(r'[0-9]+', '#', i.name.casefold())}",
                f"{i.compartment_id} {i.shape} {i.ocpus} {i.memory_gb}",
            )
            for i in instances
        ],
        index=[i.id for i in instances],
        columns=["pool", "name", "size"],
    )
    groups: dict[Hashable, str] = {}
    for kind in keys:
        key = keys[kind].drop(list(groups))
        groups.update(key[key.map(key.value_counts()) >= LEAST_PEERS].to_dict())
    return pd.Series(groups, dtype=str)


def among_peers(values: pd.Series, groups: pd.Series, unit: Unit) -> pd.DataFrame:
    """For each instance, its group's `median` and `members`, and whether it is `odd`."""
    table = pd.DataFrame({"value": values, "group": groups}).dropna()
    by_group = table.groupby("group")["value"]
    median, members = by_group.transform("median"), by_group.transform("size")
    distance = (table["value"] - median).abs()
    spread = distance.groupby(table["group"]).transform("median")
    odd = moved(median, table["value"], unit, ODD) & (distance >= ODD_SPREADS * spread)
    return pd.DataFrame({"median": median, "members": members, "odd": odd})[members >= LEAST_PEERS]


def onsets(
    frame: pd.DataFrame, step: timedelta, usual: pd.Series, change: pd.Series, inside: pd.Index
) -> pd.Series:
    """When each column left its `usual` level in the direction of `change`, for a stretch that ends `inside`.

    It is the start of the stretch that is, all told, furthest past half way to the new level (CUSUM).
    NaT where that was already so when the frame begins, or where there is no such stretch.
    """
    excess = ((frame - usual[frame.columns]) * np.sign(change[frame.columns])).to_numpy()
    size = change[frame.columns].abs().to_numpy()
    rows, columns = np.arange(len(frame))[:, None], np.arange(frame.shape[1])
    present, may_end = ~np.isnan(excess), frame.index.isin(inside)[:, None]
    # A late or brief move is larger than the change of the mean, so its size is estimated again.
    for _ in range(3):
        total = np.vstack([np.zeros(len(columns)), np.nancumsum(excess - size / 2, axis=0)])
        gain = np.where(may_end, (total - np.minimum.accumulate(total))[1:], 0)
        last = gain.argmax(axis=0)
        # Of equal lows the latest is taken, so that a gap before the move is no part of it.
        first = len(frame) - 1 - np.where(rows <= last, total[:-1], np.inf)[::-1].argmin(axis=0)
        stretch = (rows >= first) & (rows <= last) & present
        size = np.sum(excess, axis=0, where=stretch) / stretch.sum(axis=0).clip(1)
    began = pd.Series(pd.DatetimeIndex(frame.index)[first] - step, index=frame.columns)
    return began.where((first > 0) & (gain.max(axis=0) > 0))
