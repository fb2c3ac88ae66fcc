"""The calls that ocimon makes, and the policy line that allows each."""

from dataclasses import dataclass

from ocimon.sources.oci.settings import Method


@dataclass(frozen=True)
class Operation:
    client: str
    """The SDK's class, as a path below `oci`."""
    service: str
    """The first label of the host name."""
    method: str
    grant: str


_MONITORING = ("monitoring.MonitoringClient", "telemetry")
_IDENTITY = ("identity.IdentityClient", "identity")
_COMPUTE = ("core.ComputeClient", "iaas")
_NETWORK = ("core.VirtualNetworkClient", "iaas")

# The one call with large replies goes a level lower, where the SDK hands them over undecoded.
SUMMARIZE = Operation(*_MONITORING, "base_client.call_api", "read metrics")
LIST_ALARMS = Operation(*_MONITORING, "list_alarms", "read alarms")
LIST_ALARM_STATUSES = Operation(*_MONITORING, "list_alarms_status", "read alarms")
GET_ALARM = Operation(*_MONITORING, "get_alarm", "read alarms")
ALARM_STATES = Operation(*_MONITORING, "retrieve_dimension_states", "read alarms")
LIST_SUPPRESSIONS = Operation(*_MONITORING, "list_alarm_suppressions", "read alarms")
LIST_REGIONS = Operation(*_IDENTITY, "list_region_subscriptions", "inspect tenancies")
LIST_COMPARTMENTS = Operation(*_IDENTITY, "list_compartments", "inspect compartments")
GET_COMPARTMENT = Operation(*_IDENTITY, "get_compartment", "inspect compartments")
LIST_INSTANCES = Operation(*_COMPUTE, "list_instances", "read instances")
LIST_ATTACHMENTS = Operation(*_COMPUTE, "list_vnic_attachments", "inspect vnic-attachments")
LIST_PRIVATE_IPS = Operation(*_NETWORK, "list_private_ips", "inspect private-ips")
GET_VNIC = Operation(*_NETWORK, "get_vnic", "inspect vnics")
LIST_POOLS = Operation(
    "core.ComputeManagementClient", "iaas", "list_instance_pools", "inspect instance-pools"
)
SEARCH = Operation("resource_search.ResourceSearchClient", "query", "search_resources", "read instances")


def policy_line(operation: Operation, method: Method, compartment_id: str | None) -> str:
    """For a group, dynamic group or service account called `ocimon`."""
    narrow = compartment_id and ".tenancy." not in compartment_id and operation != LIST_REGIONS
    rule = f"to {operation.grant} in {f'compartment id {compartment_id}' if narrow else 'tenancy'}"
    if method == "oke_workload_identity":
        return (
            f"Allow any-user {rule} where all {{request.principal.type = 'workload', "
            "request.principal.cluster_id = '<cluster OCID>', request.principal.namespace = '<namespace>', "
            "request.principal.service_account = 'ocimon'}"
        )
    machine = method in ("instance_principal", "resource_principal")
    # Credentials do not say which identity domain they are from, and a bare name means the default one.
    return (
        f"Allow {'dynamic-group' if machine else 'group'} ocimon {rule} "
        "(outside the default identity domain, write the group as '<domain>'/'ocimon')"
    )
