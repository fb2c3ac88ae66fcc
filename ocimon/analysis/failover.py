"""This module weighs a group's peak load against what is left of it without one member or fault domain."""

import heapq
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf
from typing import Literal

from ocimon.analysis.groups import Group
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, GPU, MEMORY
from ocimon.core.times import DAY

HISTORY = 30 * DAY
"""OCI keeps five-minute buckets for this long."""
LEAST_HOURS = 6 * 24
"""A group survives only on a week of history, less a day of gaps."""
TIGHT, FULL = 80, 100
"""The survivors' load, in percent, is tight above the first of these and fails above the second."""
FAULT_DOMAINS = 3
"""Every availability domain has this many."""

Verdict = Literal["fails", "tight", "unknown", "survives"]
WORST_FIRST: tuple[Verdict, ...] = ("fails", "tight", "unknown", "survives")
LossKind = Literal["member", "domain"]
_GPU_COUNT = re.compile(r"\.(\d+)$")
_DECIMALS = 9
"""Adding leaves noise in the last bits, which would put an exact fit over its limit."""


@dataclass(frozen=True)
class Loss:
    """A Loss is the worst one of its kind: of the largest member, or of the fullest fault domain."""

    lost: Sequence[Resource]
    left: float
    """This is the capacity of the survivors."""

    def percent(self, load: float) -> float:
        return round(100 * load / self.left, _DECIMALS) if self.left else inf

    def verdict(self, load: float) -> Verdict:
        percent = self.percent(load)
        return "fails" if percent > FULL else "tight" if percent > TIGHT else "survives"


def weighed(group: Group) -> list[Metric]:
    """These move to the survivors. Memory does so only in a node pool, whose pods are started elsewhere."""
    has_gpus = any(member.shape and GPU.applies_to(member) for member in group.running)
    return [CPU, *([MEMORY] if group.kind == "node_pool" else []), *([GPU] if has_gpus else [])]


def size_of(instance: Resource, metric: Metric) -> float | None:
    """The instance's percentages are of this many OCPUs, GB or GPUs. A shape's name ends with its GPUs."""
    if metric != GPU:
        return instance.ocpus if metric == CPU else instance.memory_gb
    count = _GPU_COUNT.search(instance.shape)
    return (float(count[1]) if count else None) if GPU.applies_to(instance) else 0


def sizes(members: Sequence[Resource], metric: Metric) -> list[float]:
    """A member of unknown size is taken to be as large as any of its shape, or else as any at all."""
    known = [size_of(member, metric) for member in members]
    largest: dict[str, float] = defaultdict(float)
    for member, size in zip(members, known, strict=True):
        largest[member.shape] = max(largest[member.shape], size or 0)
    of_all = max(largest.values(), default=0)
    return [
        (largest[member.shape] or of_all) if size is None else size
        for member, size in zip(members, known, strict=True)
    ]


def capacity(instance: Resource, metric: Metric) -> float:
    """A burstable instance can be counted on only for its baseline."""
    return (size_of(instance, metric) or 0) * ((instance.baseline or 1) if metric == CPU else 1)


def losses(running: Sequence[Resource], metric: Metric) -> dict[LossKind, Loss]:
    def without_largest(parts: Sequence[Sequence[Resource]]) -> Loss:
        *kept, lost = sorted(parts, key=lambda part: sum(capacity(member, metric) for member in part))
        return Loss(lost, sum(capacity(member, metric) for part in kept for member in part))

    return {
        "member": without_largest([[member] for member in running]),
        "domain": without_largest(list(_domains(running).values())),
    }


def more_members(running: Sequence[Resource], metric: Metric, load: float) -> dict[LossKind, int]:
    """This many more, as large as the largest and each put in the emptiest fault domain, would survive."""
    unit = max(capacity(member, metric) for member in running)
    needed = max(round(load * FULL / TIGHT, _DECIMALS), 10**-_DECIMALS)
    domains = _domains(running)
    held = [sum(capacity(member, metric) for member in members) for members in domains.values()]
    total = sum(held)
    in_use = Counter(availability_domain for availability_domain, _fault_domain in domains)
    held += [0.0] * sum(FAULT_DOMAINS - count for count in in_use.values())
    heapq.heapify(held)
    added, fullest = 0, max(held)
    while total + added * unit - fullest < needed:
        fullest = max(fullest, held[0] + unit)
        heapq.heapreplace(held, held[0] + unit)
        added += 1
    return {"member": max(0, ceil((needed - total + unit) / unit)), "domain": added}


def least_sizes(
    running: Sequence[Resource], metric: Metric, load: float, wanted: Mapping[str, float]
) -> dict[str, float]:
    """The sizes that are `wanted`, by OCID, are raised until no loss has a worse verdict than it has today.

    A loss that already fails must leave no less than it does today. Each size is whole, and none is above
    today's. Members of one size are raised together, the smallest first, but those wanted at 0 last.
    """
    today = {member.id: size_of(member, metric) or 0 for member in running}
    new = {ocid: min(size, wanted.get(ocid, size)) for ocid, size in today.items()}
    shares = {member.id: capacity(member, metric) / (today[member.id] or 1) for member in running}
    alone, domains = [[member] for member in running], list(_domains(running).values())

    def left(sizes: Mapping[str, float]) -> list[Loss]:
        """These are the two losses, and no loss at all, which matters most where one member runs."""
        members, places = (
            sorted(sum(sizes[one.id] * shares[one.id] for one in part) for part in parts)
            for parts in (alone, domains)
        )
        return [Loss((), round(sum(kept), _DECIMALS)) for kept in (members[:-1], places[:-1], members)]

    def is_worse(then: Loss, now: Loss) -> bool:
        if now.verdict(load) == "fails":
            return then.left < now.left
        return WORST_FIRST.index(then.verdict(load)) < WORST_FIRST.index(now.verdict(load))

    before = left(today)
    while any(map(is_worse, left(new), before)):
        cut = [ocid for ocid in new if new[ocid] < today[ocid]]
        smallest = min((new[ocid] for ocid in cut if new[ocid]), default=0)
        new |= {ocid: min(today[ocid], smallest // 1 + 1) for ocid in cut if new[ocid] == smallest}
    return {ocid: new[ocid] for ocid in wanted if ocid in new}


def spares(
    running: Sequence[Resource], loads: Sequence[tuple[Metric, float]], idle: Collection[str]
) -> list[str]:
    """These of the idle members must stay, the largest first, if no loss is to have a worse verdict."""
    ordered = [one.id for one in sorted(running, key=lambda one: -capacity(one, CPU)) if one.id in idle]

    def are_enough(count: int) -> bool:
        stopped = dict.fromkeys(ordered[count:], 0)
        return not any(any(least_sizes(running, metric, load, stopped).values()) for metric, load in loads)

    return ordered[: bisect_left(range(len(ordered)), True, key=are_enough)]


def _domains(running: Sequence[Resource]) -> dict[tuple[str, str], list[Resource]]:
    """Each availability domain has fault domains of its own, under the same names."""
    domains = defaultdict(list)
    for member in running:
        domains[member.availability_domain, member.fault_domain].append(member)
    return domains
