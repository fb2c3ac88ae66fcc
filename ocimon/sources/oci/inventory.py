"""Listing every instance, which takes a call for each compartment in each region."""

import threading
from collections.abc import Iterable, Mapping
from datetime import datetime

from ocimon.catalog.fleet import Fleet, Instance
from ocimon.sources.oci.connection import Connection, Json, Unavailable, attempt_each, parsing
from ocimon.sources.oci.policy import LIST_INSTANCES, SEARCH
from ocimon.sources.oci.tenancy import Layout, Place, gaps_of, read_layout, top_of
from ocimon.sources.protocol import Denied, SourceError

FEW_PLACES = 64
"""Up to this many places, every one is listed every time."""
SPOT_CHECKS = 16
"""Beyond that, each inventory lists this many of the places that Search calls empty, taking them in turn."""

_BASELINES = {"BASELINE_1_8": 0.125, "BASELINE_1_2": 0.5}
Listing = dict[Place, list[Instance] | SourceError]


class Inventory:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._layout: Layout | None = None
        self._suspected: set[Place] = set()
        """Places to list whatever Search says: they held instances, sent metrics or could not be read."""
        self._turn = 0

    def notice(self, sightings: Iterable[Instance]) -> None:
        self._suspected.update({Place(seen.region, seen.compartment_id) for seen in sightings})

    def read(self) -> Fleet:
        with self._lock:
            layout = self._read_layout()
            listing = (
                self._list(layout, layout.places) if len(layout.places) <= FEW_PLACES else self._sift(layout)
            )
            self._suspected.update(place for place, outcome in listing.items() if outcome)
        errors = [outcome for outcome in listing.values() if isinstance(outcome, SourceError)]
        if len(errors) == len(listing):
            raise self._nothing_read(errors[0])
        instances = {i.id: i for found in listing.values() if isinstance(found, list) for i in found}
        tenancy = self._connection.credentials.tenancy_id
        return Fleet(
            instances,
            layout.compartments,
            layout.regions,
            tenancy if top_of(self._connection) == tenancy else None,
            (*gaps_of(listing, layout.compartments), *layout.gaps),
        )

    def _read_layout(self) -> Layout:
        """One region answers for the layout. While it is down, the others can still be listed."""
        try:
            self._layout = read_layout(self._connection)
        except Unavailable:
            if self._layout is None:
                raise
        return self._layout

    def _list(self, layout: Layout, places: Iterable[Place]) -> Listing:
        def instances(place: Place) -> list[Instance]:
            items = self._connection.items(LIST_INSTANCES, place.region, place.compartment_id, limit=1000)
            return [parse_instance(item, place, layout.compartments[place.compartment_id]) for item in items]

        return attempt_each(instances, places)

    def _sift(self, layout: Layout) -> Listing:
        """Let Search rule out empty compartments, for as long as nothing contradicts it."""
        tops = self._list(layout, (Place(region, top_of(self._connection)) for region in layout.regions))
        # Rights are inherited. Without them at the top, Search would pass a hidden compartment off as empty.
        indexes = attempt_each(self._search, (top.region for top in tops if isinstance(tops[top], list)))
        searched = {region: found for region, found in indexes.items() if isinstance(found, set)}
        rest = [place for place in layout.places if place not in tops]
        empty = [p for p in rest if p.region in searched and p.compartment_id not in searched[p.region]]
        turns = {empty[(self._turn + n) % len(empty)] for n in range(SPOT_CHECKS) if empty}
        self._turn += SPOT_CHECKS
        skipped = set(empty) - turns - self._suspected
        listing = tops | self._list(layout, (place for place in rest if place not in skipped))
        lagging = any(_has_live(listing.get(place)) for place in empty) or not any(searched.values())
        return listing | self._list(layout, skipped) if lagging else listing

    def _search(self, region: str) -> set[str]:
        query = {"type": "Structured", "query": "query instance resources"}
        with parsing("search result"):
            return {
                item["compartmentId"] for item in self._connection.items(SEARCH, region, query, limit=1000)
            }

    def _nothing_read(self, error: SourceError) -> SourceError:
        if not isinstance(error, Denied):
            return error
        if self._connection.settings.compartment_id:
            return Denied(error.cause, f"Check COMPARTMENT_ID. If it is right: {error.remedy}")
        return Denied(error.cause, f"With rights to one compartment, set COMPARTMENT_ID. Or: {error.remedy}")


def _has_live(found: list[Instance] | SourceError | None) -> bool:
    return isinstance(found, list) and any(instance.state != "TERMINATED" for instance in found)


@parsing("list of instances")
def parse_instance(item: Json, place: Place, compartment: str) -> Instance:
    """Only the named fields are kept. `metadata`, with its keys and cloud-init data, goes no further."""
    size, tags = item.get("shapeConfig") or {}, _tags(item)
    return Instance(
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
        availability_domain=item.get("availabilityDomain") or "",
        fault_domain=item.get("faultDomain") or "",
        image=item.get("imageId") or (item.get("sourceDetails") or {}).get("imageId") or "",
        tags=tags,
        created=moment(item.get("timeCreated")),
        monitoring=_monitored(item.get("agentConfig") or {}),
        maintenance_due=moment(item.get("timeMaintenanceRebootDue")),
    )


def moment(stamp: str | None) -> datetime | None:
    return datetime.fromisoformat(stamp) if stamp else None


def _tags(item: Json) -> Mapping[str, str]:
    defined = {
        f"{namespace}.{key}": value
        for namespace, tags in (item.get("definedTags") or {}).items()
        for key, value in (tags or {}).items()
    }
    return {key: str(value) for key, value in ((item.get("freeformTags") or {}) | defined).items()}


def _monitored(agent: Json) -> bool:
    plugins = {plugin.get("name"): plugin.get("desiredState") for plugin in agent.get("pluginsConfig") or ()}
    return not (
        agent.get("isMonitoringDisabled")
        or agent.get("areAllPluginsDisabled")
        or plugins.get("Compute Instance Monitoring") == "DISABLED"
    )
