"""What exists in the stand-in's tenancy, and the JSON in which OCI describes it."""

import base64
import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache

TOKYO, OSAKA = "ap-tokyo-1", "ap-osaka-1"
AGENT, HYPERVISOR = "oci_computeagent", "oci_vmi_resource_utilization"
HEALTH = "oci_compute_infrastructure_health"
CLOUD_INIT = "c2VjcmV0LWNsb3VkLWluaXQ="


class Rejection(Exception):
    CODES = {
        400: ("InvalidParameter", "The request is invalid."),
        401: ("NotAuthenticated", "The required information to complete authentication was not provided."),
        404: ("NotAuthorizedOrNotFound", "Authorization failed or requested resource not found."),
        429: ("TooManyRequests", "Too many requests for the tenant"),
    }

    def __init__(self, status, message=""):
        code, usual = self.CODES.get(status, ("InternalServerError", "The service failed."))
        self.status, self.body = status, {"code": code, "message": message or usual}


def ocid(kind, seed, region=""):
    unique = base64.b32encode(hashlib.sha512(f"{kind} {seed}".encode()).digest()).decode().lower()
    return f"ocid1.{kind}.oc1.{region}.{unique[:60]}"


TENANCY = ocid("tenancy", "")


@cache
def compartment_id(path):
    return TENANCY if path == "root" else ocid("compartment", path)


@cache
def pool_id(name):
    return ocid("instancepool", name)


def parent(path):
    return path.rpartition("/")[0] or "root"


def inside(path, top):
    return top in ("root", path) or path.startswith(f"{top}/")


def stamp(moment):
    return moment and moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass(eq=False)
class Vm:
    """An instance and its signals.

    A signal is a number, a Series of samples by time, a function from an array of epoch seconds to
    values (NaN for a gap), or None. Numbers and functions give six equal samples a minute.
    """

    name: str
    cpu: object = 10.0
    memory: object = 40.0
    compartment: str = "prod"
    region: str = TOKYO
    signals: dict = field(default_factory=dict)
    """More of the agent's signals, by OCI's name. A counter's signal is its running total."""
    hypervisor_cpu: object = None
    health: dict = field(default_factory=dict)
    custom: dict = field(default_factory=dict)
    """Signals by name, for each pair of a namespace and a resource group."""
    state: str = "RUNNING"
    shape: str = "VM.Standard.E4.Flex"
    ocpus: float = 2
    memory_gb: float = 16
    baseline: str | None = None
    extra: dict = field(default_factory=dict)
    """More fields of OCI's reply, such as `dedicatedVmHostId`."""
    vnics: int = 1
    """It has them if it has an address."""
    fault_domain: int = 1
    pool: str = ""
    cluster: str = ""
    node_pool: str = ""
    system_tags: bool = True
    """Whether an OKE worker names its cluster there, and not only in its metadata."""
    tags: dict = field(default_factory=dict)
    """A key with a dot is a defined tag."""
    address: str = ""
    host_name: str | None = None
    monitoring: bool = True
    maintenance_due: datetime | None = None
    created: datetime = datetime(2020, 1, 1, tzinfo=UTC)
    ended: datetime | None = None
    listed: bool = True
    indexed: bool = True
    """Whether Search has heard of it."""
    id: str = ""
    past: list = field(default_factory=list)

    def __post_init__(self):
        self.id = self.id or ocid("instance", f"{self.compartment} {self.name}", self.region)

    def change(self, at, **changes):
        """Rename, move or reshape it. Earlier samples stay in a stream of their own."""
        self.past.append((at, self.compartment, self.dimensions()))
        vars(self).update(changes)
        return self

    def end(self, at, state="TERMINATED", listed=True):
        self.ended, self.state, self.listed = at, state, listed
        return self

    def signal(self, namespace, name, resource_group=None):
        if resource_group or (namespace, None) in self.custom:
            return self.custom.get((namespace, resource_group), {}).get(name)
        agent = {"CpuUtilization": self.cpu, "MemoryUtilization": self.memory, **self.signals}
        signals = {
            AGENT: agent if self.monitoring else {},
            HYPERVISOR: {"CpuUtilization": self.hypervisor_cpu},
            HEALTH: self.health,
        }
        return signals.get(namespace, {}).get(name)

    def dimensions(self):
        return {
            "resourceId": self.id,
            "resourceDisplayName": self.name,
            "region": self.region,
            "shape": self.shape,
            "availabilityDomain": f"Uocm:{self.region.upper()}-AD-1",
            "faultDomain": f"FAULT-DOMAIN-{self.fault_domain}",
            "imageId": f"ocid1.image.oc1.{self.region}.aaaalinux9",
            "instancePoolId": pool_id(self.pool) if self.pool else "Default",
        }

    def streams(self):
        """The compartment, the dimensions and the stretch of time of each stream."""
        since = self.created
        for until, compartment, dimensions in self.past:
            yield compartment, dimensions, since, until
            since = until
        yield self.compartment, self.dimensions(), since, self.ended

    def as_json(self):
        defined = {}
        for key, value in self.tags.items():
            if "." in key:
                namespace, name = key.split(".")
                defined.setdefault(namespace, {})[name] = value
        dimensions = self.dimensions()
        plugin = "ENABLED" if self.monitoring else "DISABLED"
        oke = (
            (ocid("cluster", self.cluster), ocid("nodepool", f"{self.cluster} {self.node_pool}"))
            if self.cluster
            else ()
        )
        system = dict(zip(("Cluster", "NodePool"), oke if self.system_tags else (), strict=False))
        return {
            **{key: dimensions[key] for key in ("shape", "availabilityDomain", "faultDomain", "imageId")},
            "id": self.id,
            "displayName": self.name,
            "compartmentId": compartment_id(self.compartment),
            "region": {"us-phoenix-1": "phx", "us-ashburn-1": "iad"}.get(self.region, self.region),
            "lifecycleState": self.state,
            "shapeConfig": {
                "ocpus": self.ocpus,
                "memoryInGBs": self.memory_gb,
                "baselineOcpuUtilization": self.baseline,
            },
            "freeformTags": {key: value for key, value in self.tags.items() if "." not in key},
            "definedTags": defined,
            "systemTags": {"orcl-containerengine": system} if system else {},
            "metadata": {
                "user_data": CLOUD_INIT,
                **dict(zip(("oke-cluster-id", "oke-pool-id"), oke, strict=False)),
            },
            "agentConfig": {
                "isMonitoringDisabled": False,
                "areAllPluginsDisabled": False,
                "pluginsConfig": [{"name": "Compute Instance Monitoring", "desiredState": plugin}],
            },
            "timeCreated": stamp(self.created),
            "timeMaintenanceRebootDue": stamp(self.maintenance_due),
            **self.extra,
        }


