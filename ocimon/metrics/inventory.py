"""Following the fleet as instances appear, move, resize and go."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ocimon.fleet import UNLISTED, Fleet, Gap, Instance
from ocimon.sources.protocol import Details, Source, SourceError
from ocimon.times import FIVE_MINUTES, MINUTE, RETENTION

_RELIST_EVERY = FIVE_MINUTES
_CHEAP_TO_LIST = 64
_DETAILS_EVERY = 30 * MINUTE


class Inventory:
    """The source's listing, plus what only watching it and its metrics reveals."""

    def __init__(self, source: Source, saved: Fleet | None = None) -> None:
        self.fleet = saved or Fleet({}, {}, ())
        self._source = source
        self._lock = threading.Lock()
        self._listed: datetime | None = None
        self._details = Details()
        self._details_lock = threading.Lock()
        self._detailed: datetime | None = None

    def is_due(self, now: datetime) -> bool:
        # A gap may close any minute; but it may also never, and a big tenancy is costly to list.
        is_small = len(self.fleet.compartments) * len(self.fleet.regions) <= _CHEAP_TO_LIST
        period = MINUTE if self.fleet.gaps and is_small else _RELIST_EVERY
        return self._listed is None or now - self._listed >= period

    def may_have_missed(self, strays: Iterable[Instance], now: datetime) -> bool:
        """Whether listing again could explain instances that report but are unlisted."""
        listed = {(i.region, i.compartment_id) for i in self.fleet.instances.values() if i.state != UNLISTED}
        return any(now != self._listed or (i.region, i.compartment_id) not in listed for i in strays)

    def relist(self, now: datetime) -> None:
        try:
            listing = self._source.inventory()
        except SourceError as error:
            if self._listed is None:
                raise
            # Metrics may still be readable, and the last listing is better than none.
            gap = Gap("", "", f"The instance list is out of date. {error.cause}", error.remedy)
            listing = replace(self.fleet, instances={}, gaps=(gap,))
        with self._lock:
            before = self.fleet.instances
            instances = {i.id: _followed(before.get(i.id), i, now) for i in listing.instances.values()}
            for lost in (i for i in before.values() if i.id not in instances):
                if lost.gone_by is None and not any(gap.hides(lost) for gap in listing.gaps):
                    lost = replace(lost, state="TERMINATED", gone_by=now)
                if lost.gone_by is None or now - lost.gone_by < RETENTION:
                    instances[lost.id] = lost
            self.fleet = replace(listing, instances={i.id: self._named(i) for i in instances.values()})
            self._listed = now

    def learn(self, sightings: Iterable[Instance], now: datetime) -> None:
        """Take in what metric streams say: unlisted instances, pools and former compartments."""
        with self._lock:
            fleet = self.fleet
            news: dict[str, Instance] = {}
            for seen in sightings:
                known = news.get(seen.id) or fleet.instances.get(seen.id)
                if (learnt := _sighted(known, seen, fleet, now)) is not known:
                    news[seen.id] = self._named(learnt)
            if news:
                self.fleet = replace(fleet, instances={**fleet.instances, **news})

    def add_details(self, now: datetime) -> None:
        """Look up addresses and pool names if due. Other callers wait only for the first lookup."""
        if self._detailed and self._details_lock.locked():
            return
        with self._details_lock:
            if self._detailed and now - self._detailed < _DETAILS_EVERY:
                return
            # They are optional, and the doctor says why they are missing.
            with suppress(SourceError):
                self._details = self._source.details(self.fleet)
            with self._lock:
                named = {i.id: self._named(i) for i in self.fleet.instances.values()}
                if named != self.fleet.instances:
                    self.fleet = replace(self.fleet, instances=named)
            self._detailed = now

    def _named(self, instance: Instance) -> Instance:
        addresses = self._details.addresses.get(instance.id, instance.addresses)
        pool = instance.pool_id and (
            self._details.pool_names.get(instance.pool_id) or instance.pool or f"pool-{instance.pool_id[-6:]}"
        )
        if (addresses, pool) == (instance.addresses, instance.pool):
            return instance
        return replace(instance, addresses=addresses, pool=pool)


def _followed(before: Instance | None, listed: Instance, now: datetime) -> Instance:
    before = before or listed
    sizes = {(i.shape, i.ocpus, i.memory_gb) for i in (before, listed)}
    compartment_ids = {before.compartment_id, *before.former_compartment_ids} - {listed.compartment_id}
    return replace(
        listed,
        pool_id=listed.pool_id or before.pool_id,
        pool=listed.pool or before.pool,
        addresses=listed.addresses or before.addresses,
        resized=now if len(sizes) > 1 and before.state != UNLISTED else before.resized,
        gone_by=(before.gone_by or now) if listed.state == "TERMINATED" else None,
        former_compartment_ids=tuple(sorted(compartment_ids)),
    )


def _sighted(known: Instance | None, seen: Instance, fleet: Fleet, now: datetime) -> Instance:
    if known is None:
        path = fleet.compartments.get(seen.compartment_id, f"…{seen.compartment_id[-8:]}")
        return replace(seen, compartment=path, gone_by=now)
    if known.state == UNLISTED and known.gone_by and known.gone_by < now:
        known = replace(known, gone_by=now)
    if seen.pool_id and not known.pool_id:
        known = replace(known, pool_id=seen.pool_id)
    if seen.compartment_id not in (known.compartment_id, *known.former_compartment_ids):
        known = replace(
            known, former_compartment_ids=tuple(sorted((*known.former_compartment_ids, seen.compartment_id)))
        )
    return known
