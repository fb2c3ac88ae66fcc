"""This module estimates what OCI bills for each instance, and how much of that a change would save."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ocimon.analysis.prices import HOURS_A_MONTH, Price, Prices
from ocimon.catalog.fleet import CapacityType, Resource

BILLED: dict[CapacityType, float] = {"on_demand": 1, "reserved": 1, "preemptible": 0.5, "dedicated": 0}
"""This share of the price is paid. For a VM on a dedicated host, the host is billed instead."""
UNUSED_RESERVATION = 0.85
"""Capacity that is freed inside a reservation still costs this share of its price."""


def is_flexible(shape: str) -> bool:
    """Other flexible shapes, such as DenseIO, come only in set sizes."""
    return bool(re.fullmatch(r"vm\.(standard|optimized).*\.flex", shape.lower()))


def is_billed_while_stopped(shape: str) -> bool:
    return bool(re.search(r"\.(denseio|hpc|gpu(?!\.a10\.))|bm\.optimized", shape.lower()))


@dataclass(frozen=True)
class Bill:
    """A Bill is one instance's, for a month at its present size."""

    instance: Resource
    price: Price
    free_ocpus: float
    free_gb: float
    """This is its part of the tenancy's free allowance."""

    @property
    def cost(self) -> float:
        return self._at(self.instance.ocpus or 0, self.instance.memory_gb or 0)

    def saved_at(self, ocpus: float, memory_gb: float) -> float:
        share = 1 - UNUSED_RESERVATION if self.instance.capacity_type == "reserved" else 1
        return (self.cost - self._at(ocpus, memory_gb)) * share

    @property
    def saved_by_stopping(self) -> float:
        return 0 if is_billed_while_stopped(self.instance.shape) else self.saved_at(0, 0)

    def _at(self, ocpus: float, memory_gb: float) -> float:
        paid = (
            max(0, ocpus * (self.instance.baseline or 1) - self.free_ocpus),
            max(0, memory_gb - self.free_gb),
        )
        return self.price.monthly(*paid) * BILLED[self.instance.capacity_type]


def is_billed(instance: Resource) -> bool:
    return instance.running or (instance.state == "STOPPED" and is_billed_while_stopped(instance.shape))


def bills_of(fleet: Iterable[Resource], prices: Prices) -> dict[str, Bill]:
    """Each billed instance whose size and price are known gets one. An allowance is the whole fleet's."""
    by_shape = defaultdict(list)
    for instance in fleet:
        if is_billed(instance) and instance.ocpus and instance.memory_gb:
            by_shape[instance.shape].append(instance)
    found: dict[str, Bill] = {}
    for shape, instances in by_shape.items():
        if price := prices.of(shape):
            sharing = [instance for instance in instances if instance.capacity_type == "on_demand"]
            ocpus = _shared(price.free_ocpu_hours, {one.id: one.ocpus or 0 for one in sharing})
            gb = _shared(price.free_gb_hours, {one.id: one.memory_gb or 0 for one in sharing})
            found |= {one.id: Bill(one, price, ocpus.get(one.id, 0), gb.get(one.id, 0)) for one in instances}
    return found


def _shared(hours: float, sizes: Mapping[str, float]) -> dict[str, float]:
    """An allowance is shared as evenly as the sizes allow, so it covers first what no shrinking removes."""
    left, shares = hours / HOURS_A_MONTH, dict[str, float]()
    for ocid in sorted(sizes, key=sizes.__getitem__) if hours else ():
        shares[ocid] = min(sizes[ocid], left / (len(sizes) - len(shares)))
        left -= shares[ocid]
    return shares
