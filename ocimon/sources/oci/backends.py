"""This module finds the instances behind load balancers, which OCI names only by private IP."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ocimon.catalog.fleet import Backends, Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.i18n import N_
from ocimon.sources.oci.connection import Connection, attempt_each, parsing
from ocimon.sources.oci.details import DetailsReader
from ocimon.sources.oci.policy import LIST_BALANCERS
from ocimon.sources.oci.tenancy import Place, places_of


def read_backends(
    connection: Connection, fleet: Fleet, balancers: Sequence[Resource], near: Sequence[Resource]
) -> dict[str, Backends]:
    """A balancer that may not be read is left out. Addresses are looked up only of the instances `near`."""

    @parsing(N_("list of load balancers"))
    def list_addresses(place: Place) -> dict[str, set[str]]:
        return {
            item["id"].lower(): {
                backend["ipAddress"]
                for backend_set in (item.get("backendSets") or {}).values()
                for backend in backend_set.get("backends") or ()
            }
            for item in connection.items(LIST_BALANCERS, *place)
        }

    balancers = [one for one in balancers if RESOURCE_KINDS[one.kind].search_type == "loadbalancer"]
    lists = attempt_each(list_addresses, places_of(balancers)).values()
    addresses = {ocid: ips for found in lists if isinstance(found, dict) for ocid, ips in found.items()}
    if not addresses:
        return {}
    looked_up = DetailsReader(connection).addresses([one for one in near if not one.addresses])
    owners = defaultdict(list)
    for instance in fleet.instances.values():
        if instance.gone_by is None:
            for address in instance.addresses or looked_up.get(instance.id, ()):
                owners[instance.region, address].append(instance)
    return {one.id: _resolved(one, addresses[one.id], owners) for one in balancers if one.id in addresses}


def _resolved(
    balancer: Resource, addresses: set[str], owners: Mapping[tuple[str, str], Sequence[Resource]]
) -> Backends:
    """An IP can repeat across VCNs. It is then the one in the balancer's compartment, or nobody's."""
    found = []
    for address in sorted(addresses):
        having = owners.get((balancer.region, address), ())
        beside = [one for one in having if one.compartment_id == balancer.compartment_id]
        if len(likely := beside or having) == 1:
            found.append(likely[0].id)
    return Backends(tuple(dict.fromkeys(found)), len(addresses) - len(found))
