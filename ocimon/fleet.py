"""The inventory: what exists, and which parts of the tenancy could not be read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ocimon.times import Window

UNLISTED = "UNLISTED"
"""The state of an instance known only from its metrics: long terminated, brand new, or hidden by policy."""


@dataclass(frozen=True, slots=True)
class Instance:
    """A compute instance. It is its OCID; the name may repeat, change or contain anything."""

    id: str
    name: str
    region: str
    compartment_id: str
    compartment: str = ""
    """The path below the tenancy, such as `prod/web`; `root` for the tenancy itself."""
    state: str = "RUNNING"
    shape: str = ""
    ocpus: float | None = None
    memory_gb: float | None = None
    baseline: float | None = None
    """For a burstable instance, the share of each OCPU that it is sure to get: 0.125 or 0.5."""
    availability_domain: str = ""
    fault_domain: str = ""
    image: str = ""
    pool_id: str = ""
    pool: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Free-form tags by key, and defined tags as `namespace.key`."""
    created: datetime | None = None
    monitoring: bool = True
    """Whether the agent's monitoring plugin is enabled."""
    maintenance_due: datetime | None = None
    addresses: tuple[str, ...] = ()
    """Private IPs and host names."""

    # The metrics layer learns the rest by watching.
    resized: datetime | None = None
    gone_by: datetime | None = None
    """For a terminated or unlisted instance, a time after which it has no data."""
    former_compartment_ids: tuple[str, ...] = ()

    @property
    def running(self) -> bool:
        # An instance that changes compartment keeps running meanwhile.
        return self.state in ("RUNNING", "MOVING")

    @property
    def may_report(self) -> bool:
        """Whether a recent point of its own counts as its current value."""
        return self.running or self.state == UNLISTED

    def existed_in(self, window: Window) -> bool:
        return self.gone_by is None or self.gone_by > window.start


@dataclass(frozen=True)
class Gap:
    """A part of the tenancy that could not be read. An empty region or compartment means all of them."""

    region: str
    compartment: str
    cause: str
    remedy: str = ""

    @property
    def place(self) -> str:
        return " in ".join(filter(None, (self.compartment, self.region))) or "the tenancy"

    @property
    def everywhere(self) -> bool:
        return not (self.region or self.compartment)

    def hides(self, instance: Instance) -> bool:
        return self.region in ("", instance.region) and self.compartment in ("", instance.compartment)


@dataclass(frozen=True, eq=False)
class Fleet:
    instances: Mapping[str, Instance]
    """By OCID."""
    compartments: Mapping[str, str]
    """The path of each watched compartment, by OCID."""
    regions: tuple[str, ...]
    tenancy_id: str | None = None
    """Set when the whole tenancy is watched, so that one query can span all compartments."""
    gaps: tuple[Gap, ...] = ()

    @cached_property
    def labels(self) -> Mapping[str, str]:
        """A distinct label for each OCID: the name, with as much else as it takes to tell twins apart."""
        labels = {i.id: i.name for i in self.instances.values()}
        for detail in ("{0.compartment}", "{0.compartment}, {0.region}", "{0.compartment}, …{1}"):
            uses = Counter(labels.values())
            for twin in (i for i in self.instances.values() if uses[labels[i.id]] > 1):
                labels[twin.id] = f"{twin.name} ({detail.format(twin, twin.id[-8:])})"
        return labels
