"""What triage finds, in which order, and which findings are one event."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from ocimon.alarm import Alarm
from ocimon.analysis.forecast import Trend
from ocimon.fleet import Instance
from ocimon.metric import CPU, Metric
from ocimon.times import MINUTE

TOGETHER = 15 * MINUTE

Kind = Literal[
    "host_down",
    "memory_full",
    "saturated",
    "leak",
    "silent",
    "alarm",
    "throttled",
    "step",
    "anomaly",
    "outlier",
    "maintenance",
]
"""The most pressing first."""
_RANKS = {kind: rank for rank, kind in enumerate(get_args(Kind))}

Place = Literal["pool", "compartment", "fault_domain"]


@dataclass(frozen=True)
class Finding:
    id: str
    kind: Kind
    severity: float
    """Higher is worse, within one kind. It holds still while nothing changes, so that a mute holds."""
    since: datetime | None = None
    """None if it began before the history that was read, or has no beginning."""
    metric: Metric = CPU
    value: float | None = None
    before: float | None = None
    """What `value` is set against: the level before, the usual one, the pool's, or the baseline."""
    trend: Trend | None = None
    alarm: Alarm | None = None


@dataclass(frozen=True)
class Event:
    """Instances whose trouble began together. Most events have only one, and then no `place`."""

    ids: tuple[str, ...]
    place: Place | None = None


def by_instance(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    """Each instance's findings, and the instances themselves, from the most pressing down."""
    ranked: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda f: (_RANKS[f.kind], -f.severity, f.id)):
        # OCI announces maintenance in two ways.
        if finding.kind != "maintenance" or all(f.kind != finding.kind for f in ranked[finding.id]):
            ranked[finding.id].append(finding)
    return dict(ranked)


def events(leading: Sequence[Finding], instances: Mapping[str, Instance]) -> list[Event]:
    """`leading` has one finding for each instance, ranked. Each event stands where its worst member does."""
    ranks = {finding.id: rank for rank, finding in enumerate(leading)}
    starts = defaultdict(list)
    for finding in leading:
        if finding.since:
            for place in _places(instances[finding.id]):
                starts[place].append((finding.since, finding.id))
    # The place that explains most goes first; of equals, the narrowest.
    candidates = [Event(ids, place) for (place, _), began in starts.items() for ids in _bursts(sorted(began))]
    candidates.sort(key=lambda event: (-len(event.ids), get_args(Place).index(event.place)))
    found, alone = [], set(ranks)
    for candidate in candidates:
        if len(ids := alone.intersection(candidate.ids)) > 1:
            found.append(Event(tuple(sorted(ids, key=ranks.__getitem__)), candidate.place))
            alone -= ids
    return sorted([*found, *(Event((ocid,)) for ocid in alone)], key=lambda event: ranks[event.ids[0]])


def _places(instance: Instance) -> Iterator[tuple[Place, tuple[str, ...]]]:
    if instance.pool_id:
        yield "pool", (instance.pool_id,)
    yield "compartment", (instance.compartment_id,)
    if instance.fault_domain:
        # Every availability domain has a fault domain of each name.
        yield "fault_domain", (instance.region, instance.availability_domain, instance.fault_domain)


def _bursts(began: Sequence[tuple[datetime, str]]) -> Iterator[tuple[str, ...]]:
    first = 0
    for place in range(1, len(began) + 1):
        if place == len(began) or began[place][0] - began[first][0] > TOGETHER:
            yield tuple(ocid for _, ocid in began[first:place])
            first = place
