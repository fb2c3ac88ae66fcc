"""OCI alarms, as far as they concern compute instances."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ocimon.fleet import Gap


@dataclass(frozen=True)
class Alarm:
    id: str
    name: str
    region: str
    severity: str
    namespace: str
    query: str
    metric_compartment_id: str
    subtree: bool = False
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
