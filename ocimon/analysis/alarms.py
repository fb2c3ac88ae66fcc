"""Which instances an alarm watches, read from its compartment and its query."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from ocimon.alarm import Alarm
from ocimon.fleet import Fleet, Instance
from ocimon.metric import CPU, HOST_DOWN, HYPERVISOR_CPU, METRICS, Metric

_GRAVITY = {"WARNING": 2, "ERROR": 3, "CRITICAL": 4}
_NAMESPACES = (CPU.namespace, HYPERVISOR_CPU.namespace, HOST_DOWN.namespace, "oci_compute_instance_health")
_DIMENSIONS: dict[str, Callable[[Instance], str]] = {
    "resourceid": lambda i: i.id,
    "resourcedisplayname": lambda i: i.name,
    "instancepoolid": lambda i: i.pool_id or "Default",
    "availabilitydomain": lambda i: i.availability_domain,
    "faultdomain": lambda i: i.fault_domain,
    "imageid": lambda i: i.image,
    "region": lambda i: i.region,
    "shape": lambda i: i.shape,
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SELECTOR = re.compile(rf'\w\s*\[\s*\d+[mhd]\s*\]\s*(?:\{{((?:{_QUOTED}|[^"}}])*)\}})?')
_CONDITION = re.compile(rf"(\w+)\s*(=~|!~|!=|==?)\s*({_QUOTED}|[^\s,]+)")


@dataclass(frozen=True)
class Firing:
    alarm: Alarm
    instance: Instance | None
    """None where OCI does not say which of the instances that the alarm watches set it off."""
    since: datetime


def gravity(alarm: Alarm) -> int:
    return _GRAVITY.get(alarm.severity, 1)


def metric_of(alarm: Alarm) -> Metric:
    """The one to chart for it: the first that its query names, or else CPU."""
    return next((m for m in METRICS.values() if m.oci_name.lower() in alarm.query.lower()), CPU)


def in_reach(alarm: Alarm, instances: Iterable[Instance], fleet: Fleet) -> list[Instance]:
    """Those of `instances` whose metrics the alarm's query selects."""
    if alarm.namespace not in _NAMESPACES:
        return []
    compartments = {alarm.metric_compartment_id}
    if alarm.subtree:
        # OCI allows this only from the tenancy, so it reaches every compartment.
        compartments |= set(fleet.compartments)
    selectors = [
        [_test(*parts) for parts in _CONDITION.findall(conditions)]
        for conditions in _SELECTOR.findall(alarm.query)
    ]
    return [
        instance
        for instance in instances
        if instance.compartment_id in compartments
        and instance.region == alarm.region
        and any(all(test(instance) for test in tests) for tests in selectors)
    ]


def covered(alarm: Alarm, instances: Iterable[Instance], fleet: Fleet) -> list[Instance]:
    """Those for which it could fire: it is enabled, and they post what it reads."""
    reached = in_reach(alarm, instances, fleet) if alarm.enabled else []
    return [instance for instance in reached if instance.monitoring or alarm.namespace != CPU.namespace]


def firing(alarms: Iterable[Alarm], instances: Mapping[str, Instance], fleet: Fleet) -> list[Firing]:
    """What is firing that concerns `instances`, which are by OCID."""
    found = []
    for alarm in alarms:
        if alarm.firing_on:
            found += [Firing(alarm, instances[i], at) for i, at in alarm.firing_on.items() if i in instances]
        elif alarm.firing_since:
            reached = in_reach(alarm, fleet.instances.values(), fleet)
            if any(instance.id in instances for instance in reached):
                found.append(Firing(alarm, reached[0] if len(reached) == 1 else None, alarm.firing_since))
    return found


def _test(dimension: str, operator: str, written: str) -> Callable[[Instance], bool]:
    read = _DIMENSIONS.get(dimension.lower())
    if read is None:
        return lambda _: True  # OCI ignores a dimension that does not exist.
    value = re.sub(r"\\(.)", r"\1", written[1:-1]) if written.startswith('"') else written
    pattern = re.escape(value)
    if "~" in operator:
        pattern = pattern.replace(r"\*", ".*").replace(r"\|", "|")
    matcher = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    return lambda instance: bool(matcher.fullmatch(read(instance))) != operator.startswith("!")
