"""The FleetTracker follows the fleet as instances appear, move, resize and go."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from ocimon.catalog.fleet import GROUPS, UNLISTED, Fleet, Gap, Resource, nickname
from ocimon.core.i18n import _, sentences
from ocimon.core.threads import Job, Urgency
from ocimon.core.times import FIVE_MINUTES, MINUTE, RETENTION, Window, is_recent
from ocimon.metrics.lookup import Lookup
from ocimon.sources.protocol import Details, MetricReply, MetricRequest, Source, SourceError

_RELIST_EVERY = FIVE_MINUTES
_TOO_OLD = 3 * _RELIST_EVERY
"""No answer rests on a listing of this age, as there is after a sleep."""
_CHEAP_TO_LIST = 64
_DETAILS_EVERY = 30 * MINUTE
_OKE_FIELDS = ("cluster_id", "cluster", "node_pool_id", "node_pool")
_WORKER_STEM = re.compile(r"oke-c\w+-n\w+-")


class FleetTracker:
    """Its fleet is the source's listing, plus what only earlier listings and metrics reveal."""

    def __init__(self, source: Source, saved: Fleet | None = None) -> None:
        self.fleet = saved or Fleet({}, {}, ())
        self._source = source
        self._lock = threading.Lock()
        self._listed: datetime | None = None
        self._streams_read_to: dict[str, datetime] = {}
        """This is where each OCID's newest stream ends. An older stream may have an older name or pool."""
        self._details = Details()
        self._alarms_read: frozenset[str] = frozenset()
        self.searched_regions: set[str] = set()
        """The services of these regions have been found at least once."""
        self._listing = Job("ocimon-listing")
        self.detail_lookup = Lookup("ocimon-details", self._look_up_details, _DETAILS_EVERY)
        self.service_lookup = Lookup("ocimon-services", self._look_up_services, _RELIST_EVERY)

    def keep_listed(self, now: datetime, in_background: bool) -> None:
        """A background refresh waits only for a listing that it cannot do without."""
        if self._listed is None or not is_recent(self._listed, now, _TOO_OLD):
            if self._listing.is_running:
                self._start_listing(now, Urgency.REFRESH).result()
            self._relist(now, self._source.first_inventory)
        # A gap may close any minute; but it may also never, and a big tenancy is costly to list.
        elif not is_recent(
            self._listed, now, MINUTE if self.fleet.gaps and self._is_small else _RELIST_EVERY
        ):
            self.relist(now, may_wait=not in_background)

    def relist(self, now: datetime, may_wait: bool = True) -> None:
        """A large tenancy is listed in the background, unless its listing of this minute has proved wrong."""
        if may_wait and (self._is_small or (now == self._listed and not self.fleet.provisional)):
            self._start_listing(now, Urgency.REFRESH).result()
        else:
            self._start_listing(now, Urgency.BACKFILL)

    def complete(self, now: datetime) -> Future[None]:
        """The full listing follows a provisional one. Questions wait for it, so it is as urgent as they."""

        def work() -> None:
            if self.fleet.provisional:
                self._relist(now, self._source.inventory)

        return self._listing.start(work, Urgency.QUESTION)

    def _start_listing(self, now: datetime, urgency: Urgency) -> Future[None]:
        if self.fleet.provisional:
            return self.complete(now)
        return self._listing.start(lambda: self._relist(now, self._source.inventory), urgency)

    @property
    def _is_small(self) -> bool:
        return len(self.fleet.compartments) * len(self.fleet.regions) <= _CHEAP_TO_LIST

    def may_have_missed(self, unlisted: Iterable[Resource], now: datetime) -> bool:
        """This says whether listing again could explain instances that report but are unlisted."""
        listed = {(i.region, i.compartment_id) for i in self.fleet.instances.values() if i.state != UNLISTED}
        return any(now != self._listed or (i.region, i.compartment_id) not in listed for i in unlisted)

    def _relist(self, now: datetime, inventory: Callable[[], Fleet]) -> None:
        try:
            listing, edition = inventory(), self.fleet.edition + 1
        except SourceError as error:
            if self._listed is None:
                raise
            # Metrics may still be readable, and the last listing is better than none.
            gap = Gap("", "", sentences(_("The instance list is out of date."), error.cause), error.remedy)
            listing = replace(self.fleet, instances={}, gaps=(gap,), provisional=False)
            edition = self.fleet.edition  # What was worked out from the last listing is the last good data.
        with self._lock:
            before, listing = self.fleet.instances, _with_lost_places(listing, self.fleet)
            instances = {i.id: _relisted(before.get(i.id), i, now) for i in listing.instances.values()}
            for lost in (i for i in before.values() if i.id not in instances):
                if lost.gone_by is None and not any(gap.hides(lost) for gap in listing.gaps):
                    lost = replace(lost, state="TERMINATED", gone_by=now)
                if listing.barrier(lost) and not self.fleet.barrier(lost):
                    lost = replace(lost, barred_at=now)
                if lost.gone_by and lost.gone_by > now:  # The clock has been set back.
                    lost = replace(lost, gone_by=now)
                if lost.gone_by is None or now - lost.gone_by < RETENTION:
                    instances[lost.id] = lost
            named = {i.id: self._with_details(i) for i in instances.values()}
            fleet = replace(
                listing,
                instances=_with_node_pools(_with_pool_tags(named)),
                alarm_names=self.fleet.alarm_names,
                services=self.fleet.services,
                service_gaps=self.fleet.service_gaps,
                edition=self.fleet.edition,
            )
            if not fleet.same_as(self.fleet):
                self.fleet = replace(fleet, edition=edition)
            self._streams_read_to = {
                i: end for i, end in self._streams_read_to.items() if i in named and end <= now
            }
            self._listed = now

    def learn(self, request: MetricRequest, reply: MetricReply) -> None:
        """Metric streams reveal unlisted instances, pools and former compartments."""
        with self._lock:
            fleet = self.fleet
            updated: dict[str, Resource] = {}
            for seen, span in _spans(request, reply):
                known = updated.get(seen.id) or fleet.instances.get(seen.id)
                newest = span.end >= self._streams_read_to.get(seen.id, span.end)
                if newest:
                    self._streams_read_to[seen.id] = span.end
                if (learnt := _sighted(known, seen, span, newest, fleet)) is not known:
                    updated[seen.id] = self._with_details(learnt)
            if updated:
                self.fleet = replace(
                    fleet, instances=_with_node_pools(_with_pool_tags({**fleet.instances, **updated}))
                )

    def learn_alarm_names(self, names: Iterable[str]) -> None:
        """Reading the alarms may find some that the details lack: new ones, or one compartment's."""
        with self._lock:
            self._alarms_read = frozenset(names)
            self._name_alarms(self._alarms_read.union(self.fleet.alarm_names))

    def _look_up_services(self) -> None:
        """The services of a region that could not be searched are kept as they were."""
        services = self._source.services(self.fleet)
        # Until a failed search is repeated, every count is a lower bound, even after the outage has ended.
        self.service_lookup.every = MINUTE if services.gaps else _RELIST_EVERY
        with self._lock:
            fleet, unread = self.fleet, {gap.region for gap in services.gaps}
            kept = {ocid: service for ocid, service in fleet.services.items() if service.region in unread}
            found = {**kept, **services.found}
            self.searched_regions |= set(fleet.regions) - unread
            if (found, services.gaps) != (fleet.services, fleet.service_gaps):
                self.fleet = replace(fleet, services=found, service_gaps=services.gaps)

    def _look_up_details(self) -> None:
        # They are optional, and the doctor says why they are missing.
        with suppress(SourceError):
            self._details = self._source.details(self.fleet)
        with self._lock:
            named = {i.id: self._with_details(i) for i in self.fleet.instances.values()}
            if named != self.fleet.instances:
                self.fleet = replace(self.fleet, instances=named)
            self._name_alarms(self._details.alarm_names | self._alarms_read)

    def _name_alarms(self, names: frozenset[str]) -> None:
        if names != frozenset(self.fleet.alarm_names):
            self.fleet = replace(self.fleet, alarm_names=tuple(sorted(names)))

    def _with_details(self, instance: Resource) -> Resource:
        details: dict[str, Any] = {
            key: getattr(self._details, key).get(instance.id, getattr(instance, key))
            for key in ("addresses", "vnics")
        }
        for group in GROUPS if instance.pool_id or instance.pool or instance.cluster_id else ():
            ocid, known = getattr(instance, f"{group}_id"), getattr(instance, group)
            details[group] = ocid and (self._details.group_names.get(ocid) or known or nickname(group, ocid))
        if all(getattr(instance, key) == value for key, value in details.items()):
            return instance
        return replace(instance, **details)


