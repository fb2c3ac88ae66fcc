"""This module describes what was done to resources, and when alarms fired and cleared."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ocimon.catalog.fleet import Gap, Place
from ocimon.core.times import MINUTE

AUDIT_LAG = 15 * MINUTE
"""Audit may take this long to show a change."""

ChangeType = Literal[
    "launch",
    "termination",
    "reboot",
    "stop",
    "start",
    "instance_action",
    "resize",
    "update",
    "maintenance_notice",
    "maintenance",
    "migration",
    "pool_update",
    "scale_out",
    "scale_in",
    "autoscaling",
    "backends",
    "database",
    "deployment",
]
OF_A_COMPARTMENT = ("pool_update", "scale_out", "scale_in", "autoscaling", "backends", "deployment")
"""Such a change may affect anything in its compartment, and OCI does not say what."""


@dataclass(frozen=True, slots=True)
class Change:
    """A Change is all that is kept of an audit event. The rest of one can hold tokens and addresses."""

    time: datetime
    type: ChangeType
    region: str
    compartment_id: str
    resource_id: str = ""
    resource_name: str = ""
    actor: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Changes:
    found: tuple[Change, ...] = ()
    unread: frozenset[Place] = frozenset()
    """Audit could not be read in these places. The next two fields say why."""
    denials: tuple[Gap, ...] = ()
    gaps: tuple[Gap, ...] = ()
    cut_before: datetime | None = None
    """There were too many to read, so some before this time are missing."""


@dataclass(frozen=True, slots=True)
class Transition:
    """A Transition is an alarm's change of state. OCI does not say which resource caused it."""

    time: datetime
    type: Literal["alarm_fired", "alarm_cleared", "alarm_reset"]


@dataclass(frozen=True)
class AlarmHistory:
    transitions: tuple[Transition, ...] = ()
    cut_before: datetime | None = None
