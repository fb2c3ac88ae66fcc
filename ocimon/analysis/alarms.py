"""This module works out what an alarm's rule is, and on which instances it fires."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from ocimon.analysis.coverage import Coverage, metrics_in
from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm, gravity, urgency
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.metric import CPU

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
    instance: Resource | None
    """This is None where it is unknown which instance set the alarm off, or that one was not asked about."""
    since: datetime


def metric_of(alarm: Alarm) -> Metric:
    """An alarm is charted by the first metric that its query names, or else by CPU."""
    return next((metric for metric in metrics_in(alarm, [alarm.query]) if not metric.internal), CPU)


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


def _suspects(alarm: Alarm, since: datetime, fleet: Fleet) -> list[Resource]:
    """These instances could have set it off. An alarm on absence fires for a while after one has gone."""
    earliest = since - mql.absence_period(alarm.query) - mql.longest_interval(alarm.query)
    present = Coverage(
        (i for i in fleet.instances.values() if i.gone_by is None or i.gone_by > earliest), fleet
    )
    return present.among(present.selected(alarm) & present.placed(alarm, alarm.subtree is not False))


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
