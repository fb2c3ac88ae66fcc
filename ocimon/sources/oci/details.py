"""This module reads VNICs and the names of hosts, groups and alarms. Its permissions are optional."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.sources.oci.connection import MALFORMED, Connection, Item, attempt_each
from ocimon.sources.oci.inventory import search
from ocimon.sources.oci.policy import (
    GET_VNIC,
    LIST_ALARMS,
    LIST_ATTACHMENTS,
    LIST_NODE_POOLS,
    LIST_POOLS,
    LIST_PRIVATE_IPS,
)
from ocimon.sources.oci.tenancy import Place, in_state, places_of
from ocimon.sources.protocol import Denied, Details

MAX_SINGLE_LOOKUPS = 500
"""Where a subnet cannot be listed, each VNIC takes a call. The rest wait for the next round."""


def _each(read: Callable[[Item], None], items: Iterable[Item]) -> None:
    def attempt(item: Item) -> None:
        with suppress(*MALFORMED):
            read(item)

    attempt_each(attempt, items)


class DetailsReader:
    """A failure loses nothing that the reader knew."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._attachments: dict[Place, list[tuple[str, str, str]]] = {}
        """Each attachment is an instance, a VNIC and a subnet."""
        self._vnics: dict[str, list[str | None]] = {}
        self._group_names: dict[str, str] = {}
        self._alarm_names: dict[str, set[str]] = {}
        """They are kept by region."""

    def read(self, fleet: Fleet) -> Details:
        instances = fleet.instances.values()
        addresses = self.addresses(instances)
        _each(self._read_pools, places_of(i for i in instances if i.pool_id))
        _each(self._read_node_pools, places_of(i for i in instances if i.node_pool_id))
        _each(self._read_clusters, {i.region for i in instances if i.cluster_id})
        _each(self._read_alarm_names, fleet.regions)
        alarm_names = frozenset[str]().union(*self._alarm_names.values())
        vnics = Counter(owner for found in list(self._attachments.values()) for owner, *_rest in found)
        return Details(addresses, dict(self._group_names), alarm_names, vnics)

    def addresses(self, instances: Iterable[Resource]) -> dict[str, tuple[str, ...]]:
        """The result has the private IPs and host names of all in these instances' compartments."""
        places = sorted(places_of(instances))
        _each(self._read_attachments, places)
        subnets: dict[tuple[str, str], list[str]] = defaultdict(list)
        owners = {}
        for place in places:
            for instance, vnic, subnet in self._attachments.get(place, ()):
                owners[vnic] = instance
                subnets[place.region, subnet].append(vnic)
        _each(lambda subnet: self._read_subnet(*subnet, subnets[subnet]), subnets)
        self._vnics = {vnic: names for vnic, names in self._vnics.items() if vnic in owners}
        addresses: dict[str, tuple[str, ...]] = {}
        for vnic, names in ((vnic, self._vnics[vnic]) for vnic in owners if vnic in self._vnics):
            addresses[owners[vnic]] = (*addresses.get(owners[vnic], ()), *filter(None, names))
        return addresses

    def _read_attachments(self, place: Place) -> None:
        self._attachments[place] = [
            (item["instanceId"].lower(), item["vnicId"], item.get("subnetId") or "")
            for item in self._connection.items(LIST_ATTACHMENTS, *place)
            if in_state(item, "ATTACHED")
        ]

    def _read_pools(self, place: Place) -> None:
        pools = self._connection.items(LIST_POOLS, *place)
        self._group_names.update({pool["id"].lower(): pool["displayName"] for pool in pools})

    def _read_node_pools(self, place: Place) -> None:
        pools = self._connection.items(LIST_NODE_POOLS, *place)
        self._group_names.update({pool["id"].lower(): pool["name"] for pool in pools})

    def _read_clusters(self, region: str) -> None:
        """A cluster need not be in the compartment of its workers."""
        found = search(self._connection, region, "clusterscluster")
        self._group_names.update({item["identifier"].lower(): item["displayName"] for item in found})

    def _read_alarm_names(self, region: str) -> None:
        top = Place(region, self._connection.tenancy_id)
        alarms = self._connection.items(LIST_ALARMS, *top, compartment_id_in_subtree=True)
        self._alarm_names[region] = {alarm["displayName"] for alarm in alarms} - {None}

    def _read_subnet(self, region: str, subnet: str, vnics: list[str]) -> None:
        found: dict[str, list[str | None]] = defaultdict(list)
        with suppress(Denied):
            for item in self._connection.items(LIST_PRIVATE_IPS, region, subnet_id=subnet) if subnet else ():
                found[item.get("vnicId", "")] += [item["ipAddress"], item.get("hostnameLabel")]
        self._vnics.update(found)
        for vnic in [vnic for vnic in vnics if vnic not in self._vnics][:MAX_SINGLE_LOOKUPS]:
            item = self._connection.call(GET_VNIC, region, vnic).data
            self._vnics[vnic] = [item.get("privateIp"), item.get("hostnameLabel")]
