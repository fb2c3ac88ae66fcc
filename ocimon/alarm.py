"""OCI alarms, as far as they concern compute instances."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ocimon.fleet import Gap

OTHER_COMPARTMENTS = "any other compartment"
"""The compartment of the Gap for a region whose alarms could not be listed across the whole tenancy."""


@dataclass(frozen=True)
class Alarm:
    id: str
    name: str
    region: str
    severity: str
    namespace: str
    query: str
    metric_compartment_id: str
    subtree: bool | None = False
    """Whether it also watches every compartment below. None where that could not be read."""
    enabled: bool = True
    suppressed: bool = False
    firing_since: datetime | None = None
    """None unless it is firing."""
    firing_on: Mapping[str, datetime] = field(default_factory=dict)
    """Since when it has fired for each instance, by OCID. Empty where OCI names no instance."""


@dataclass(frozen=True)
class Alarms:
    alarms: tuple[Alarm, ...] = ()
    gaps: tuple[Gap, ...] = ()
    """Where there may be more. An alarm kept in any compartment of a region can watch any other."""
