"""The operations that the stand-in answers, and who may call them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from tests.stand_ins.oci.audit import parse_search
from tests.stand_ins.oci.conditions import evaluate
from tests.stand_ins.oci.monitoring import QUERY, summarize
from tests.stand_ins.oci.resources import SEARCH_TYPES
from tests.stand_ins.oci.tenancy import TOKYO, Rejection, compartment_id, inside, ocid, parent, pool_id, stamp

ROUTES = {
    r"GET identity/20160918/tenancies/(.+)/regionSubscriptions": "list_regions",
    r"GET identity/20160918/compartments": "list_compartments",
    r"GET identity/20160918/compartments/(.+)": "get_compartment",
    r"GET iaas/20160918/instances": "list_instances",
    r"GET iaas/20160918/instancePools": "list_pools",
    r"GET iaas/20170115/loadBalancers": "list_balancers",
    r"GET containerengine/20180222/nodePools": "list_node_pools",
    r"GET iaas/20160918/vnicAttachments": "list_attachments",
    r"GET iaas/20160918/privateIps": "list_private_ips",
    r"GET iaas/20160918/vnics/(.+)": "get_vnic",
    r"POST query/20180409/resources": "search",
    r"GET query/20180409/resourceTypes": "list_search_types",
    r"POST telemetry/20180401/metrics/actions/listMetrics": "list_metrics",
    r"POST telemetry/20180401/metrics/actions/summarizeMetricsData": "summarize",
    r"GET telemetry/20180401/alarms": "list_alarms",
    r"GET telemetry/20180401/alarms/status": "list_alarm_statuses",
    r"GET telemetry/20180401/alarms/(ocid[^/]+)": "get_alarm",
    r"POST telemetry/20180401/alarms/(.+)/actions/retrieveDimensionStates": "alarm_states",
    r"GET telemetry/20180401/alarms/(.+)/history": "alarm_history",
    r"POST logging/20190909/search": "search_logs",
    r"GET telemetry/20180401/alarmSuppressions": "list_suppressions",
}
INDEXED = ("compartmentId", "displayName", "availabilityDomain", "timeCreated", "freeformTags", "definedTags")
"""Search gives these as ListInstances does."""


@dataclass
class Call:
    operation: str
    service: str
    region: str
    target: str
    """The OCID in the path, or else the compartmentId."""
    parameters: dict
    body: dict
    headers: dict
    arrived: float
    status: int = 0
    points: int = 0

    @property
    def subtree(self):
        return self.parameters.get("compartmentIdInSubtree") == "true"


@dataclass(eq=False)
class Services:
    """A test may change any field while the stand-in runs."""

    fleet: list = field(default_factory=list)
    clock: object = lambda: datetime.now(UTC)
    alarms: list = field(default_factory=list)
    services: list = field(default_factory=list)
    """Load balancers, databases and the like. Those of a type in `uninspectable` are left out of Search."""
    audit: list = field(default_factory=list)
    """Each is an AuditEvent."""
    audit_rights: str | None = "root"
    """The compartment in which, and below which, the caller may read Audit."""
    uninspectable: tuple = ()
    search_types: tuple = SEARCH_TYPES
    empty_compartments: tuple = ()
    empty_regions: tuple = ()
    home: str = TOKYO
    rights: str = "root"
    """The compartment in which, and below which, the caller may read."""
    denied: tuple = ()
    """Compartments in which the caller may read nothing. Queries of the whole tenancy leave them out."""
    stale_index: dict = field(default_factory=dict)
    """By OCID, the instances that Search still describes as they once were."""
    subtree_status: int = 200
    """Any other status rejects metric queries of the whole tenancy."""
    oversize: str = "refuse"
    """What a reply over the point cap gets: "refuse", or silently "cut points" or "cut streams"."""
    delay: int = 0
    """Seconds until a sample can be read."""

    # No source says which way OCI behaves in these.
    counts_before_start: bool = True
    """Whether the bucket stamped `startTime` holds the samples from before it."""
    refuses_future_end: bool = False
    longest_query: float = float("inf")
    off_grid: int = 0
    """Seconds by which every stamp misses the grid that was asked for."""
    sends_false: bool = True
    """Whether a minute in which a condition does not hold is a 0, or is left out."""
    null_states: bool = False
    """Whether a state that would be the usual one, such as ACTIVE, is null."""

    def state(self, usual):
        return None if self.null_states else usual

    def paths(self):
        paths = {each.compartment for each in (*self.fleet, *self.alarms, *self.services)}
        paths |= {path for vm in self.fleet for _, path, _ in vm.past} | {"root", *self.empty_compartments}
        while not (parents := set(map(parent, paths))) <= paths:
            paths |= parents
        return sorted(paths)

    def readable(self, path):
        return inside(path, self.rights) and path not in self.denied

    def reach(self, call):
        """The compartments that a call covers."""
        paths = self.paths()
        path = next((path for path in paths if compartment_id(path) == call.target), None)
        if path is None or not self.readable(path):
            raise Rejection(404)
        if call.subtree and path != "root":
            raise Rejection(400, "compartmentIdInSubtree can only be true for the tenancy.")
        return set(filter(self.readable, paths)) if call.subtree else {path}

    def vms(self, call, paths=None):
        here = [vm for vm in self.fleet if vm.region == call.region and vm.listed]
        return [vm for vm in here if (vm.compartment in paths if paths else self.readable(vm.compartment))]

    def list_regions(self, call):
        self.reach(call)
        names = sorted(
            {self.home, *self.empty_regions, *(one.region for one in (*self.fleet, *self.services))}
        )
        status = self.state("READY")
        return [{"regionName": name, "status": status, "isHomeRegion": name == self.home} for name in names]

    def compartment(self, path):
        return {
            "id": compartment_id(path),
            "compartmentId": compartment_id(parent(path)),
            "name": path.rpartition("/")[2],
            "lifecycleState": self.state("ACTIVE"),
        }

    def list_compartments(self, call):
        below = [path for path in self.paths() if path != "root"]
        if call.subtree and call.parameters.get("accessLevel") == "ACCESSIBLE":
            return [self.compartment(path) for path in below if self.readable(path)]
        top = self.reach(call)
        return [self.compartment(path) for path in below if call.subtree or parent(path) in top]

    def get_compartment(self, call):
        return self.compartment(*self.reach(call))

    def list_instances(self, call):
        return self.vms(call, self.reach(call))

    def list_pools(self, call):
        names = sorted({vm.pool for vm in self.list_instances(call)} - {""})
        return [{"id": pool_id(name), "displayName": name} for name in names]

    def list_node_pools(self, call):
        pools = sorted({(vm.cluster, vm.node_pool) for vm in self.list_instances(call) if vm.node_pool})
        return [{"id": ocid("nodepool", f"{cluster} {name}"), "name": name} for cluster, name in pools]

    def list_balancers(self, call):
        paths = self.reach(call)
        here = (each for each in self.services if each.region == call.region and each.compartment in paths)
        return [
            {"id": each.id, "backendSets": {"app": {"backends": [{"ipAddress": ip} for ip in each.backends]}}}
            for each in here
            if each.type == "LoadBalancer"
        ]

    def list_attachments(self, call):
        return [
            {
                "instanceId": vm.id,
                "vnicId": vm.id.replace("instance", "vnic") + "x" * number,
                "subnetId": f"ocid1.subnet.oc1.{vm.region}.main",
                "lifecycleState": "DETACHED" if vm.state == "TERMINATED" else self.state("ATTACHED"),
            }
            for vm in self.list_instances(call)
            for number in range(vm.vnics if vm.address else 0)
        ]

    def list_private_ips(self, call):
        return [
            {
                "vnicId": vm.id.replace("instance", "vnic"),
                "ipAddress": vm.address,
                "hostnameLabel": vm.host_name,
            }
            for vm in self.vms(call)
            if vm.address
        ]

    def get_vnic(self, call):
        vm = next(vm for vm in self.vms(call) if vm.id == call.target.replace("vnic", "instance", 1))
        return {"id": call.target, "privateIp": vm.address, "hostnameLabel": vm.host_name}

    def search(self, call):
        if call.body["query"] == "query alarm resources":
            here = (a for a in self.alarms if a.region == call.region and self.readable(a.compartment))
            return [{"identifier": a.id, "compartmentId": compartment_id(a.compartment)} for a in here]
        types = call.body["query"].removeprefix("query ").removesuffix(" resources")
        if types == "clusterscluster":
            names = sorted({vm.cluster for vm in self.vms(call)} - {""})
            return [{"identifier": ocid("cluster", name), "displayName": name} for name in names]
        if types != "instance" and types.isascii():
            return self.search_services(call, set(types.split(", ")))
        return [
            {
                "identifier": item["id"],
                "lifecycleState": item["lifecycleState"].title(),
                **{key: item[key] for key in INDEXED},
            }
            for item in (self.stale_index.get(vm.id, vm).as_json() for vm in self.vms(call) if vm.indexed)
        ]

    def search_services(self, call, types):
        if not types <= set(map(str.lower, self.search_types)):
            raise Rejection(400, "CannotParseRequest: unknown resource type.")
        return [
            each.as_indexed()
            for each in self.services
            if each.region == call.region and self.readable(each.compartment)
            if each.type.lower() in types and each.type not in self.uninspectable
        ]

    def list_search_types(self, call):
        return [{"name": name} for name in self.search_types]

    def list_metrics(self, call):
        paths, asked = self.reach(call), (call.body["namespace"], call.body.get("resourceGroup"))
        here = (each for each in self.services if each.region == call.region and each.compartment in paths)
        names = {
            name for each in here if (each.namespace, each.resource_group) == asked for name in each.signals
        }
        return [{"name": name} for name in sorted(names)]

    def summarize(self, call):
        if call.subtree and self.subtree_status != 200:
            raise Rejection(self.subtree_status)
        body, now, compartments = call.body, self.clock(), self.reach(call)
        if len(body["query"]) > self.longest_query:
            raise Rejection(400)
        if self.refuses_future_end and "endTime" in body and datetime.fromisoformat(body["endTime"]) > now:
            raise Rejection(400, "endTime must not be in the future.")
        here = [each for each in (*self.fleet, *self.services) if each.region == call.region]
        if QUERY.fullmatch(body["query"]):
            options = (self.delay, self.oversize, self.counts_before_start, self.off_grid)
            streams = summarize(here, compartments, body, now, *options)
        else:
            uncapped = partial(summarize, here, compartments, now=now, delay=self.delay, oversize=None)
            streams = evaluate(body, now, uncapped, self.sends_false, self.counts_before_start)
        call.points = sum(len(stream["aggregatedDatapoints"]) for stream in streams)
        return streams

    def rules(self, call):
        paths = self.reach(call)
        return [alarm for alarm in self.alarms if alarm.region == call.region and alarm.compartment in paths]

    def rule(self, call):
        return next(alarm for alarm in self.alarms if alarm.id == call.target)

    def list_alarms(self, call):
        usual = {"lifecycleState": self.state("ACTIVE")}
        return [alarm.summary() | usual for alarm in self.rules(call)]

    def list_alarm_statuses(self, call):
        return [alarm.status() for alarm in self.rules(call)]

    def get_alarm(self, call):
        return self.rule(call).definition()

    def alarm_history(self, call):
        since, until = (
            datetime.fromisoformat(call.parameters[key])
            for key in ("timestampGreaterThanOrEqualTo", "timestampLessThan")
        )
        entries = self.rule(call).history()
        return [
            e for e in entries if since <= datetime.fromisoformat(e["timestamp"]) < min(until, self.clock())
        ]

    def search_logs(self, call):
        target, subtree, matches = parse_search(call.body, call.parameters)
        paths = {*self.paths(), *(event.compartment for event in self.audit)}
        top = next((path for path in paths if compartment_id(path) == target), None)
        if not (top and self.audit_rights and self.readable(top) and inside(top, self.audit_rights)):
            raise Rejection(404)
        found = [
            event
            for event in self.audit
            if event.region == call.region and event.time + event.late <= self.clock()
            if inside(event.compartment, top) and (subtree or event.compartment == top) and matches(event)
        ]
        return sorted(found, key=lambda event: event.time, reverse=True)

    def alarm_states(self, call):
        if not (alarm := self.rule(call)).split:
            raise Rejection(400, "The alarm does not split its notifications by metric stream.")
        dimensions = {vm.id: vm.dimensions() for vm in self.fleet}
        return [
            {
                "dimensions": dimensions.get(ocid, {"resourceId": ocid}),
                "status": "FIRING",
                "ruleName": alarm.rules.get(ocid, alarm.rule),
                "timestamp": stamp(since),
            }
            for ocid, since in alarm.firing.items()
        ]

    def list_suppressions(self, call):
        alarm = next(alarm for alarm in self.alarms if alarm.id == call.parameters["alarmId"])
        inherited = call.parameters.get("isAllSuppressions") == "true"
        return {
            "items": [
                {"lifecycleState": self.state("ACTIVE"), **each}
                for each in alarm.suppressions
                if inherited or each["alarmSuppressionTarget"]["targetType"] == "ALARM"
            ]
        }