def _with_lost_places(listing: Fleet, before: Fleet) -> Fleet:
    """When regions or compartments could not be listed, those that held instances are unread, not gone."""
    if not listing.gaps:
        return listing
    live = [instance for instance in before.instances.values() if instance.gone_by is None]
    regions = {i.region for i in live}.intersection(before.regions).difference(listing.regions)
    paths = {
        ocid: before.compartments[ocid]
        for ocid in {i.compartment_id for i in live}
        & before.compartments.keys() - listing.compartments.keys()
    }
    why = listing.gaps[-1]
    cause = sentences(_("The list of instances there is out of date."), why.cause)
    lost = [Gap(region, "", cause, why.remedy) for region in sorted(regions)]
    lost += [Gap("", path, cause, why.remedy) for path in sorted(paths.values())]
    return replace(
        listing,
        regions=(*listing.regions, *sorted(regions)),
        compartments={**listing.compartments, **paths},
        gaps=(*listing.gaps, *lost),
    )


def _relisted(before: Resource | None, listed: Resource, now: datetime) -> Resource:
    before = before or listed
    if listed.outlined and not before.outlined and before.state != UNLISTED:
        # The full listing tells a resize by these.
        listed = replace(listed, ocpus=before.ocpus, memory_gb=before.memory_gb, outlined=False)
    sizes = {(i.shape, i.ocpus, i.memory_gb) for i in (before, listed)}
    compartment_ids = {before.compartment_id, *before.former_compartment_ids} - {listed.compartment_id}
    resized = now if len(sizes) > 1 and before.state != UNLISTED and not before.outlined else before.resized
    return replace(
        listed,
        pool_id=listed.pool_id or before.pool_id,
        pool=listed.pool or before.pool,
        cluster=before.cluster,
        node_pool=before.node_pool,
        addresses=listed.addresses or before.addresses,
        vnics=listed.vnics or before.vnics,
        barred_at=before.barred_at,
        resized=resized and min(resized, now),
        gone_by=min(before.gone_by or now, now) if listed.state == "TERMINATED" else None,
        former_compartment_ids=tuple(sorted(compartment_ids)),
    )


