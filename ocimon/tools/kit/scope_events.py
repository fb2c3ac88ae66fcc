"""This module gathers the events of a whole scope, including those of resources that the fleet never knew."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocimon.catalog.fleet import INSTANCE, UNLISTED, Place, Resource
from ocimon.catalog.metric import CPU
from ocimon.core.times import HOUR, RETENTION, STALE_AFTER, Window
from ocimon.metrics.history import history
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Events, events_in
from ocimon.tools.kit.scoping import Selection, conditions
from ocimon.tools.kit.selection import compartment_paths, regions

_MOST_LIVES = 500
"""The metrics of up to this many departed instances are read to date their coming and going."""


def scope_events(context: Context, selection: Selection, window: Window, alarms: bool = True) -> Events:
    resources, places = selection.instances, _places(context, selection)
    unread = context.snapshot.changes(places | set(map(Place.of, resources)), window).unread
    departed = [one for one in resources if one.kind == INSTANCE and one.gone_by and Place.of(one) in unread]
    if 0 < len(departed) <= _MOST_LIVES:
        dated = {one.id: one for one in _dated(context, departed, window)}
        resources = [dated.get(one.id, one) for one in resources]
    return events_in(context, resources, window, places=places, alarms=alarms)


def _places(context: Context, selection: Selection) -> set[Place]:
    """A scope that gives no more than a region and a compartment means whatever is there."""
    fleet, scope = context.fleet, selection.scope
    is_narrowed = scope.within == "previous" or scope.exclude or getattr(scope, "kind", None)
    if is_narrowed or conditions(scope).keys() - {"region", "compartment"}:
        return set()
    paths = compartment_paths(fleet, scope.compartment or "root")
    return {
        Place(region, ocid)
        for region in (regions(fleet, scope.region) if scope.region else fleet.regions)
        for ocid, path in fleet.compartments.items()
        if path in paths
    }


def _dated(context: Context, departed: Sequence[Resource], window: Window) -> Iterator[Resource]:
    """The inventory knows such a life only to the hour or the day, or by when it noticed the end."""
    now = context.snapshot.as_of
    around = Window(max(window.start - HOUR, now - RETENTION), min(window.end + HOUR, now))
    past = history(context.snapshot, CPU, around, departed, peaks="never")
    for one in (one for one in departed if one.id not in past.unread):
        if len(heard := past.mean[one.id].dropna().index):
            came, gone = heard[0].to_pydatetime() - past.step, heard[-1].to_pydatetime()
            if gone < around.end - STALE_AFTER:
                yield replace(one, state=UNLISTED, came_after=came, gone_by=gone)
            elif one.state == UNLISTED:
                yield replace(one, came_after=came, gone_by=None)
