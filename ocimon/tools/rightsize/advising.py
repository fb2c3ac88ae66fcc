"""This module gives instances new sizes that leave no group less able to bear a failure than it is today."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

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
    """These would be smaller, or could stop, but for their group."""


def advise_all(
    snapshot: Snapshot, instances: Iterable[Resource], demands: Mapping[str, Demand], groups: Sequence[Group]
) -> Advised:
    """The instances must include every member of the groups that may be resized, or scope would matter."""
    by_id = {instance.id: instance for instance in instances}
    advice = {ocid: sizing.advise(instance, demands[ocid]) for ocid, instance in by_id.items()}
    changing = {ocid: one for ocid, one in advice.items() if one.verdict in ("shrink", "idle")}
    wanted = {
        CPU: {ocid: 0 if one.verdict == "idle" else one.ocpus for ocid, one in changing.items()},
        MEMORY: {ocid: 0 if one.verdict == "idle" else one.memory_gb for ocid, one in changing.items()},
    }

    def loses_capacity(group: Group) -> bool:
        """A group whose members are all idle has no load to carry."""
        metrics = wanted.keys() & set(failover.weighed(group))
        is_in_use = any(wanted[CPU].get(member.id, 1) for member in group.running)
        return is_in_use and any(
            wanted[metric][member.id] < (failover.size_of(member, metric) or 0)
            for metric in metrics
            for member in group.running
            if member.id in changing
        )

    read = read_peaks(snapshot, list(filter(loses_capacity, groups)))
    least, unread = {metric: dict(sizes) for metric, sizes in wanted.items()}, set(read.unread)
    for group, peaks in read.of.items():
        if any(member.id in read.unread for member in group.members):
            unread.update(member.id for member in group.running)
        for metric in peaks.keys() & wanted.keys():
            for load in _loads(group, metric, peaks[metric]):
                least[metric] |= failover.least_sizes(group.running, metric, load, least[metric])
    held_back = frozenset(ocid for ocid in changing if any(least[m][ocid] > wanted[m][ocid] for m in wanted))
    for ocid in held_back:
        advice[ocid] = sizing.advise(by_id[ocid], demands[ocid], (least[CPU][ocid], least[MEMORY][ocid]))
    return Advised.combine([replace(read, unread=frozenset(unread))], advice=advice, held_back=held_back)


def _loads(group: Group, metric: Metric, peak: Peak) -> tuple[float, float]:
    """A load that is in doubt is taken at its highest too.

    A pool that has scaled in below its peak will scale out again, so it is held to its load for each member.
    """
    capacity = sum(failover.capacity(member, metric) for member in group.running)
    has_scaled_in = group.kind != "name" and peak.members > len(group.running) and peak.load > capacity
    share = len(group.running) / peak.members if has_scaled_in else 1
    return peak.load * share, peak.possible * share
