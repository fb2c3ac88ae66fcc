"""This module finds what stands around a resource: its peers, balancers or backends, and databases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from ocimon.analysis.changes import kin_of
from ocimon.analysis.groups import sharing_groups
from ocimon.catalog.fleet import INSTANCE, UNLISTED, Fleet, Place, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.metrics.snapshot import Snapshot

MOST_SERVICES = 12
_MOST_PLACES = 3
"""Balancers are asked for their backends in this many compartments, the nearest first."""


@dataclass(frozen=True)
class Neighbours:
    peers: Sequence[Resource]
    """These are the rest of an instance's pool or kin. A service has the instances that it serves instead."""
    services: Sequence[Resource]
    unasked: int
    """It is unknown what stands behind this many balancers of the region."""
    are_backends: bool = False
    """The peers are known to stand behind it."""
    stopped: Sequence[Resource] = ()
    """These resources of its compartment do not run. To stop one may be the change that was made."""


def is_balancer(resource: Resource) -> bool:
    return RESOURCE_KINDS[resource.kind].role == "balancer"


def services_beside(fleet: Fleet, resources: Sequence[Resource]) -> list[Resource]:
    """These are in the same compartments, in any region."""
    homes, ids = {one.compartment_id for one in resources}, {one.id for one in resources}
    beside = (one for one in fleet.services.values() if one.compartment_id in homes and one.id not in ids)
    return sorted((one for one in beside if one.running), key=lambda one: one.name)


def is_database(resource: Resource) -> bool:
    return RESOURCE_KINDS[resource.kind].role == "database"


def neighbours_of(snapshot: Snapshot, subject: Resource) -> Neighbours:
    fleet = snapshot.fleet
    beside_it = [one for one in fleet.resources.values() if Place.of(one) == Place.of(subject)]
    mates = [one for one in beside_it if one.running and one.kind == INSTANCE]
    stopped = [one for one in beside_it if not one.running and one.state != UNLISTED]
    found = (_of_an_instance if subject.kind == INSTANCE else _of_a_service)(snapshot, subject, mates)
    services = list(found.services)
    if not any(map(is_database, [subject, *services])):  # They often have a compartment of their own.
        services += _nearest(fleet, subject, is_database)
    return replace(found, services=services[:MOST_SERVICES], stopped=stopped)


def _nearest(fleet: Fleet, subject: Resource, wanted: Callable[[Resource], bool]) -> list[Resource]:
    """These services are in its region. Those whose compartment shares most of its path come first."""
    found = (one for one in fleet.services.values() if one.running and one.region == subject.region)
    return sorted(filter(wanted, found), key=lambda one: (-len(_lineage(one) & _lineage(subject)), one.name))


def _of_a_service(snapshot: Snapshot, subject: Resource, mates: Sequence[Resource]) -> Neighbours:
    fleet = snapshot.fleet
    backends = snapshot.backends([subject], mates) if is_balancer(subject) else {}
    behind = [one for one in fleet.of(backends[subject.id].ids) if one.running] if backends else []
    beside = [one for one in services_beside(fleet, [subject, *behind]) if one.kind != subject.kind]
    return Neighbours(behind or mates, beside, int(is_balancer(subject) and not behind), bool(behind))


def _of_an_instance(snapshot: Snapshot, subject: Resource, mates: Sequence[Resource]) -> Neighbours:
    fleet = snapshot.fleet
    peers = _peers(fleet, subject, mates)
    balancers = _nearest(fleet, subject, is_balancer)
    places = list(dict.fromkeys(map(Place.of, balancers)))[:_MOST_PLACES]
    backends = (
        snapshot.backends([one for one in balancers if Place.of(one) in places], mates) if places else {}
    )
    family = {subject.id, *(peer.id for peer in peers)}
    in_front = [
        one for one in balancers if one.id in backends and not family.isdisjoint(backends[one.id].ids)
    ]
    # A balancer whose backends are all known, and are others, has nothing to do with it.
    unrelated = {ocid for ocid, behind in backends.items() if not behind.unknown}
    beside = [
        one for one in services_beside(fleet, [subject]) if one.id not in unrelated and one not in in_front
    ]
    services = [*in_front, *beside][:MOST_SERVICES]
    unasked = sum(one.id not in backends and one not in services for one in balancers)
    return Neighbours(peers, services, 0 if in_front else unasked)


def _peers(fleet: Fleet, subject: Resource, mates: Sequence[Resource]) -> list[Resource]:
    for group in ("pool_id", "node_pool_id"):
        if own := getattr(subject, group):
            members = (i for i in fleet.instances.values() if i.running and getattr(i, group) == own)
            return [member for member in members if member.id != subject.id]
    others = [mate for mate in mates if mate.id != subject.id]
    if kin := kin_of(subject, others):
        return kin
    # A pair is too few to have a norm, but not to fail together.
    groups = (group.running for group in sharing_groups([subject, *others]) if subject in group.members)
    return [member for member in next(groups, []) if member.id != subject.id]


def _lineage(resource: Resource) -> set[PurePosixPath]:
    path = PurePosixPath(resource.compartment)
    return {path, *path.parents}
