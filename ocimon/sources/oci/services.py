"""This module finds load balancers, databases and the user's own kinds, with one Search call a region."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from ocimon.catalog.fleet import Fleet, Gap, Resource
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.core.i18n import N_
from ocimon.sources.oci.connection import Connection, Json, attempt_each, parsing
from ocimon.sources.oci.inventory import parse_time, search, tags_of
from ocimon.sources.oci.policy import LIST_SEARCH_TYPES
from ocimon.sources.protocol import Denied, FoundServices, Refused, SourceError

_KINDS = {kind.search_type.lower(): key for key, kind in SERVICE_KINDS.items()}
_STATES = {
    "ACTIVE": "RUNNING",
    "AVAILABLE": "RUNNING",
    "INACTIVE": "STOPPED",
    "CREATING": "PROVISIONING",
    "DELETING": "TERMINATING",
    "DELETED": "TERMINATED",
}
"""Each service has words of its own for the states that an instance has."""


class ServiceFinder:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._types: dict[str, Collection[str]] = {}
        """Search knows only these of the catalogue's types, in the regions where it refused another."""

    def read(self, fleet: Fleet) -> FoundServices:
        """Search leaves out whatever may not be inspected, so a lack of rights is no gap."""
        found, gaps = dict[str, Resource](), []
        for region, outcome in attempt_each(partial(self._find, fleet), fleet.regions).items():
            if not isinstance(outcome, SourceError):
                found |= {service.id: service for service in outcome}
            elif not isinstance(outcome, Denied):
                gaps.append(Gap(region, "", outcome.cause, outcome.remedy, "services"))
        return FoundServices(found, tuple(gaps))

    @parsing(N_("list of resources"))
    def _find(self, fleet: Fleet, region: str) -> list[Resource]:
        types = self._types.get(region, _KINDS)
        try:
            items = list(search(self._connection, region, *types)) if types else []
        except Refused:  # One unknown type fails the whole query.
            known = searchable_types(self._connection, region) & set(types)
            if len(known) == len(types):
                raise
            self._types[region] = sorted(known)
            return self._find(fleet, region)
        return [
            replace(_parse(item, region), compartment=path)
            for item in items
            if item["resourceType"].lower() in _KINDS
            if (path := fleet.compartments.get(item["compartmentId"]))
        ]


@parsing(N_("list of resources"))
def searchable_types(connection: Connection, region: str) -> set[str]:
    return {item["name"].lower() for item in connection.items(LIST_SEARCH_TYPES, region)}


def _parse(item: Json, region: str) -> Resource:
    state = (item.get("lifecycleState") or "RUNNING").upper()
    return Resource(
        id=item["identifier"].lower(),
        name=item.get("displayName") or item["identifier"],
        region=region,
        compartment_id=item["compartmentId"],
        kind=_KINDS[item["resourceType"].lower()],
        state=_STATES.get(state, state),
        availability_domain=item.get("availabilityDomain") or "",
        tags=tags_of(item),
        created=parse_time(item.get("timeCreated")),
    )
