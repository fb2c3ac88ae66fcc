"""This module writes a new alarm as an `oci` command and as Terraform."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import ge, gt, le, lt
from typing import Literal

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.metric import MEMORY
from ocimon.core.times import MINUTE
from ocimon.sources.protocol import MAX_FILTER_VALUES, mql

Reach = Literal["instance", "pool", "compartment", "tenancy"]

DECIMALS = 6
"""A query's threshold is written to this many decimals."""
TOPIC_MESSAGES = 60
"""A Notifications topic takes this many messages a minute."""
_CEILINGS = {"%": 100, "B/s": 1e12, "ops/s": 1e9, "": 1e6}
"""Each unit has a ceiling. All but the first are far beyond what any shape can do."""
_COMPARISONS = {">": gt, ">=": ge, "<=": le, "<": lt}


@dataclass(frozen=True)
class Target:
    """A Target is what one alarm watches: part of a compartment in one region, or that region's tenancy."""

    region: str
    compartment_id: str
    label: str
    selector: str = ""
    subtree: bool = False


@dataclass(frozen=True)
class Rule:
    metric: Metric
    operator: str
    threshold: float
    minutes: int

    @property
    def condition(self) -> str:
        return f"{self.operator} {self.threshold:z.{DECIMALS}f}".rstrip("0").removesuffix(".")

    @property
    def ceiling(self) -> float:
        return _CEILINGS[self.metric.unit]

    @property
    def outcomes(self) -> set[bool]:
        """These are the truth values that the condition can take. A useful alarm has both."""
        # An instance that reports its memory is using some.
        lowest = 10**-DECIMALS if self.metric == MEMORY else 0
        return {_COMPARISONS[self.operator](value, self.threshold) for value in (lowest, self.ceiling)}

    def query(self, target: Target) -> str:
        statistic = mql(self.metric, self.metric.level, MINUTE, target.selector)
        if self.metric.combine != "mean":
            statistic = f"({statistic}).groupBy(resourceId).{self.metric.combine}()"
        return f"{statistic} {self.condition}"

    def fields(self, target: Target) -> dict[str, str | bool]:
        """The fields have the names that Terraform gives them."""
        name = f"{self.metric.oci_name} {self.condition} on {target.label}"
        return {
            "display_name": "".join(c if c.isprintable() else " " for c in name)[:255],
            "compartment_id": target.compartment_id,
            "metric_compartment_id": target.compartment_id,
            "metric_compartment_id_in_subtree": target.subtree,
            "namespace": self.metric.namespace,
            "query": self.query(target),
            "pending_duration": f"PT{self.minutes}M",
            "severity": "CRITICAL",
            "is_enabled": True,
            "is_notifications_per_metric_dimension_enabled": True,
        }


def targets(
    instances: Sequence[Resource], fleet: Fleet, widest: Reach, metric: Metric
) -> dict[Target, list[Resource]]:
    """This returns the fewest targets that hold these instances and no others, each with its instances.

    Up to `widest`, a whole pool, compartment or tenancy is watched as such, so that later instances are too.
    """
    chosen = {instance.id for instance in instances}
    others = [i for i in fleet.instances.values() if i.gone_by is None and i.id not in chosen]
    others = list(filter(metric.applies_to, others))
    shared = {(i.region, i.compartment_id) for i in others}
    shared_regions, shared_pools = {i.region for i in others}, {i.pool_id for i in others}
    found: defaultdict[Target, list[Resource]] = defaultdict(list)
    listed: defaultdict[tuple[str, str], list[Resource]] = defaultdict(list)
    for i in instances:
        place = (i.region, i.compartment_id)
        if widest == "tenancy" and fleet.tenancy_id and i.region not in shared_regions:
            found[Target(i.region, fleet.tenancy_id, i.region, subtree=True)].append(i)
        elif widest in ("tenancy", "compartment") and place not in shared:
            found[Target(*place, i.compartment)].append(i)
        # Only the agent's streams name the pool, and OCI ignores a filter on a dimension that is not there.
        elif widest != "instance" and metric.from_agent and i.pool_id and i.pool_id not in shared_pools:
            found[Target(*place, i.pool or i.pool_id, f'{{instancePoolId = "{i.pool_id}"}}')].append(i)
        else:
            listed[place].append(i)
    for place, members in listed.items():
        for first in range(0, len(members), MAX_FILTER_VALUES):
            batch = members[first : first + MAX_FILTER_VALUES]
            found[_by_ocid(place, batch)] = batch
    return dict(found)


def _by_ocid(place: tuple[str, str], instances: Sequence[Resource]) -> Target:
    first, *rest = instances
    if not rest:
        return Target(*place, first.name, f'{{resourceId = "{first.id}"}}')
    selector = f'{{resourceId =~ "{"|".join(instance.id for instance in instances)}"}}'
    return Target(*place, f"{first.name} and {len(rest)} more", selector)


def topic_variable(region: str, regions: Collection[str]) -> str:
    """An alarm can notify only a topic in its own region."""
    return "topic_id" if len(regions) == 1 else f"topic_id_{_identifier(region)}"


def command(rule: Rule, watched: Sequence[Target]) -> str:
    regions = {target.region for target in watched}
    commands = []
    for target in watched:
        lines = [f"oci monitoring alarm create --region {shlex.quote(target.region)}"]
        for key, value in rule.fields(target).items():
            option = "query-text" if key == "query" else key.replace("_", "-")
            lines.append(f"--{option} {shlex.quote(value) if isinstance(value, str) else json.dumps(value)}")
        topic = topic_variable(target.region, regions).upper()
        lines.append(rf'--destinations "[\"${{{topic}:?set it to the OCID of a Notifications topic}}\"]"')
        commands.append(" \\\n  ".join(lines))
    return "\n\n".join(commands) + "\n"


def terraform(rule: Rule, watched: Sequence[Target]) -> str:
    regions = dict.fromkeys(target.region for target in watched)
    blocks = ['terraform {\n  required_providers {\n    oci = { source = "oracle/oci" }\n  }\n}']
    for region in regions:
        blocks += [
            _block('provider "oci"', {"alias": _hcl(_identifier(region)), "region": _hcl(region)}),
            _block(f'variable "{topic_variable(region, regions)}"', {"type": "string"}),
        ]
    for number, target in enumerate(watched, 1):
        fields = {
            "provider": f"oci.{_identifier(target.region)}",
            **{key: _hcl(value) for key, value in rule.fields(target).items()},
            "destinations": f"[var.{topic_variable(target.region, regions)}]",
        }
        blocks.append(_block(f'resource "oci_monitoring_alarm" "{rule.metric.key}_{number}"', fields))
    return "\n\n".join(blocks) + "\n"


def _block(head: str, fields: dict[str, str]) -> str:
    width = max(map(len, fields))
    return "\n".join([f"{head} {{", *(f"  {key:{width}} = {value}" for key, value in fields.items()), "}"])


def _hcl(value: str | bool) -> str:
    """This writes a literal, in which `${` and `%{` would otherwise start a template."""
    return re.sub(r"([$%])\{", r"\1\1{", json.dumps(value, ensure_ascii=False))


def _identifier(region: str) -> str:
    return re.sub(r"\W", "_", region)
