"""This module lists every instance, which takes a call for each compartment in each region."""

import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain

from ocimon.catalog.fleet import CapacityType, Fleet, Resource
from ocimon.core.i18n import N_, _
from ocimon.core.times import MINUTE
from ocimon.sources.oci.connection import Connection, Json, TransientError, attempt_each, parsing
from ocimon.sources.oci.outline import outlines, read_reporting
from ocimon.sources.oci.policy import LIST_INSTANCES, SEARCH
from ocimon.sources.oci.tenancy import Place, gaps_of, places_of, read_layout
from ocimon.sources.protocol import Denied, SourceError

FEW_PLACES = 64
"""Up to this many places, every one is listed every time."""
SPOT_CHECKS = 16
"""Beyond that, each inventory lists this many of the places that Search calls empty, in rotation."""

_USUAL_LAG = 10 * MINUTE
_CAPACITY_TYPES: dict[str, CapacityType] = {
    "dedicatedVmHostId": "dedicated",
    "preemptibleInstanceConfig": "preemptible",
    "capacityReservationId": "reserved",
}
_BASELINES = {"BASELINE_1_8": 0.125, "BASELINE_1_2": 0.5}
Listing = dict[Place, list[Resource] | SourceError]


class InstanceLister:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._layout: Fleet | None = None
        self._always_listed: set[Place] = set()
        """These are listed whatever Search says: they held instances, sent metrics or could not be read."""
        self._rotation = 0

    def notice(self, sightings: Iterable[Resource]) -> None:
        self._always_listed.update(places_of(sightings))

    def read(self, may_outline: bool = False) -> Fleet:
        with self._lock:
            layout = self._read_layout()
            places = [Place(region, ocid) for ocid in layout.compartments for region in layout.regions]
            if len(places) <= FEW_PLACES:
                listing = self._list(layout, places)
            else:
                listing = self._list_with_search(layout, places, may_outline)
            self._always_listed.update(place for place, outcome in listing.items() if outcome)
        errors = [outcome for outcome in listing.values() if isinstance(outcome, SourceError)]
        if len(errors) == len(listing):
            raise self._nothing_read(errors[0])
        instances = {i.id: i for found in listing.values() if isinstance(found, list) for i in found}
        gaps = (*gaps_of(listing, layout.compartments), *layout.gaps)
        provisional = any(instance.outlined for instance in instances.values())
        return replace(layout, instances=instances, gaps=gaps, provisional=provisional)

    def _read_layout(self) -> Fleet:
        """One region answers for the layout. While it is down, the others can still be listed."""
        try:
            self._layout = read_layout(self._connection)
        except TransientError:
            if self._layout is None:
                raise
        return self._layout

    def _list(self, layout: Fleet, places: Iterable[Place]) -> Listing:
        def instances(place: Place) -> list[Resource]:
            items = self._connection.items(LIST_INSTANCES, place.region, place.compartment_id)
            return [parse_instance(item, place, layout.compartments[place.compartment_id]) for item in items]

        return attempt_each(instances, places)

    def _list_with_search(self, layout: Fleet, places: Iterable[Place], may_outline: bool) -> Listing:
        """Search rules out empty compartments, for as long as nothing contradicts it."""
        tops = self._list(layout, (Place(region, self._connection.top_id) for region in layout.regions))
        # Rights are inherited. Without them at the top, Search would pass a hidden compartment off as empty.
        readable = (top.region for top in tops if isinstance(tops[top], list))
        indexes = attempt_each(partial(self._search, layout), readable)
        searched = {region: found for region, found in indexes.items() if isinstance(found, list)}
        occupied = places_of(chain(*searched.values()))
        outlined = self._outline(layout, searched) if may_outline and len(occupied) > FEW_PLACES else {}
        known = outlined | tops
        rest = [place for place in places if place not in known]
        empty = [place for place in rest if place.region in searched and place not in occupied]
        spot_checks = {empty[(self._rotation + n) % len(empty)] for n in range(SPOT_CHECKS) if empty}
        self._rotation += SPOT_CHECKS
        skipped = set(empty) - spot_checks - self._always_listed
        listing = known | self._list(layout, (place for place in rest if place not in skipped))
        if outlined:  # It is provisional, and the full listing follows.
            return listing
        now = self._connection.clock()
        wrong = {place.region for place in empty if _has_established(listing.get(place), now)}
        doubted = (place for place in skipped if place.region in wrong or not any(searched.values()))
        return listing | self._list(layout, doubted)

    @parsing(N_("list of instances"))
    def _search(self, layout: Fleet, region: str) -> list[Resource]:
        return [
            parse_instance(item | {"id": item["identifier"]}, Place(region, item["compartmentId"]), path)
            for item in search(self._connection, region, "instance")
            if (path := layout.compartments.get(item["compartmentId"]))
        ]

    def _outline(self, layout: Fleet, searched: Mapping[str, list[Resource]]) -> Listing:
        """Without the tenancy's metrics nothing bears Search out, so nothing is outlined."""

        def outline(region: str) -> dict[Place, list[Resource]]:
            reporting = read_reporting(self._connection, region, searched[region])
            self.notice(reporting)
            return outlines(searched[region], reporting)

        found = attempt_each(outline, searched if layout.tenancy_id or layout.tenancy_above else ())
        return {place: each[place] for each in found.values() if isinstance(each, dict) for place in each}

    def _nothing_read(self, error: SourceError) -> SourceError:
        if not isinstance(error, Denied):
            return error
        if self._connection.settings.compartment_id:
            remedy = N_("Check COMPARTMENT_ID. If it is right: {remedy}")
        else:
            remedy = N_("With rights to one compartment, set COMPARTMENT_ID. Or: {remedy}")
        return Denied(error.cause, _(remedy, remedy=error.remedy))


