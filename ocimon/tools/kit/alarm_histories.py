"""This module finds when the alarms that watch some resources fired and cleared, in few requests."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from ocimon.analysis.alarms import watched_services
from ocimon.analysis.coverage import Coverage
from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm, gravity
from ocimon.catalog.change import Transition
from ocimon.catalog.fleet import Fleet, Gap, Place, Resource, distinct
from ocimon.core.threads import in_parallel
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.snapshot import Snapshot
from ocimon.tools.kit import caveats
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Caveat

MOST_ALARMS = 20
"""Each alarm's history takes a request."""
_SAME_MOMENT = 10 * MINUTE
"""An alarm's history and the state of one of its streams may date one firing this far apart."""


@dataclass(frozen=True)
class AlarmChange:
    alarm: Alarm
    transition: Transition
    resource: Resource | None
    """OCI names it only while the alarm still fires there. Otherwise it is known if no other is watched."""
    may_be_elsewhere: bool = False


def alarm_changes(
    context: Context, resources: Sequence[Resource], places: Collection[Place], window: Window
) -> tuple[list[AlarmChange], list[Gap], list[Caveat]]:
    """An alarm concerns the resources that it watches, and the place whose metrics it reads."""
    snapshot, asked = context.snapshot, {resource.id for resource in resources}
    regions = {"", *(one.region for one in resources), *(place.region for place in places)}
    listing, fleet = snapshot.alarms(), snapshot.fleet
    instances = Coverage((i for i in fleet.instances.values() if i.existed_in(window)), fleet)
    concerning = []
    for alarm in listing.alarms:
        if alarm.region in regions and (_may_have_changed(alarm, window) or _firing_on(alarm)):
            watched = _watched(alarm, fleet, instances)
            if watched & asked or (alarm.region, alarm.metric_compartment_id) in places:
                concerning.append((alarm, watched))
    changed = [alarm for alarm, _watched in concerning if _may_have_changed(alarm, window)]
    changed.sort(key=lambda alarm: (-gravity(alarm), alarm.name, alarm.id))
    read = changed[:MOST_ALARMS]
    outcomes = in_parallel(lambda alarm: snapshot.alarm_history(alarm, window), read)
    histories = {a.id: one for a, one in zip(read, outcomes, strict=True) if not isinstance(one, Gap)}
    found: list[AlarmChange] = []
    for alarm, watched in concerning:
        transitions = histories[alarm.id].transitions if alarm.id in histories else ()
        is_local = (alarm.region, alarm.metric_compartment_id) in places and alarm.subtree is False
        own = asked | watched if is_local else asked
        found += _placed(snapshot, alarm, transitions, watched, own, window)
    limits = [caveats.too_many_alarms(MOST_ALARMS, len(changed))] if len(changed) > MOST_ALARMS else []
    if cuts := [history.cut_before for history in histories.values() if history.cut_before]:
        limits.append(caveats.too_many_transitions(context.time(max(cuts))))
    gaps = [gap for gap in listing.gaps if gap.region in regions]
    return found, [*gaps, *distinct(one for one in outcomes if isinstance(one, Gap))], limits


def _may_have_changed(alarm: Alarm, window: Window) -> bool:
    return alarm.changed_at is None or alarm.changed_at >= window.start


def _placed(
    snapshot: Snapshot,
    alarm: Alarm,
    transitions: Sequence[Transition],
    watched: set[str],
    asked: set[str],
    window: Window,
) -> Iterator[AlarmChange]:
    """Where the alarm still fires on a resource, that dates and places the firing better than its history."""
    resources = snapshot.fleet.resources
    named = {ocid: since for ocid, since in _firing_on(alarm).items() if ocid in resources}
    for ocid, time in named.items():
        if ocid in asked and window.start <= time <= window.end:
            yield AlarmChange(alarm, Transition(time, "alarm_fired"), resources[ocid])
    # One that watches a subtree, or a group of resources as one, may see more than the fleet has.
    is_lone = len(watched) == 1 and alarm.subtree is False and mql.keeps_instances_apart(alarm.query)
    lone = resources.get(min(watched)) if is_lone else None
    for transition in transitions:
        if not (_is_this_firing(alarm, transition) and _is_near(transition.time, named.values())):
            yield AlarmChange(alarm, transition, lone, may_be_elsewhere=not watched <= asked)
    # The history can lag behind the status, or may not have been read.
    since, fired = alarm.firing_since, [each.time for each in transitions if each.type == "alarm_fired"]
    if since and not named and window.start <= since <= window.end and not _is_near(since, fired):
        yield AlarmChange(alarm, Transition(since, "alarm_fired"), lone, not watched <= asked)


def _is_this_firing(alarm: Alarm, transition: Transition) -> bool:
    since = alarm.firing_since
    return transition.type == "alarm_fired" and since is not None and transition.time >= since - MINUTE


def _is_near(moment: datetime, others: Collection[datetime]) -> bool:
    return any(abs(moment - other) <= _SAME_MOMENT for other in others)


def _watched(alarm: Alarm, fleet: Fleet, instances: Coverage) -> set[str]:
    """These are the OCIDs of all that an alarm watches, or fires on."""
    if alarm.on_compute:
        placed = instances.placed(alarm, alarm.subtree is not False)
        watched = instances.among(instances.selected(alarm) & placed)
    else:
        watched = watched_services(alarm, fleet)
    return {one.id for one in watched} | _firing_on(alarm).keys()


def _firing_on(alarm: Alarm) -> dict[str, datetime]:
    return {**alarm.firing_on, **alarm.firing_on_others}
