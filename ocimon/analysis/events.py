"""This module groups findings that began together, and names the place that their instances share, if any."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import exp, lgamma
from typing import Literal, get_args

import numpy as np

from ocimon.analysis.findings import Finding
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.times import DAY, MINUTE

TOGETHER = 15 * MINUTE
LEAST_BURST = 3
"""It takes this many instances with no place in common, and more in a fleet where trouble is frequent."""
_TIMES_AS_OFTEN = 5
"""Trouble stands out where it is this much more frequent than elsewhere, or than at other times."""
_BY_CHANCE = 0.05
"""A place is not named if a random choice of instances would fall together so more often than this."""

PlaceKind = Literal["pool", "compartment", "fault_domain", "region"]
"""The narrowest place comes first."""
Place = tuple[PlaceKind, tuple[str, ...]]


@dataclass(frozen=True)
class JointEvent:
    findings: tuple[Finding, ...]
    since: datetime
    place: PlaceKind | None = None

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(finding.id for finding in self.findings))


def events(findings: Sequence[Finding], population: Collection[Resource]) -> list[JointEvent]:
    """`population` is every instance that was judged. A finding that began alone is in no event."""
    places = {one.id: list(_places(one)) for one in population if one.kind == INSTANCE}
    sizes = Counter(place for held in places.values() for place in held)
    dated = sorted(((f.since, f) for f in findings if f.since and f.id in places), key=lambda pair: pair[0])
    starts = np.array([since.timestamp() for since, _ in dated])
    found = []
    for positions in _bursts(starts):
        burst = [dated[position] for position in positions]
        left = {finding.id for _, finding in burst}
        while len(left) > 1 and (named := _shared_place(left, places, sizes)):
            members = {ocid for ocid in left if named in places[ocid]}
            found.append(_event(burst, members, named[0]))
            left -= members
        others = np.count_nonzero(np.abs(starts - starts[positions[0]]) <= DAY.total_seconds()) - len(burst)
        if len(left) >= LEAST_BURST + int(_TIMES_AS_OFTEN * others * (TOGETHER / DAY)):
            found.append(_event(burst, left, None))
    return found


def _event(burst: Sequence[tuple[datetime, Finding]], ids: set[str], place: PlaceKind | None) -> JointEvent:
    members = [(since, finding) for since, finding in burst if finding.id in ids]
    return JointEvent(tuple(finding for _, finding in members), members[0][0], place)


def _bursts(starts: np.ndarray) -> Iterator[list[int]]:
    """The busiest stretch is taken first, so that a stray just before a burst does not cut it in two."""
    left = np.arange(len(starts))
    while len(left) > 1:
        stops = np.searchsorted(starts[left], starts[left] + TOGETHER.total_seconds(), side="right")
        first = int((stops - np.arange(len(left))).argmax())
        if stops[first] - first < 2:
            return
        yield left[first : stops[first]].tolist()
        left = np.delete(left, slice(first, stops[first]))


def _shared_place(ids: set[str], places: Mapping[str, list[Place]], sizes: Counter[Place]) -> Place | None:
    """Of the places that hold far more of these instances than chance would, this has the most."""
    inside = Counter(place for ocid in ids for place in places[ocid])
    places_by_kind = Counter(kind for kind, _ in sizes)
    ranked = []
    for place, count in inside.items():
        size, outside = sizes[place], len(places) - sizes[place]
        # The rest must be there to differ from, and must be hit far less often.
        if count < 2 or not outside or (len(ids) - count) / outside > count / size / _TIMES_AS_OFTEN:
            continue
        chance = _chance(count, size, len(ids), len(places))
        if chance * places_by_kind[place[0]] <= _BY_CHANCE or count == size == len(ids):
            ranked.append((-count, size, get_args(PlaceKind).index(place[0]), place))
    return min(ranked)[-1] if ranked else None


def _chance(count: int, size: int, drawn: int, everyone: int) -> float:
    """This is the chance that `count` or more of `drawn` random instances are in a place of `size`."""

    def log_ways(total: int, chosen: int) -> float:
        return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)

    return sum(
        exp(log_ways(size, n) + log_ways(everyone - size, drawn - n) - log_ways(everyone, drawn))
        for n in range(count, min(size, drawn) + 1)
    )


def _places(instance: Resource) -> Iterator[Place]:
    if instance.pool_id:
        yield "pool", (instance.pool_id,)
    yield "compartment", (instance.compartment_id,)
    if instance.fault_domain:
        # Every availability domain has a fault domain of each name.
        yield "fault_domain", (instance.region, instance.availability_domain, instance.fault_domain)
    yield "region", (instance.region,)
