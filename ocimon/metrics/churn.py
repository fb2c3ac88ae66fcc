"""A census finds the pools that have had too many members to read one by one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from ocimon.catalog.fleet import UNLISTED, Fleet, Resource
from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, RETENTION, Window, ceil, floor
from ocimon.sources.protocol import MAX_FILTER_VALUES, NO_POOL, MetricReply, MetricRequest, Refused

_MOST_DEPARTED = 100
_STRIDES = (35 * DAY, 7 * DAY, DAY, 4 * HOUR, HOUR)
"""The census covers the first of these, and takes the next whenever OCI refuses one."""

Target = tuple[str, str, bool]
"""A request goes to a region and a compartment, with or without its subtree."""
Read = Callable[[MetricRequest], MetricReply]


@dataclass(frozen=True, eq=False)
class Churn:
    """A Churn names the pools of one target that keep replacing their members."""

    target: Target
    pools: Mapping[str, float] = field(default_factory=dict)
    """Each pool's OCID comes with about how many members it loses a day."""
    compartment_ids: frozenset[str] = frozenset()
    outsiders: frozenset[str] = frozenset()
    """These instances share a compartment with the pools, and were found never to have been in one."""

    def holds(self, instance: Resource) -> bool:
        """It is true of a member whose points are part of its pool's series."""
        region, compartment_id, subtree = self.target
        is_here = instance.region == region and (subtree or instance.compartment_id == compartment_id)
        return is_here and instance.pool_id in self.pools

    def may_have_held(self, instance: Resource) -> bool:
        """A query that leaves out the pools may lack points of this instance, from before it was detached."""
        homes = (instance.compartment_id, *instance.former_compartment_ids)
        is_neighbour = not self.compartment_ids.isdisjoint(homes) and instance.id not in self.outsiders
        return instance.region == self.target[0] and (instance.pool_id in self.pools or is_neighbour)

    def departures(self, length: timedelta) -> float:
        return sum(self.pools.values()) * (length / DAY)


def census(read: Read, target: Target, fleet: Fleet, now: datetime) -> Churn:
    """Members are counted back from midnight, and a pool is left out as soon as it has had too many.

    No pool churns where one query can read the members of all, which is so in most tenancies.
    """
    running = {instance.id for instance in fleet.instances.values() if instance.running}
    whole = Window.ending(floor(now, DAY), _STRIDES[0])
    departed: dict[str, dict[str, str]] = defaultdict(dict)
    pools: dict[str, float] = {}
    end, level = whole.end, 0
    # The last query is one that OCI took with all the pools in its filter.
    while True:
        step = DAY if _STRIDES[level] >= DAY else HOUR
        end = max(ceil(end, step), whole.start + step)
        window = Window(max(whole.start, end - _STRIDES[level]), end)
        try:
            reply = read(MetricRequest(CPU, "count", step, window, *target, without_pools=(NO_POOL, *pools)))
        except Refused:
            if (level := level + 1) == len(_STRIDES):
                return Churn(target)
            continue
        if window == whole and not pools:
            return Churn(target)
        for seen in reply.sightings:
            if seen.id not in running:
                departed[seen.pool_id][seen.id] = seen.compartment_id
        end = window.start
        crowded = sorted(p for p, members in departed.items() if len(members) > _MOST_DEPARTED)
        if found := [pool for pool in crowded if pool not in pools][: MAX_FILTER_VALUES - 1 - len(pools)]:
            pools |= {pool: len(departed[pool]) / ((whole.end - end) / DAY) for pool in found}
            level = 0
        elif end == whole.start:
            break
    churn = Churn(target, pools, frozenset(home for pool in pools for home in departed[pool].values()))
    listed = (i for i in fleet.instances.values() if i.state != UNLISTED and i.pool_id not in pools)
    neighbours = [instance.id for instance in listed if churn.may_have_held(instance)]
    return replace(churn, outsiders=frozenset(neighbours).difference(_detached(read, churn, neighbours, now)))


def _detached(read: Read, churn: Churn, ids: Sequence[str], now: datetime) -> Iterable[str]:
    """These of the instances have been in one of the pools, as far back as OCI knows."""
    midnight = floor(now, DAY)
    past = {
        DAY: Window(ceil(now - RETENTION, DAY), midnight),
        FIVE_MINUTES: Window(midnight, floor(now, FIVE_MINUTES)),
    }
    for step, window in past.items():
        for at in range(0, len(ids) if window.length else 0, MAX_FILTER_VALUES):
            some = tuple(ids[at : at + MAX_FILTER_VALUES])
            reply = read(MetricRequest(CPU, "count", step, window, *churn.target, some, (NO_POOL,)))
            yield from (seen.id for seen in reply.sightings if seen.pool_id in churn.pools)
