"""An alarm's rules, which are its overrides and then its own values, and the streams that breach them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from ocimon.sources.oci.connection import Json

_BASE = "BASE"
_DEFAULT_PENDING = "PT1M"
_INSTANCE_OCID = re.compile(r"ocid1\.instance\.[\w.-]+")

duration = TypeAdapter(timedelta).validate_python
"""Reads a duration in ISO 8601, such as PT5M."""


@dataclass(frozen=True)
class Rule:
    name: str
    severity: str
    query: str
    pending: timedelta
    """How long the query must hold before the rule fires. The list of alarms leaves out the base rule's."""


@dataclass(frozen=True)
class Breach:
    """A metric stream on which a rule is firing."""

    dimensions: Mapping[str, str]
    rule: Rule
    since: datetime


def parse_rules(definition: Json) -> list[Rule]:
    """They are in the order in which OCI tries them. An override inherits whatever it leaves out."""
    base = definition | {"ruleName": definition.get("ruleName") or _BASE}
    return [
        Rule(
            each.get("ruleName") or "",
            each.get("severity") or base["severity"],
            each.get("query") or base["query"],
            duration(each.get("pendingDuration") or base.get("pendingDuration") or _DEFAULT_PENDING),
        )
        for each in (*(definition.get("overrides") or ()), base)
    ]


def rule_named(state: Json, rules: list[Rule]) -> Rule | None:
    """This is the rule that an alarm's status, or a stream's, says is firing."""
    return next((rule for rule in rules if rule.name == state.get("ruleName")), None)


def instance_of(dimensions: Mapping[str, str]) -> str:
    """The OCID is in lower case, and empty for a stream of anything but an instance."""
    ocid = (dimensions.get("resourceId") or "").lower()
    return ocid if _INSTANCE_OCID.fullmatch(ocid) else ""
