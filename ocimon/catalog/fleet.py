"""This module describes what exists, and which parts of the tenancy could not be read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from ocimon.core.i18n import _, translate
from ocimon.core.times import Window

UNLISTED = "UNLISTED"
"""The state of an instance known only from its metrics: long terminated, brand new, or hidden by policy."""

INSTANCE = "instance"
"""This is the kind of a compute instance. A resource of any other kind is called a service."""
_AT_REST = ("PROVISIONING", "STARTING", "STOPPING", "STOPPED", "TERMINATING", "TERMINATED", "STANDBY")
"""A service in one of these states serves nobody, and is not meant to."""

CapacityType = Literal["on_demand", "preemptible", "reserved", "dedicated"]
Subject = Literal[
    "instances",
    "services",
    "alarms",
    "alarm_history",
    "changes",
    "findings",
    "host_health",
    "hypervisor",
    "delayed",
]


@dataclass(frozen=True, slots=True)
class Resource:
    """A resource is identified by its OCID. Its name may repeat, change or contain anything."""

    id: str
    name: str
    region: str
    compartment_id: str
    compartment: str = ""
    """The path below the tenancy, such as `prod/web`; `root` for the tenancy itself."""
    kind: str = INSTANCE
    state: str = "RUNNING"
    shape: str = ""
    ocpus: float | None = None
    memory_gb: float | None = None
    baseline: float | None = None
    """For a burstable instance, the share of each OCPU that it is sure to get: 0.125 or 0.5."""
    capacity_type: CapacityType = "on_demand"
    availability_domain: str = ""
    fault_domain: str = ""
    image: str = ""
    pool_id: str = ""
    pool: str = ""
    cluster_id: str = ""
    cluster: str = ""
    node_pool_id: str = ""
    node_pool: str = ""
    """Only an OKE worker has a cluster and a node pool."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Free-form tags by key, and defined tags as `namespace.key`."""
    created: datetime | None = None
    monitoring: bool = True
    """Whether the agent's monitoring plugin is enabled."""
    maintenance_due: datetime | None = None
    addresses: tuple[str, ...] = ()
    """Private IPs and host names."""
    vnics: int | None = None
    """This many VNICs are attached, if that could be read."""
    outlined: bool = False
    """It is known only from OCI Search and its metrics so far, which tell neither size nor maintenance."""

    # The metrics layer learns the rest by watching.
    resized: datetime | None = None
    came_after: datetime | None = None
    """For an unlisted instance, the start of the first bucket in which it was seen."""
    gone_by: datetime | None = None
    """When a terminated instance was found to be so; for an unlisted one, the end of its last bucket."""
    former_compartment_ids: tuple[str, ...] = ()
    barred_at: datetime | None = None
    """When its compartment was last found to be unreadable."""

    @property
    def running(self) -> bool:
        if self.kind != INSTANCE:  # A service goes on serving while it is updated, scaled or backed up.
            return self.state not in _AT_REST
        # An instance that changes compartment keeps running meanwhile.
        return self.state in ("RUNNING", "MOVING")

    @property
    def may_report(self) -> bool:
        """It is true if a recent point of its own counts as its current value."""
        return self.running or self.state == UNLISTED

    @property
    def sized_as(self) -> str:
        """This is the OCID of whatever sets its size: its pool, its node pool or itself."""
        return self.pool_id or self.node_pool_id or self.id

    def existed_in(self, window: Window) -> bool:
        gone = self.gone_by is not None and self.gone_by <= window.start
        return not gone and (self.came_after is None or self.came_after < window.end)

    def was_there_in(self, window: Window) -> bool:
        """Unlike `existed_in`, this also rules out a resource that was created after the window."""
        return self.existed_in(window) and not (self.created and self.created >= window.end)

    def lived_within(self, window: Window) -> bool:
        """It is true if all that was seen of an unlisted instance lies inside the window."""
        return bool(
            self.came_after
            and self.gone_by
            and window.start <= self.came_after
            and self.gone_by <= window.end
        )


class Place(NamedTuple):
    """A place is what one list call covers."""

    region: str
    compartment_id: str

    @classmethod
    def of(cls, resource: Resource) -> "Place":
        return cls(resource.region, resource.compartment_id)


@dataclass(frozen=True)
class Gap:
    """A Gap is a part of the tenancy that could not be read. An empty region or compartment means all."""

    region: str
    compartment: str
    cause: str
    remedy: str = ""
    subject: Subject = "instances"
    """With any but the first, the instances themselves were read. A delayed place lacks its last minutes."""

    @property
    def place(self) -> str:
        if self.compartment and self.region:
            return _("{compartment} in {region}", compartment=self.compartment, region=self.region)
        return translate(self.compartment or self.region) or _("the tenancy")

    @property
    def everywhere(self) -> bool:
        return not (self.region or self.compartment)

    def translated(self) -> "Gap":
        """A Gap is made once, for readers of every language."""
        texts = (self.region, self.compartment, self.cause, self.remedy)
        region, compartment, cause, remedy = map(translate, texts)
        return Gap(region, compartment, cause, remedy, self.subject)

    def hides(self, instance: Resource) -> bool:
        return self.region in ("", instance.region) and self.compartment in ("", instance.compartment)


