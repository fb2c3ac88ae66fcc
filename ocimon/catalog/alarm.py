"""This module describes OCI's alarms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ocimon.catalog import mql
from ocimon.catalog.entries import Metric, Namespace
from ocimon.catalog.fleet import INSTANCE, Gap
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import NAMESPACES

OCI_PREFIX = "oci_"
"""No custom namespace begins so."""
GRAVITY = {"WARNING": 2, "ERROR": 3, "CRITICAL": 4}
GRAVE = GRAVITY["ERROR"]
"""An alarm of this gravity or more is shown in red."""
_METRICS: dict[str, list[Metric]] = {}
"""The metrics of every kind are here by namespace."""
for _metric in (metric for kind in RESOURCE_KINDS.values() for metric in kind.all_metrics.values()):
    _METRICS.setdefault(_metric.namespace, []).append(_metric)


@dataclass(frozen=True)
class Trigger:
    """A Trigger is the rule of an alarm that fires for one resource, which may be suppressed there."""

    severity: str
    query: str
    suppressed: bool = False


@dataclass(frozen=True)
class Alarm:
    """While an alarm fires, its `severity` and `query` are those of the rule that its status names."""

    id: str
    name: str
    region: str
    severity: str
    namespace: str
    query: str
    metric_compartment_id: str
    subtree: bool | None = False
    """Whether it also watches every compartment below. None where that has not been read."""
    enabled: bool = True
    suppressed: bool = False
    firing_since: datetime | None = None
    """None unless it is firing."""
    firing_on: Mapping[str, datetime] = field(default_factory=dict)
    """Since when it has fired for each instance, by OCID. Empty where no instance can be named."""
    triggers: Mapping[str, Trigger] = field(default_factory=dict)
    """What holds for each resource that it fires on. For one left out, the alarm's own values hold."""
    queries: tuple[str, ...] = ()
    """The queries of all its rules."""
    resource_group: str | None = None
    changed_at: datetime | None = None
    """When it last began or ceased to fire. None if that is unknown."""
    firing_on_others: Mapping[str, datetime] = field(default_factory=dict)
    """As `firing_on`, for the OCIDs of all that is no instance, whether or not it is a known service."""

    @cached_property
    def metrics(self) -> list[Metric]:
        """These are the catalogue's metrics, of any kind, that its rules read."""
        names = mql.metric_names(" ".join((self.query, *self.queries)))
        known = _METRICS.get(self.namespace, ())
        return [
            metric for name in dict.fromkeys(names) for metric in known if metric.oci_name.lower() == name
        ]

    @cached_property
    def kinds(self) -> frozenset[str]:
        """It may watch these kinds. Unless OCI fills a namespace, its other metrics may be of anything."""
        is_ocis = self.namespace.startswith(OCI_PREFIX) or NAMESPACES.get(self.namespace, Namespace()).agent
        return frozenset(
            m.kind for m in self.metrics or (_METRICS.get(self.namespace, []) if is_ocis else [])
        )

    @property
    def on_compute(self) -> bool:
        return self.namespace in NAMESPACES and INSTANCE in self.kinds

    @property
    def id_dimension(self) -> str:
        """Its streams have their resource's OCID here."""
        return self.metrics[0].id_dimension if self.metrics else "resourceId"


@dataclass(frozen=True)
class Subtrees:
    """This says which of some alarms watch every compartment below their own."""

    watched: Mapping[str, bool] = field(default_factory=dict)
    """It is by the alarm's OCID, and leaves out those that have not been read."""
    gaps: tuple[Gap, ...] = ()
    as_of: datetime | None = None
    """The oldest was read at this time."""


@dataclass(frozen=True)
class Alarms:
    alarms: tuple[Alarm, ...] = ()
    gaps: tuple[Gap, ...] = ()
    """Where there may be more. An alarm kept in any compartment of a region can watch any other."""
    read_subtrees: Callable[[Sequence[Alarm], bool], Subtrees] = field(
        default=lambda _alarms, _wait: Subtrees(), compare=False
    )
    """It reads what is unknown of some alarms, at a request each: only a few, unless told to wait."""


def gravity(alarm: Alarm | Trigger) -> int:
    return GRAVITY.get(alarm.severity, 1)


def urgency(alarm: Alarm | Trigger) -> tuple[bool, int]:
    """Whatever notifies somebody ranks above whatever is suppressed, and then the graver ranks higher."""
    return not alarm.suppressed, gravity(alarm)
