"""This module finds the firing alarms that concern a scope, for any tool or page that shows them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from ocimon.analysis.alarms import Firing, firing, firing_elsewhere, reads, suspected_services
from ocimon.catalog.alarm import GRAVE, Alarm, gravity
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Gap, Resource, gaps_about
from ocimon.core.i18n import N_, _
from ocimon.core.times import Window
from ocimon.tools.kit.caveats import unread
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Caveat, Column, Mark, Row
from ocimon.tools.kit.scoping import Selection, conditions
from ocimon.tools.kit.selection import compartment_paths, regions
from ocimon.tools.kit.terms import term

_MOST_MARKS = 10
_FIRING = N_('Alarm "{name}" ({severity}) has been firing since {when}.')
_FIRING_UNPLACED = N_('Alarm "{name}" ({severity}) has been firing since {when}, and names no instance.')


def firing_on(context: Context, resources: Sequence[Resource]) -> list[Firing]:
    """The most severe alarms come first, and of those the newest."""
    alarms, fleet = context.snapshot.alarms().alarms, context.fleet
    instances = {one.id: one for one in resources if one.kind == INSTANCE}
    services = {one.id for one in resources} - instances.keys()
    fired = firing(alarms, instances, fleet) if instances or not services else []
    elsewhere = (f for alarm in alarms for f in firing_elsewhere(alarm, fleet)) if services else ()
    return _ranked([*fired, *(f for f in elsewhere if f.instance and f.instance.id in services)])


def firing_by(context: Context, resources: Sequence[Resource], end: datetime) -> list[Firing]:
    """These alarms name one of the resources, and had begun by `end`."""
    return [fired for fired in firing_on(context, resources) if fired.instance and fired.since <= end]


def firing_on_instances(context: Context, selection: Selection) -> list[Firing]:
    instances = [one for one in selection.instances if one.kind == INSTANCE]
    is_about_them = instances or (INSTANCE in selection.scope.kinds and not selection.named)
    return firing_on(context, instances) if is_about_them else []


def firing_on_other_resources(context: Context, selection: Selection) -> list[Firing]:
    """These fire on the scope's services, or may do so, or on something else in the place that it names."""
    fleet, scope = context.fleet, selection.scope
    chosen = {one.id for one in selection.instances}
    is_place = scope.within != "previous" and conditions(scope).keys() <= {"region", "compartment"}

    def is_in_place(region: str, compartment_id: str, subtree: bool | None = False) -> bool:
        if not is_place or (scope.region and region not in regions(fleet, scope.region)):
            return False
        paths = compartment_paths(fleet, scope.compartment) if scope.compartment else None
        return paths is None or subtree is not False or fleet.compartments.get(compartment_id) in paths

    found = []
    for fired in (f for alarm in context.snapshot.alarms().alarms for f in firing_elsewhere(alarm, fleet)):
        alarm, service = fired.alarm, fired.instance
        if service is None:
            is_of_kind = INSTANCE in scope.kinds or not alarm.kinds.isdisjoint(scope.kinds)
            is_near = is_of_kind and is_in_place(alarm.region, alarm.metric_compartment_id, alarm.subtree)
            if is_near or any(one.id in chosen for one in suspected_services(alarm, fleet)):
                found.append(fired)
        elif service.id in chosen:
            found.append(fired)
        elif scope.kinds == (INSTANCE,) and is_in_place(service.region, service.compartment_id):
            # An answer about instances has no row for the service, but must not pass over its alarm.
            found.append(replace(fired, instance=None))
    return _ranked(found)


def _ranked(fired: Iterable[Firing]) -> list[Firing]:
    return sorted(fired, key=lambda f: (-gravity(f.alarm), -f.since.timestamp()))


def unsearched(context: Context, selection: Selection) -> list[Caveat]:
    """Services may be missing from a scope of every kind. One of services alone has that among its gaps."""
    scope = selection.scope
    could_have_some = conditions(scope).keys() <= {"instances", "region", "compartment", "tag"}
    if len(scope.kinds) == 1 or selection.named or scope.within == "previous" or not could_have_some:
        return []
    wanted = regions(context.fleet, scope.region) if scope.region else context.fleet.regions
    gaps = (gap for gap in context.snapshot.service_gaps if gap.region in ("", *wanted))
    return [
        c.model_copy(update={"kind": "unseen"}) for c in unread(gaps_about("services", gaps, selection.gaps))
    ]


def resource_column(context: Context, rows: Sequence[Row]) -> Column:
    if any(row["id"] in context.fleet.services for row in rows):
        return Column(key="label", title=_("Resource"))
    return context.column("instance")


def alarm_gaps(context: Context, selection: Selection) -> list[Gap]:
    """An alarm can live in any compartment of its region, so one that is hidden may watch anything there."""
    in_scope = {"", *(instance.region for instance in selection.instances)} if selection.instances else ()
    return [gap for gap in context.snapshot.alarms().gaps if gap.region in in_scope or not selection.words]


def alarm_marks(
    context: Context, instances: Sequence[Resource], window: Window, metric: Metric | None = None
) -> list[Mark]:
    """There is a mark for each alarm that is firing on these instances and began by the window's end.

    Given a metric, only the alarms that read it are marked.
    """
    fired = [f for f in firing_by(context, instances, window.end) if metric is None or reads(f.alarm, metric)]
    return [alarm_mark(context, f, window) for f in fired[:_MOST_MARKS]]


def alarm_mark(context: Context, fired: Firing, window: Window) -> Mark:
    return Mark(
        label=f"{firing_title(context, fired)} ({term('severity', fired.alarm.severity)})",
        start=max(fired.since, window.start),
        end=window.end,
        kind="critical_alarm" if gravity(fired.alarm) >= GRAVE else "alarm",
    )


def describe_firing(alarm: Alarm, when: str, *, on_instance: bool) -> str:
    message = _FIRING if on_instance else _FIRING_UNPLACED
    return _(message, name=alarm.name, severity=term("severity", alarm.severity), when=when)


def firing_title(context: Context, fired: Firing) -> str:
    if fired.instance is None:
        return _("{alarm} (no instance is known)", alarm=fired.alarm.name)
    return _("{alarm} on {label}", alarm=fired.alarm.name, label=context.fleet.labels[fired.instance.id])