@dataclass(frozen=True)
class Backends:
    """These are the instances behind one load balancer."""

    ids: tuple[str, ...]
    unknown: int = 0
    """This many more addresses are of no instance that is known."""


GROUPS = ("pool", "cluster", "node_pool")
"""An instance can be a member of these. It has an OCID for each, whose name takes a further request."""


def nickname(group: str, ocid: str) -> str:
    """A group goes by this until its name is known, and answers to it ever after."""
    return f"{group.replace('_', '')}-{ocid[-6:]}"


def distinct(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """One gap for each subject and place is kept, with the last cause given."""
    return tuple({(gap.subject, gap.place): gap for gap in gaps}.values())


def gaps_about(subject: Subject, gaps: Iterable[Gap], besides: Iterable[Gap] = ()) -> tuple[Gap, ...]:
    """The gaps are given this subject. A place whose instances are unread in `besides` is not named again."""
    said = {gap.place for gap in besides if gap.subject == "instances"}
    new = (gap for gap in gaps if gap.place not in said)
    return tuple(gap if gap.subject == "delayed" else replace(gap, subject=subject) for gap in new)


@dataclass(frozen=True, eq=False)
class Fleet:
    instances: Mapping[str, Resource]
    """By OCID."""
    compartments: Mapping[str, str]
    """The path of each watched compartment, by OCID."""
    regions: tuple[str, ...]
    tenancy_id: str | None = None
    """Set when the whole tenancy is watched, so that one query can span all compartments."""
    gaps: tuple[Gap, ...] = ()
    alarm_names: tuple[str, ...] = ()
    """These select nothing. They are known so that they can be hidden from a model."""
    tenancy_above: str | None = None
    """Set when only part of this tenancy is watched, but so much that one query of all of it is quicker."""
    provisional: bool = False
    """Some instances are only outlined, and a full listing has yet to follow."""
    edition: int = 0
    """It rises with each listing that changes something."""
    services: Mapping[str, Resource] = field(default_factory=dict)
    """These are the load balancers, databases and all else that is no instance, by OCID."""
    service_gaps: tuple[Gap, ...] = ()

    def same_as(self, other: "Fleet") -> bool:
        """Fleets compare by identity, as all that is worked out from one is cached by it."""
        return all(getattr(self, each.name) == getattr(other, each.name) for each in fields(self))

    @cached_property
    def resources(self) -> Mapping[str, Resource]:
        return {**self.instances, **self.services} if self.services else self.instances

    def of_kinds(self, *kinds: str) -> Mapping[str, Resource]:
        services = {ocid: service for ocid, service in self.services.items() if service.kind in kinds}
        if INSTANCE not in kinds:
            return services
        return {**self.instances, **services} if services else self.instances

    @cached_property
    def labels(self) -> Mapping[str, str]:
        """Each OCID gets a distinct label: its name, with as much else as it takes to tell twins apart.

        A listed instance's label does not depend on which unlisted ones, or services, happen to be known.
        """
        everyone = list(self.instances.values())
        listed = [instance for instance in everyone if instance.state != UNLISTED]
        labels = _labels(listed)
        if len(listed) < len(everyone):
            labels = _labels(everyone) | labels
        of_services: dict[str, str] = {}
        for kind in dict.fromkeys(service.kind for service in self.services.values()):
            of_services |= _labels(list(self.of_kinds(kind).values()))
        uses = Counter([*labels.values(), *of_services.values()] if of_services else ())
        for ocid, label in of_services.items():
            labels[ocid] = f"{label} ({self.services[ocid].kind})" if uses[label] > 1 else label
        return labels

    @cached_property
    def running_count(self) -> int:
        return sum(instance.running for instance in self.instances.values())

    def of(self, ids: Iterable[str]) -> list[Resource]:
        return [self.resources[ocid] for ocid in ids]

    def barrier(self, instance: Resource) -> Gap | None:
        """This is why its compartment could not be listed, if so. OCI may then omit its metrics too."""
        gaps, path = self._compartment_gaps, instance.compartment
        return gaps.get(("", path)) or gaps.get((instance.region, path))

    @cached_property
    def _compartment_gaps(self) -> Mapping[tuple[str, str], Gap]:
        return {(gap.region, gap.compartment): gap for gap in self.gaps if gap.compartment}

    def may_share_tags(self, tagged: Iterable[Resource], among: Iterable[Resource]) -> list[Resource]:
        """An unlisted instance may have had a tag of `tagged`, unless all its listed pool mates lack it."""
        pools = {instance.pool_id for instance in self.instances.values() if instance.state != UNLISTED}
        denying = pools - {instance.pool_id for instance in tagged} - {""}
        return [
            instance for instance in among if instance.state == UNLISTED and instance.pool_id not in denying
        ]


def _labels(instances: Sequence[Resource]) -> dict[str, str]:
    labels = {i.id: i.name for i in instances}
    for detail in ("{0.compartment}", "{0.compartment}, {0.region}", "{0.compartment}, …{1}"):
        uses = Counter(labels.values())
        for twin in (i for i in instances if uses[labels[i.id]] > 1):
            labels[twin.id] = f"{twin.name} ({detail.format(twin, twin.id[-8:])})"
    return labels
