"""This module works out which instances an alarm watches, and on which of them it fires."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm, gravity, urgency
from ocimon.catalog.fleet import Fleet, Instance
from ocimon.catalog.metric import ALL_METRICS, CPU, NAMESPACES, Metric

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
_LEVEL = re.compile(
    r"\w+\[\w+\](?:\{[^{}]*\})?(?:\.groupBy\(resourceId\))?\.(?P<statistic>mean|max|min)\(\)"
    r" *(?P<operator>[<>]=?) *(?P<threshold>\d+(?:\.\d+)?)"
)


@dataclass(frozen=True)
class AlarmLevel:
    metric: Metric
    statistic: str
    operator: str
    threshold: float


@dataclass(frozen=True)
class Firing:
    alarm: Alarm
    """Its severity, query and suppression are those that hold for this instance."""
    instance: Instance | None
    """This is None where it is unknown which instance set the alarm off, or that one was not asked about."""
    since: datetime


def metric_of(alarm: Alarm) -> Metric:
    """An alarm is charted by the first metric that its query names, or else by CPU."""
    return next((metric for metric in _metrics_in(alarm, [alarm.query]) if not metric.internal), CPU)


def level_of(alarm: Alarm) -> AlarmLevel | None:
    """This reads a query that compares one statistic of one metric with a number, and no other."""
    found, metrics = _LEVEL.fullmatch(alarm.query.strip()), _metrics_in(alarm, [alarm.query])
    # OCI's own figure for a rate is a running count, which is not in the metric's unit.
    if not found or len(metrics) != 1 or metrics[0].unit not in ("%", "") or metrics[0].internal:
        return None
    return AlarmLevel(metrics[0], found["statistic"], found["operator"], float(found["threshold"]))


def watches(alarm: Alarm, metric: Metric) -> bool:
    return metric in _metrics_in(alarm, {alarm.query, *alarm.queries})


def _metrics_in(alarm: Alarm, queries: Iterable[str]) -> list[Metric]:
    """A name that the catalogue lacks may be like any metric of its namespace, and stands for them all."""
    known = {m.oci_name.lower(): m for m in ALL_METRICS.values() if m.namespace == alarm.namespace}
    names = [name for query in queries for name in mql.metric_names(query)]
    return [known[name] for name in names] if known.keys() >= set(names) else list(known.values())


def in_reach(alarm: Alarm, instances: Iterable[Instance], fleet: Fleet) -> list[Instance]:
    """This returns the instances whose metrics one of the alarm's rules is known to select."""
    # OCI's compute metrics are in no resource group.
    if not alarm.on_compute or alarm.resource_group:
        return []
    compartments = {alarm.metric_compartment_id}
    if alarm.subtree:
        # OCI allows this only from the tenancy, so it reaches every compartment.
        compartments |= set(fleet.compartments)
    # OCI ignores a filter on a dimension that the metric does not have.
    known = _DIMENSIONS.keys() & map(str.lower, NAMESPACES[alarm.namespace].dimensions or _DIMENSIONS)
    queries = {alarm.query, *alarm.queries}
    metrics = _metrics_in(alarm, queries)
    selectors = [
        [_filter_test(each) for each in filters if each.dimension in known]
        for query in queries
        for filters in mql.filters(query)
    ]
    return [
        instance
        for instance in instances
        if instance.compartment_id in compartments
        and instance.region == alarm.region
        and (not metrics or any(metric.applies_to(instance) for metric in metrics))
        and any(all(test(instance) for test in tests) for tests in selectors)
    ]


def covered(alarm: Alarm, instances: Iterable[Instance], fleet: Fleet) -> list[Instance]:
    """An alarm covers the instances for which it could fire: it is enabled, and they post what it reads."""
    reached = in_reach(alarm, instances, fleet) if alarm.enabled else []
    return [instance for instance in reached if instance.monitoring or not NAMESPACES[alarm.namespace].agent]


def firing(alarms: Iterable[Alarm], instances: Mapping[str, Instance], fleet: Fleet) -> list[Firing]:
    """This returns the firing alarms that concern `instances`, which are keyed by OCID.

    A question about every running instance also gets what fires on an unknown or departed one.
    """
    whole_fleet = all(i.id in instances for i in fleet.instances.values() if i.running)
    found = []
    for alarm in alarms:
        named = [
            Firing(_as_triggered_on(alarm, i), instances.get(i), at) for i, at in alarm.firing_on.items()
        ]
        found += [f for f in named if f.instance]
        if alarm.firing_since and all(gravity(f.alarm) < gravity(alarm) for f in named):
            suspects = _suspects(alarm, alarm.firing_since, fleet)
            if any(i.id in instances for i in suspects) or (whole_fleet and (alarm.on_compute or named)):
                is_certain = len(suspects) == 1 and not named and _is_all_in_view(alarm, fleet)
                instance = instances.get(suspects[0].id) if is_certain else None
                found.append(Firing(alarm, instance, alarm.firing_since))
        elif whole_fleet and named:
            foremost = max(named, key=lambda f: (urgency(f.alarm), bool(f.instance), -f.since.timestamp()))
            if foremost.instance is None:
                found.append(foremost)
    return found


def _as_triggered_on(alarm: Alarm, ocid: str) -> Alarm:
    return replace(alarm, **asdict(alarm.triggers[ocid])) if ocid in alarm.triggers else alarm


def _suspects(alarm: Alarm, since: datetime, fleet: Fleet) -> list[Instance]:
    """These instances could have set it off. An alarm on absence fires for a while after one has gone."""
    earliest = since - mql.absence_period(alarm.query) - mql.longest_interval(alarm.query)
    present = (i for i in fleet.instances.values() if i.gone_by is None or i.gone_by > earliest)
    return in_reach(replace(alarm, subtree=alarm.subtree is not False), present, fleet)


def _is_all_in_view(alarm: Alarm, fleet: Fleet) -> bool:
    """This says whether the fleet has every instance that the alarm may watch."""
    pinned = {
        next((each.value for each in filters if each[:2] == ("resourceid", "=")), None)
        for filters in mql.filters(alarm.query)
    }
    if len(pinned) == 1 and None not in pinned:
        return True
    gaps = [gap for gap in fleet.gaps if gap.region in ("", alarm.region)]
    if alarm.subtree is not False:
        return bool(fleet.tenancy_id) and not gaps
    return all(
        gap.compartment not in ("", fleet.compartments.get(alarm.metric_compartment_id)) for gap in gaps
    )


def _filter_test(given: mql.Filter) -> Callable[[Instance], bool]:
    read, pattern = _DIMENSIONS[given.dimension], re.escape(given.value)
    if "~" in given.operator:
        pattern = pattern.replace(r"\*", ".*").replace(r"\|", "|")
    matcher = re.compile(pattern, re.IGNORECASE | re.DOTALL)
    return lambda instance: bool(matcher.fullmatch(read(instance))) != given.operator.startswith("!")
