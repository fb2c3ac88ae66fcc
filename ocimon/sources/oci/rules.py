"""An alarm's trigger rules are its overrides and then its own values. Metric streams breach them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from ocimon.catalog.alarm import Alarm
from ocimon.sources.oci.connection import Json

_BASE = "BASE"
_DEFAULT_PENDING = "PT1M"
_OCID = re.compile(r"ocid1\.\w+\.[\w.-]+")

Dimensions = Mapping[str, str]

parse_duration = TypeAdapter(timedelta).validate_python
"""It reads a duration in ISO 8601, such as PT5M."""


@dataclass(frozen=True)
class TriggerRule:
    name: str
    severity: str
    query: str
    pending: timedelta
    """The query must hold this long before the rule fires. The list of alarms leaves out the base rule's."""


@dataclass(frozen=True)
class Breach:
    """A breach is a metric stream on which a rule is firing."""

    dimensions: Dimensions
    rule: TriggerRule
    since: datetime


def parse_rules(definition: Json) -> list[TriggerRule]:
    """The rules are in the order in which OCI tries them. An override inherits whatever it leaves out."""
    base = definition | {"ruleName": definition.get("ruleName") or _BASE}
    return [
        TriggerRule(
            each.get("ruleName") or "",
            each.get("severity") or base["severity"],
            each.get("query") or base["query"],
            parse_duration(each.get("pendingDuration") or base.get("pendingDuration") or _DEFAULT_PENDING),
        )
        for each in (*(definition.get("overrides") or ()), base)
    ]


def rule_named(state: Json, rules: list[TriggerRule]) -> TriggerRule | None:
    """This is the rule that an alarm's status, or a stream's, says is firing."""
    return next((rule for rule in rules if rule.name == state.get("ruleName")), None)


def resource_of(dimensions: Dimensions, alarm: Alarm) -> str:
    """The OCID is in lower case, and empty for a stream that names no resource."""
    wanted = alarm.id_dimension.lower()
    ocid = next((str(value).lower() for name, value in dimensions.items() if name.lower() == wanted), "")
    return ocid if _OCID.fullmatch(ocid) else ""


def is_instance(ocid: str) -> bool:
    return ocid.startswith("ocid1.instance.")
