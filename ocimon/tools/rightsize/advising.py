"""This module gives instances new sizes that leave no group less able to bear a failure than it is today."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from ocimon.analysis import failover, sizing
from ocimon.analysis.groups import Group
from ocimon.analysis.peak_search import Peak
from ocimon.analysis.sizing import Advice, Demand
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.kit.group_peaks import read_peaks


@dataclass(frozen=True, kw_only=True)
class Advised(Provenance):
    advice: dict[str, Advice]
    held_back: frozenset[str]
    """These would be smaller but for their group."""
    spares: frozenset[str]
    """These are idle, but their group as it is today would bear a failure less well without them."""


def advise_all(
    snapshot: Snapshot,
    instances: Iterable[Resource],
    demands: Mapping[str, Demand],
    groups: Sequence[Group],
    standbys: Collection[str],
) -> Advised:
    """The instances must include every member of the groups that may be resized, or scope would matter.

    Any other that has a demand may still be stopped, unless it is among the standbys.
    """
    by_id = {instance.id: instance for instance in instances if instance.id not in standbys}
    advice = {ocid: sizing.advise(instance, demands[ocid]) for ocid, instance in by_id.items()}
    shrinking = {ocid: one for ocid, one in advice.items() if one.verdict == "shrink"}
    idle = (ocid for ocid, demand in demands.items() if sizing.condition(demand) == "idle")
    stopping = {ocid: 0.0 for ocid in idle if ocid not in standbys}
    wanted = {
        CPU: {ocid: one.ocpus for ocid, one in shrinking.items()} | stopping,
        MEMORY: {ocid: one.memory_gb for ocid, one in shrinking.items()} | stopping,
    }

    def loses_capacity(group: Group) -> bool:
        """A group that can stop as a whole has no load to carry. A node pool's quiet pods are a load."""
        goes_whole = group.kind != "node_pool" and all(member.id in stopping for member in group.running)
        return not goes_whole and any(
            wanted[metric].get(member.id, inf) < (failover.size_of(member, metric) or 0)
            for metric in wanted.keys() & set(failover.weighed(group))
            for member in group.running
        )

    read = read_peaks(snapshot, list(filter(loses_capacity, groups)))
    least: dict[Metric, dict[str, float]] = {metric: dict(sizes) for metric, sizes in wanted.items()}
    spares, unread = set[str](), set(read.unread)
    for group, peaks in read.of.items():
        ids = [member.id for member in group.running]
        if any(member.id in read.unread for member in group.members):
            unread.update(ids)
        loads = [(m, load) for m in peaks.keys() & wanted.keys() for load in _loads(group, m, peaks[m])]
        spares.update(failover.spares(group.running, loads, stopping))
        for metric, load in loads:
            sizes = {one: least[metric][one] for one in ids if one in least[metric] and one not in spares}
            least[metric] |= failover.least_sizes(group.running, metric, load, sizes)
    held_back = frozenset(one for one in shrinking if any(least[m][one] > wanted[m][one] for m in wanted))
    for ocid in held_back:
        advice[ocid] = sizing.advise(by_id[ocid], demands[ocid], (least[CPU][ocid], least[MEMORY][ocid]))
    read = replace(read, unread=frozenset(unread))
    return Advised.combine([read], advice=advice, held_back=held_back, spares=frozenset(spares))


def _loads(group: Group, metric: Metric, peak: Peak) -> tuple[float, float]:
    """A load that is in doubt is taken at its highest too.

    A pool that has scaled in below its peak will scale out again, so it is held to its load for each member.
    """
    capacity = sum(failover.capacity(member, metric) for member in group.running)
    has_scaled_in = group.kind != "name" and peak.members > len(group.running) and peak.load > capacity
    share = len(group.running) / peak.members if has_scaled_in else 1
    return peak.load * share, peak.possible * share
