"""This module lists the calls that ocimon makes, and words the policy that allows each."""

from dataclasses import dataclass

from ocimon.core.i18n import N_, _
from ocimon.sources.oci.settings import AuthMethod


@dataclass(frozen=True)
class Operation:
    client: str
    """This is the SDK's class, as a path below `oci`."""
    service: str
    """This is the first label of the host name."""
    method: str
    grant: str

    @property
    def budget(self) -> str | None:
        """A tenancy has one rate limit for metric queries and one for alarm calls. No other is published."""
        return self.grant if self.service == "telemetry" else None


_MONITORING = ("monitoring.MonitoringClient", "telemetry")
_IDENTITY = ("identity.IdentityClient", "identity")
_COMPUTE = ("core.ComputeClient", "iaas")
_NETWORK = ("core.VirtualNetworkClient", "iaas")
_SEARCH = ("resource_search.ResourceSearchClient", "query")
_POOLS = ("core.ComputeManagementClient", "iaas")

# The one call with large replies goes a level lower, where the SDK hands them over undecoded.
SUMMARIZE = Operation(*_MONITORING, "base_client.call_api", "read metrics")
LIST_METRICS = Operation(*_MONITORING, "list_metrics", "read metrics")
LIST_ALARMS = Operation(*_MONITORING, "list_alarms", "read alarms")
LIST_ALARM_STATUSES = Operation(*_MONITORING, "list_alarms_status", "read alarms")
ALARM_HISTORY = Operation(*_MONITORING, "get_alarm_history", "read alarms")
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
LIST_POOLS = Operation(*_POOLS, "list_instance_pools", "inspect instance-pools")
LIST_BALANCERS = Operation(
    "load_balancer.LoadBalancerClient", "iaas", "list_load_balancers", "read load-balancers"
)
LIST_NODE_POOLS = Operation(
    "container_engine.ContainerEngineClient",
    "containerengine",
    "list_node_pools",
    "inspect cluster-node-pools",
)
SEARCH_LOGS = Operation("loggingsearch.LogSearchClient", "logging", "search_logs", "read audit-events")
SEARCH = Operation(*_SEARCH, "search_resources", "read instances")
LIST_SEARCH_TYPES = Operation(*_SEARCH, "list_resource_types", "read instances")


def policy_remedy(operation: Operation, method: AuthMethod, compartment_id: str) -> str:
    """The policy is written for a group, dynamic group or service account called `ocimon`."""
    narrow = ".tenancy." not in compartment_id and operation != LIST_REGIONS
    rule = f"to {operation.grant} in {f'compartment id {compartment_id}' if narrow else 'tenancy'}"
    if method == "oke_workload_identity":
        policy = (
            f"Allow any-user {rule} where all {{request.principal.type = 'workload', "
            "request.principal.cluster_id = '<cluster OCID>', request.principal.namespace = '<namespace>', "
            "request.principal.service_account = 'ocimon'}"
        )
        return _("Add the policy: {policy}", policy=policy)
    group = "dynamic-group" if method in ("instance_principal", "resource_principal") else "group"
    # Credentials do not say which identity domain they are from, and a bare name means the default one.
    policy, name = f"Allow {group} ocimon {rule}", "'<domain>'/'ocimon'"
    remedy = N_("Add the policy: {policy} (outside the default identity domain, write the group as {name})")
    return _(remedy, policy=policy, name=name)