def search(connection: Connection, region: str, *types: str) -> Iterator[Json]:
    query = {"type": "Structured", "query": f"query {', '.join(types)} resources"}
    return connection.items(SEARCH, region, query)


def _has_established(found: list[Resource] | SourceError | None, now: datetime) -> bool:
    """A sound index would have one of these instances by now."""
    live = (
        [instance for instance in found if instance.state != "TERMINATED"] if isinstance(found, list) else []
    )
    return any(not instance.created or now - instance.created > _USUAL_LAG for instance in live)


@parsing(N_("list of instances"))
def parse_instance(item: Json, place: Place, compartment: str) -> Resource:
    """Only the named fields are kept. The keys and cloud-init data in `metadata` go no further."""
    size, metadata = item.get("shapeConfig") or {}, item.get("metadata") or {}
    oke = (item.get("systemTags") or {}).get("orcl-containerengine") or {}
    return Resource(
        id=item["id"].lower(),
        name=item.get("displayName") or item["id"],
        region=place.region,
        compartment_id=place.compartment_id,
        compartment=compartment,
        # Taken as running, it is read like the others, and is named if it reports nothing.
        state=(item.get("lifecycleState") or "RUNNING").upper(),
        shape=item.get("shape") or "",
        ocpus=size.get("ocpus"),
        memory_gb=size.get("memoryInGBs"),
        baseline=_BASELINES.get(size.get("baselineOcpuUtilization", "")),
        capacity_type=next((name for key, name in _CAPACITY_TYPES.items() if item.get(key)), "on_demand"),
        availability_domain=item.get("availabilityDomain") or "",
        fault_domain=item.get("faultDomain") or "",
        image=item.get("imageId") or (item.get("sourceDetails") or {}).get("imageId") or "",
        cluster_id=(oke.get("Cluster") or metadata.get("oke-cluster-id") or "").lower(),
        node_pool_id=(oke.get("NodePool") or metadata.get("oke-pool-id") or "").lower(),
        tags=tags_of(item),
        created=parse_time(item.get("timeCreated")),
        monitoring=_monitored(item.get("agentConfig") or {}),
        maintenance_due=parse_time(item.get("timeMaintenanceRebootDue")),
    )


def parse_time(stamp: str | None) -> datetime | None:
    return datetime.fromisoformat(stamp) if stamp else None


def tags_of(item: Json) -> Mapping[str, str]:
    defined = {
        f"{namespace}.{key}": value
        for namespace, tags in (item.get("definedTags") or {}).items()
        for key, value in (tags or {}).items()
    }
    tags = (item.get("freeformTags") or {}) | defined
    # Most instances have the same keys, and many the same values.
    return {sys.intern(key): sys.intern(str(value)) for key, value in tags.items()}


def _monitored(agent: Json) -> bool:
    plugins = {plugin.get("name"): plugin.get("desiredState") for plugin in agent.get("pluginsConfig") or ()}
    return not (
        agent.get("isMonitoringDisabled")
        or agent.get("areAllPluginsDisabled")
        or plugins.get("Compute Instance Monitoring") == "DISABLED"
    )
