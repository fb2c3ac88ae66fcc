"""This module measures how far an instance has moved from its own past, or from its peers."""

import re
from collections.abc import Hashable, Sequence

import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource

LEAST_RATIO = 1.5
"""A metric with no ceiling must also have grown or shrunk this many times."""
BURST = 6
"""A new peak counts when it clears the earlier one by this many least moves."""
ODD = 2
"""An odd one out is this many least moves from its peers..."""
ODD_SPREADS = 6
"""...and this many times as far from their median as they typically are."""
LEAST_PEERS = 3


def moved(before: pd.Series, after: pd.Series, metric: Metric, moves: float = 1) -> pd.Series:
    far = (after - before).abs() >= moves * metric.noise
    by_ratio = (after >= before * LEAST_RATIO) | (before >= after * LEAST_RATIO)
    return far if metric.unit == "%" else far & by_ratio


def move_size(before: pd.Series, after: pd.Series, metric: Metric) -> pd.Series:
    """This is a change in multiples of the least that would have counted, so that units can be compared."""
    by_ratio = before.clip(upper=after) * (0 if metric.unit == "%" else LEAST_RATIO - 1)
    return (after - before).abs() / by_ratio.clip(lower=metric.noise)


def burst(peak_before: pd.Series, peak: pd.Series, metric: Metric) -> pd.Series:
    """A burst is a new peak that is too brief, or began too late, to move a mean.

    A smaller one counts if it reaches the metric's level of trouble, as one unhealthy backend does.
    """
    is_new = moved(peak_before, peak, metric, BURST)
    if metric.trouble_at is not None and metric.bad == "high":
        is_new |= (
            moved(peak_before, peak, metric) & (peak_before < metric.trouble_at) & (peak >= metric.trouble_at)
        )
    return is_new & (peak > peak_before)


def predecessors(before: pd.Series, pools: pd.Series, staying: pd.Index) -> pd.DataFrame:
    """This gives each pool member with no past a `before` to compare with, and how many `members` gave it.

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


def peer_groups(instances: Sequence[Resource]) -> pd.Series:
    """Peers share a key: their pool, or else their name less its numbers, or else their size.

    Services have no size, and go by their kind in the end. A resource with too few peers is left out.
    """
    keys = pd.DataFrame(
        [
            (
                i.pool_id or None,
                f"{i.compartment_id} {re.sub(r'[0-9]+', '#', i.name.casefold())}",
                f"{i.compartment_id} {i.shape} {i.ocpus} {i.memory_gb}",
                None if i.kind == INSTANCE else i.kind,
            )
            for i in instances
        ],
        index=[i.id for i in instances],
        columns=["pool", "name", "size", "kind"],
    )
    groups: dict[Hashable, str] = {}
    for kind in keys:
        key = keys[kind].drop(list(groups))
        groups.update(key[key.map(key.value_counts()) >= LEAST_PEERS].to_dict())
    return pd.Series(groups, dtype=str)


def kin_of(resource: Resource, others: Sequence[Resource]) -> list[Resource]:
    """These are those of the others that fall in the resource's peer group."""
    groups = peer_groups([resource, *others])
    kin = set(groups.index[groups == groups.get(resource.id)])
    return [other for other in others if other.id in kin]


def among_peers(values: pd.Series, groups: pd.Series, metric: Metric) -> pd.DataFrame:
    """Each instance gets its group's `median`, `lowest`, `highest` and `members`, and if it is `odd`."""
    table = pd.DataFrame({"value": values, "group": groups}).dropna()
    by_group = table.groupby("group")["value"]
    median, members = by_group.transform("median"), by_group.transform("size")
    distance = (table["value"] - median).abs()
    spread = distance.groupby(table["group"]).transform("median")
    odd = moved(median, table["value"], metric, ODD) & (distance >= ODD_SPREADS * spread)
    ends = {"lowest": by_group.transform("min"), "highest": by_group.transform("max")}
    return pd.DataFrame({"median": median, **ends, "members": members, "odd": odd})[members >= LEAST_PEERS]
