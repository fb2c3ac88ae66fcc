"""Private IPs, host names and pool names. The permissions for them are optional."""

from collections import defaultdict
from contextlib import suppress

from ocimon.catalog.fleet import Fleet
from ocimon.sources.oci.connection import Connection, parsing
from ocimon.sources.oci.policy import GET_VNIC, LIST_ATTACHMENTS, LIST_POOLS, LIST_PRIVATE_IPS
from ocimon.sources.oci.tenancy import Place, in_state
from ocimon.sources.protocol import Denied, Details, SourceError

MAX_SINGLE_LOOKUPS = 500
"""Where a subnet cannot be listed, each VNIC takes a call. The rest wait for the next round."""


class Directory:
    """Makes one call at a time, to leave the budget to metrics, and keeps what it knew through a failure."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._attachments: dict[Place, list[tuple[str, str, str]]] = {}
        """The instance, VNIC and subnet of each."""
        self._vnics: dict[str, list[str | None]] = {}
        self._pool_names: dict[str, str] = {}

    def read(self, fleet: Fleet) -> Details:
        subnets: dict[tuple[str, str], list[str]] = defaultdict(list)
        owners = {}
        for place in sorted({Place(i.region, i.compartment_id) for i in fleet.instances.values()}):
            with suppress(SourceError), parsing("list of VNICs"):
                self._attachments[place] = [
                    (item["instanceId"].lower(), item["vnicId"], item.get("subnetId") or "")
                    for item in self._connection.items(LIST_ATTACHMENTS, *place, limit=1000)
                    if in_state(item, "ATTACHED")
                ]
            for instance, vnic, subnet in self._attachments.get(place, ()):
                owners[vnic] = instance
                subnets[place.region, subnet].append(vnic)
        for (region, subnet), vnics in subnets.items():
            with suppress(SourceError), parsing("list of addresses"):
                self._read_subnet(region, subnet, vnics)
        self._vnics = {vnic: names for vnic, names in self._vnics.items() if vnic in owners}
        addresses: dict[str, tuple[str, ...]] = {}
        for vnic, names in self._vnics.items():
            addresses[owners[vnic]] = (*addresses.get(owners[vnic], ()), *filter(None, names))

        for place in sorted(
            {Place(i.region, i.compartment_id) for i in fleet.instances.values() if i.pool_id}
        ):
            with suppress(SourceError), parsing("list of pools"):
                pools = self._connection.items(LIST_POOLS, *place, limit=1000)
                self._pool_names |= {pool["id"].lower(): pool["displayName"] for pool in pools}
        return Details(addresses, dict(self._pool_names))

    def _read_subnet(self, region: str, subnet: str, vnics: list[str]) -> None:
        found: dict[str, list[str | None]] = defaultdict(list)
        with suppress(Denied):
            options = {"subnet_id": subnet, "limit": 1000}
            for item in self._connection.items(LIST_PRIVATE_IPS, region, **options) if subnet else ():
                found[item.get("vnicId", "")] += [item["ipAddress"], item.get("hostnameLabel")]
        self._vnics |= found
        for vnic in [vnic for vnic in vnics if vnic not in self._vnics][:MAX_SINGLE_LOOKUPS]:
            item = self._connection.call(GET_VNIC, region, vnic).data
            self._vnics[vnic] = [item.get("privateIp"), item.get("hostnameLabel")]
