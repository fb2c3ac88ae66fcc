"""This module works out what an alarm's rule is, and on which resources it fires."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from ocimon.analysis.coverage import Coverage, metrics_in
from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm, gravity, urgency
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import CPU, HYPERVISOR_CPU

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
    """Its severity, query and suppression are those that hold for this resource."""
    instance: Resource | None
    """It may be a service. It is None where what set the alarm off is unknown, or was not asked about."""
    since: datetime


def metric_of(alarm: Alarm, on: Resource | None = None) -> Metric:
    """An alarm is charted by the first metric that its query names, or else by CPU or a service's first."""
    if on and on.kind != INSTANCE:
        named = (metric for metric in alarm.metrics if metric.kind == on.kind)
        return next(named, RESOURCE_KINDS[on.kind].main_metrics[0])
    return next((metric for metric in metrics_in(alarm, [alarm.query]) if not metric.internal), CPU)


def reads(alarm: Alarm, metric: Metric) -> bool:
    """This is whether the rule in force names the metric. The hypervisor's CPU counts as CPU."""
    names = mql.metric_names(alarm.query)
    named = [one for one in alarm.metrics if one.oci_name.lower() in names]
    return metric in named or (metric == CPU and HYPERVISOR_CPU in named)


def level_of(alarm: Alarm) -> AlarmLevel | None:
    """This reads a query that compares one statistic of one metric with a number, and no other."""
    found, metrics = _LEVEL.fullmatch(alarm.query.strip()), metrics_in(alarm, [alarm.query])
    # OCI's own figure for a rate is a running count, which is not in the metric's unit.
    if not found or len(metrics) != 1 or metrics[0].unit not in ("%", "") or metrics[0].internal:
        return None
    return AlarmLevel(metrics[0], found["statistic"], found["operator"], float(found["threshold"]))


def firing(alarms: Iterable[Alarm], instances: Mapping[str, Resource], fleet: Fleet) -> list[Firing]:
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
        if alarm.firing_on_others and not named:
            continue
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


def firing_elsewhere(alarm: Alarm, fleet: Fleet) -> list[Firing]:
    """An alarm fires once on each known service, and once more if on anything else that is no instance."""
    if alarm.firing_on_others:
        named = [
            Firing(_as_triggered_on(alarm, ocid), fleet.services.get(ocid), at)
            for ocid, at in alarm.firing_on_others.items()
        ]
        unknown = [f for f in named if not f.instance]
        unknown.sort(key=lambda f: (urgency(f.alarm), -f.since.timestamp()))
        return [*(f for f in named if f.instance), *unknown[-1:]]
    if not alarm.firing_since or alarm.on_compute or alarm.firing_on:
        return []
    suspects = suspected_services(alarm, fleet)
    is_certain = len(suspects) == 1 and (_pinned(alarm) or _watches_only_the_known(alarm, fleet))
    return [Firing(alarm, suspects[0] if is_certain else None, alarm.firing_since)]


def suspected_services(alarm: Alarm, fleet: Fleet) -> list[Resource]:
    """These known services could have set off an alarm that names no resource."""
    return [] if alarm.firing_on_others else watched_services(alarm, fleet)


def watched_services(alarm: Alarm, fleet: Fleet) -> list[Resource]:
    if pinned := _pinned(alarm):
        return [fleet.services[pinned]] if pinned in fleet.services else []
    placed = {
        ocid: service
        for ocid, service in fleet.services.items()
        if service.kind in alarm.kinds and service.region == alarm.region and service.state != "TERMINATED"
        if alarm.subtree is not False or service.compartment_id == alarm.metric_compartment_id
    }

    def selects(filters: list[mql.Filter], ocid: str) -> bool:
        on_id = (each for each in filters if each.dimension == alarm.id_dimension.lower())
        return all(any(each.named([ocid])) != each.operator.startswith("!") for each in on_id)

    selectors = mql.filters(alarm.query)
    return [one for ocid, one in placed.items() if any(selects(filters, ocid) for filters in selectors)]


def _watches_only_the_known(alarm: Alarm, fleet: Fleet) -> bool:
    """An alarm on absence may be of a service that is gone, and a subtree may reach past what is watched."""
    searched = all(gap.region not in ("", alarm.region) for gap in fleet.service_gaps)
    in_view = alarm.subtree is False or bool(fleet.tenancy_id and not fleet.gaps)
    return searched and in_view and not mql.absence_period(alarm.query)


def _pinned(alarm: Alarm) -> str:
    """This is the OCID, in lower case, to which every metric of the query is limited, if there is one."""
    equals = {(alarm.id_dimension.lower(), operator) for operator in ("=", "==")}
    pinned = {
        next((each.value.lower() for each in filters if each[:2] in equals), "")
        for filters in mql.filters(alarm.query)
    }
    return pinned.pop() if len(pinned) == 1 else ""


def _as_triggered_on(alarm: Alarm, ocid: str) -> Alarm:
    return replace(alarm, **asdict(alarm.triggers[ocid])) if ocid in alarm.triggers else alarm


def _suspects(alarm: Alarm, since: datetime, fleet: Fleet) -> list[Resource]:
    """These instances could have set it off. An alarm on absence fires for a while after one has gone."""
    earliest = since - mql.absence_period(alarm.query) - mql.longest_interval(alarm.query)
    present = Coverage(
        (i for i in fleet.instances.values() if i.gone_by is None or i.gone_by > earliest), fleet
    )
    return present.among(present.selected(alarm) & present.placed(alarm, alarm.subtree is not False))


def _is_all_in_view(alarm: Alarm, fleet: Fleet) -> bool:
    """This says whether the fleet has every instance that the alarm may watch."""
    if _pinned(alarm):
        return True
    gaps = [gap for gap in fleet.gaps if gap.region in ("", alarm.region)]
    if alarm.subtree is not False:
        return bool(fleet.tenancy_id) and not gaps
    return all(
        gap.compartment not in ("", fleet.compartments.get(alarm.metric_compartment_id)) for gap in gaps
    )
