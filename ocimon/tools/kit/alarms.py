"""This module finds the firing alarms that concern a scope, for any tool or page that shows them."""

from collections.abc import Sequence

from ocimon.analysis.alarms import Firing, firing
from ocimon.catalog.alarm import Alarm, gravity
from ocimon.catalog.fleet import Gap, Resource
from ocimon.core.i18n import N_, _
from ocimon.core.times import Window
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Mark
from ocimon.tools.kit.scoping import Selection, conditions
from ocimon.tools.kit.selection import compartment_paths, regions
from ocimon.tools.kit.terms import term

_MOST_MARKS = 10
_FIRING = N_('Alarm "{name}" ({severity}) has been firing since {when}.')
_FIRING_UNPLACED = N_('Alarm "{name}" ({severity}) has been firing since {when}, and names no instance.')


def firing_on(context: Context, instances: Sequence[Resource]) -> list[Firing]:
    """The most severe alarms come first, and of those the newest."""
    fired = firing(context.snapshot.alarms().alarms, {i.id: i for i in instances}, context.fleet)
    return sorted(fired, key=lambda f: (-gravity(f.alarm), -f.since.timestamp()))


def firing_on_other_resources(context: Context, selection: Selection) -> list[Firing]:
    """An alarm on a database or a load balancer concerns whoever asks about the place that it is in."""
    fleet, scope = context.fleet, selection.scope
    if scope.within == "previous" or conditions(scope).keys() - {"region", "compartment"}:
        return []
    return [
        Firing(alarm, None, alarm.firing_since)
        for alarm in context.snapshot.alarms().alarms
        if alarm.firing_since and not (alarm.on_compute or alarm.firing_on)
        if not scope.region or alarm.region in regions(fleet, scope.region)
        if not scope.compartment
        or fleet.compartments.get(alarm.metric_compartment_id) in compartment_paths(fleet, scope.compartment)
    ]


def alarm_gaps(context: Context, selection: Selection) -> list[Gap]:
    """An alarm can live in any compartment of its region, so one that is hidden may watch anything there."""
    in_scope = {"", *(instance.region for instance in selection.instances)} if selection.instances else ()
    return [gap for gap in context.snapshot.alarms().gaps if gap.region in in_scope or not selection.words]


def alarm_marks(context: Context, instances: Sequence[Resource], window: Window) -> list[Mark]:
    """There is a mark for each alarm that is firing on these instances and began by the window's end."""
    fired = [f for f in firing_on(context, instances) if f.instance and f.since <= window.end]
    return [
        Mark(label=firing_title(context, f), start=max(f.since, window.start), end=window.end)
        for f in fired[:_MOST_MARKS]
    ]


def describe_firing(alarm: Alarm, when: str, *, on_instance: bool) -> str:
    message = _FIRING if on_instance else _FIRING_UNPLACED
    return _(message, name=alarm.name, severity=term("severity", alarm.severity), when=when)


def firing_title(context: Context, fired: Firing) -> str:
    if fired.instance is None:
        return _("{alarm} (no instance is known)", alarm=fired.alarm.name)
    return _("{alarm} on {label}", alarm=fired.alarm.name, label=context.fleet.labels[fired.instance.id])
