"""This module gathers what happened to some resources: what was changed, by whom, and which alarms fired."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ocimon.catalog.change import AUDIT_LAG, OF_A_COMPARTMENT, Change, Changes, ChangeType
from ocimon.catalog.fleet import UNLISTED, Gap, Place, Resource
from ocimon.core.i18n import N_, _
from ocimon.core.times import STALE_AFTER, Window
from ocimon.tools.kit import caveats
from ocimon.tools.kit import event_wording as wording
from ocimon.tools.kit.alarm_histories import AlarmChange, alarm_changes
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Caveat, Fact, Mark
from ocimon.tools.kit.terms import term

MOST_MARKS = 4
_AT = N_("At {time}: {event}")
_ROUTINE = ("launch", "termination", "scale_out", "scale_in", "update", "maintenance_notice")
"""A pool can make hundreds of these, so they give way to the others where there is room for few."""


@dataclass(frozen=True, kw_only=True)
class Event:
    time: datetime
    type: str
    """It is a ChangeType, the type of a Transition, `finding_began` or `finding_ended`."""
    source: str
    """It is `audit`, `inventory`, `alarm` or `finding`."""
    id: str | None
    """This is the resource's OCID, if it is known. The fleet lacks some, such as a deployment's."""
    name: str
    compartment: str
    region: str
    actor: str = ""
    failed: bool = False
    title: str
    """These few words label a mark."""
    text: str
    """This sentence names the resource and the actor, but not the time."""
    nameless: str
    """This is `text` without the label of a resource that the fleet has."""

    @property
    def is_routine(self) -> bool:
        return self.type in _ROUTINE


@dataclass(frozen=True)
class Events:
    """Give `gaps` and `caveats` to `Context.result`."""

    events: Sequence[Event]
    """The oldest is first."""
    gaps: Sequence[Gap]
    caveats: Sequence[Caveat]
    audited: bool
    """Audit could be read wherever the resources are."""


def events_in(
    context: Context,
    resources: Sequence[Resource],
    window: Window,
    *,
    alarms: bool = True,
    places: Collection[Place] = (),
) -> Events:
    """These events concern the resources, or anything at all in `places`.

    Changes take one request a region and no metrics. Each alarm that changed takes one more.
    """
    window = Window(window.start, min(window.end, context.snapshot.as_of))
    homes = {Place.of(resource) for resource in resources}
    changes = context.snapshot.changes(homes.union(places), window)
    ids = {resource.id for resource in resources}
    events = [
        _changed(context, change)
        for change in changes.found
        if change.resource_id in ids
        or change.type in OF_A_COMPARTMENT
        or Place(change.region, change.compartment_id) in places
    ]
    for resource in (one for one in resources if Place.of(one) in changes.unread):
        events += (
            one for one in _listed(context, resource, window) if window.start <= one.time <= window.end
        )
    gaps, limits = list(changes.gaps), _limits(context, changes, homes.union(places), window)
    if alarms:
        found, alarm_gaps, alarm_limits = alarm_changes(context, resources, places, window)
        events += (_alarmed(context, each) for each in found)
        gaps, limits = gaps + alarm_gaps, limits + alarm_limits
    return Events(in_order(events), gaps, limits, audited=not changes.unread)


def in_order(events: Iterable[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.time, event.name, event.type))


def foremost(events: Sequence[Event], most: int) -> list[Event]:
    """These are the newest events in order of time, with routine ones only where there is room."""
    return in_order(sorted(events, key=lambda event: (not event.is_routine, event.time), reverse=True)[:most])


def event_sentence(context: Context, event: Event) -> str:
    return _(_AT, time=context.time(event.time), event=event.text)


def event_fact(context: Context, event: Event) -> Fact:
    label = context.fleet.labels.get(event.id or "", "")
    text = _(_AT, time=context.time(event.time), event=event.nameless)
    return Fact(about=label, id=event.id if label else None, text=text)


def event_marks(events: Iterable[Event], window: Window | None = None, most: int = MOST_MARKS) -> list[Mark]:
    """A few events become moments on a chart of the window. A call that failed changed nothing."""
    shown = [e for e in events if not e.failed and (window is None or window.start <= e.time <= window.end)]
    return [Mark(label=event.title, start=event.time, kind="event") for event in foremost(shown, most)]


def _limits(context: Context, changes: Changes, places: set[Place], window: Window) -> list[Caveat]:
    limits = []
    if changes.denials:
        limits.append(caveats.audit_denied(changes.denials, everywhere=changes.unread >= places))
    if changes.cut_before:
        limits.append(caveats.too_many_changes(context.time(changes.cut_before)))
    if window.end > context.snapshot.as_of - AUDIT_LAG and places - changes.unread:
        limits.append(caveats.audit_lags())
    return limits


def _changed(context: Context, change: Change, source: str = "audit") -> Event:
    fleet = context.fleet
    known, what = fleet.resources.get(change.resource_id), change.type
    # Audit calls a resize an update, as it does a new tag.
    if (
        what == "update"
        and known
        and known.resized
        and change.time <= known.resized <= change.time + AUDIT_LAG
    ):
        what = "resize"
    name = known.name if known else change.resource_name or _unnamed(change.resource_id)
    title = wording.change_title(what, fleet.labels[known.id] if known else name and wording.quoted(name))
    actor = fleet.labels.get(change.actor, change.actor)  # An instance acts under its OCID.
    return Event(
        time=change.time,
        type=what,
        source=source,
        id=change.resource_id or None,
        name=name,
        compartment=fleet.compartments.get(change.compartment_id, ""),
        region=change.region,
        actor=actor,
        failed=change.failed,
        title=title,
        text=wording.change_sentence(title, actor, change.failed),
        nameless=wording.change_sentence(
            wording.change_title(what) if known else title, actor, change.failed
        ),
    )


def _unnamed(ocid: str) -> str:
    return f"…{ocid[-8:]}" if ocid else ""


def _listed(context: Context, resource: Resource, window: Window) -> Iterator[Event]:
    """Without Audit, the inventory tells what came, went or was resized, but not who did it."""

    def event(time: datetime, what: ChangeType, sighting: wording.Sighting | None = None) -> Event:
        exact = _changed(context, Change(time, what, *Place.of(resource), resource.id), "inventory")
        if sighting is None:
            return exact
        text = wording.sighting_sentence(sighting, context.fleet.labels[resource.id])
        return replace(exact, text=text, nameless=wording.sighting_sentence(sighting))

    # Metrics are read from the window's start up to now, so a life that reaches either may go beyond.
    if resource.created:
        yield event(resource.created, "launch")
    elif resource.came_after and resource.came_after > window.start:
        yield event(resource.came_after, "launch", "appeared")
    if resource.resized:
        yield event(resource.resized, "resize", "found_resized")
    if resource.gone_by and resource.state != UNLISTED:
        yield event(resource.gone_by, "termination", "found_terminated")
    elif resource.gone_by and resource.gone_by < context.snapshot.as_of - STALE_AFTER:
        yield event(resource.gone_by, "termination", "vanished")


def _alarmed(context: Context, change: AlarmChange) -> Event:
    alarm, resource, fleet = change.alarm, change.resource, context.fleet
    title = wording.alarm_title(change.transition.type, alarm.name)
    label = fleet.labels[resource.id] if resource else ""
    severity = term("severity", alarm.triggers.get(resource.id if resource else "", alarm).severity)
    return Event(
        time=change.transition.time,
        type=change.transition.type,
        source="alarm",
        id=resource.id if resource else None,
        name=resource.name if resource else alarm.name,
        compartment=resource.compartment
        if resource
        else fleet.compartments.get(alarm.metric_compartment_id, ""),
        region=alarm.region,
        title=title,
        text=wording.alarm_sentence(title, severity, label, change.may_be_elsewhere),
        nameless=wording.alarm_sentence(title, severity, "", change.may_be_elsewhere and not label),
    )