def _spans(request: MetricRequest, reply: MetricReply) -> Iterator[tuple[Resource, Window]]:
    """Each stream's instance comes with the time from its first bucket to its last."""
    if not reply.sightings:
        return
    present = ~np.isnan(reply.values.to_numpy(float))
    firsts, stops = present.argmax(axis=1), request.buckets - present[:, ::-1].argmax(axis=1)
    windows: dict[tuple[int, int], Window] = {}
    for seen, first, stop in zip(reply.sightings, firsts.tolist(), stops.tolist(), strict=True):
        if (first, stop) not in windows:
            start = request.window.start
            windows[first, stop] = Window(start + first * request.step, start + stop * request.step)
        yield seen, windows[first, stop]


def _sighted(known: Resource | None, seen: Resource, span: Window, newest: bool, fleet: Fleet) -> Resource:
    """What is known of an instance grows by one stream. It is `known` itself if that told nothing new."""
    if known is None or known.state == UNLISTED:
        return _unlisted(known, seen, span, newest, fleet)
    if newest and seen.pool_id != known.pool_id and (seen.pool_id or known.running):
        known = replace(known, pool_id=seen.pool_id, pool="")
    if seen.compartment_id not in (known.compartment_id, *known.former_compartment_ids):
        known = replace(
            known, former_compartment_ids=tuple(sorted((*known.former_compartment_ids, seen.compartment_id)))
        )
    return known


def _unlisted(known: Resource | None, seen: Resource, span: Window, newest: bool, fleet: Fleet) -> Resource:
    """An unlisted instance is as its newest stream describes it, for as long as any of its streams lasted."""
    known = known or replace(seen, came_after=span.start, gone_by=span.end)
    latest = seen if newest and span.end >= (known.gone_by or span.end) else known
    compartment_ids = {known.compartment_id, seen.compartment_id, *known.former_compartment_ids}
    learnt = replace(
        latest,
        compartment=fleet.compartments.get(latest.compartment_id, f"…{latest.compartment_id[-8:]}"),
        former_compartment_ids=tuple(sorted(compartment_ids - {latest.compartment_id})),
        came_after=min(span.start, known.came_after or span.start),
        gone_by=max(span.end, known.gone_by or span.end),
        pool=known.pool if latest.pool_id == known.pool_id else "",
        tags=known.tags,
        **{key: getattr(known, key) for key in _OKE_FIELDS},
        barred_at=known.barred_at,
        addresses=known.addresses,
    )
    return known if learnt == known and known.id in fleet.instances else learnt


def _with_pool_tags(instances: dict[str, Resource]) -> dict[str, Resource]:
    """Metrics carry no tags, so an unlisted pool member gets those that all the listed ones share."""
    shared: dict[str, Mapping[str, str]] = {}
    for member in instances.values():
        if member.pool_id and member.state != UNLISTED:
            so_far = shared.get(member.pool_id, member.tags)
            shared[member.pool_id] = {key: v for key, v in so_far.items() if member.tags.get(key) == v}
    for member in instances.values():
        if member.state == UNLISTED and (tags := shared.get(member.pool_id, member.tags)) != member.tags:
            instances[member.id] = replace(member, tags=tags)
    return instances


def _with_node_pools(instances: dict[str, Resource]) -> dict[str, Resource]:
    """Metrics name no cluster, but OKE begins the names of one node pool's workers alike."""
    workers = (i for i in instances.values() if i.node_pool_id and i.state != UNLISTED)
    mates = {stem[0]: worker for worker in workers if (stem := _WORKER_STEM.match(worker.name))}
    for departed in [i for i in instances.values() if i.state == UNLISTED] if mates else ():
        if (stem := _WORKER_STEM.match(departed.name)) and (mate := mates.get(stem[0])):
            shared = {key: getattr(mate, key) for key in _OKE_FIELDS}
            instances[departed.id] = replace(departed, **shared)
    return instances