@dataclass
class AlarmRule:
    name: str
    query: str = "CpuUtilization[5m].mean() > 90"
    compartment: str = "prod"
    region: str = TOKYO
    subtree: bool = False
    namespace: str = AGENT
    severity: str = "CRITICAL"
    enabled: bool = True
    suppressed: tuple[datetime, datetime] | None = None
    firing: dict = field(default_factory=dict)
    """Since when, by instance OCID, as a split alarm reports it whatever the metrics say."""
    split: bool = True
    triggered: datetime | None = None
    """Since when it has fired, for a grouped alarm. Its instances are in the metrics alone."""
    pending: str = "PT1M"
    slack: str | None = None
    resource_group: str | None = None
    overrides: tuple = ()
    """Each as OCI writes it, with `ruleName` and any of `query`, `severity` and `pendingDuration`."""
    rule: str = "BASE"
    """The rule that its status names."""
    rules: dict = field(default_factory=dict)
    """The rule that fires for an instance, by OCID, where it is another."""
    suppressions: tuple = ()
    """Each as ListAlarmSuppressions writes it."""
    spells: tuple = ()
    """From when until when it fired before, oldest first."""

    @property
    def id(self):
        return ocid("alarm", f"{self.compartment} {self.name}", self.region)

    def status(self):
        keys = ("timeSuppressFrom", "timeSuppressUntil")
        since = self.triggered or min(self.firing.values(), default=None)
        cleared = self.spells[-1][1] if self.spells else datetime(2020, 1, 1, tzinfo=UTC)
        return {
            "id": self.id,
            "displayName": self.name,
            "severity": self.severity,
            "suppression": self.suppressed and dict(zip(keys, map(stamp, self.suppressed), strict=True)),
            "status": "FIRING" if since else "OK",
            "ruleName": self.rule,
            "timestampTriggered": stamp(since or cleared),
        }

    def history(self):
        """The newest entry is first, and each is stamped some minutes after the moment that it tells of."""
        since = self.triggered or min(self.firing.values(), default=None)
        moments = [*(moment for spell in self.spells for moment in spell), *filter(None, [since])]
        return [
            {
                "summary": "State transitioned from " + ("FIRING to OK" if n % 2 else "OK to Firing"),
                "timestamp": stamp(moment + timedelta(minutes=3, seconds=36)),
                "timestampTriggered": stamp(moment),
            }
            for n, moment in enumerate(moments)
        ][::-1]

    def summary(self):
        return {
            **{key: self.status()[key] for key in ("id", "displayName", "severity", "suppression")},
            "compartmentId": compartment_id(self.compartment),
            "metricCompartmentId": compartment_id(self.compartment),
            "namespace": self.namespace,
            "query": self.query,
            "isEnabled": self.enabled,
            "lifecycleState": "ACTIVE",
            "isNotificationsPerMetricDimensionEnabled": self.split,
            "evaluationSlackDuration": self.slack,
            "resourceGroup": self.resource_group,
            "overrides": list(self.overrides),
            "ruleName": "BASE",
        }

    def definition(self):
        return {
            **self.summary(),
            "metricCompartmentIdInSubtree": self.subtree,
            "pendingDuration": self.pending,
        }
