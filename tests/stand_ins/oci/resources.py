"""Load balancers and databases, with the traps of their real metric streams."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.stand_ins.oci.monitoring import Scaled, Streams
from tests.stand_ins.oci.tenancy import TOKYO, compartment_id, ocid, stamp

SEARCH_TYPES = ("Instance", "Alarm", "LoadBalancer", "AutonomousDatabase", "MysqlDbSystem")
_HOSTS = ("host-a", "host-b")
_PER_SAMPLE = 10
"""A signal gives six samples a minute, so a count of one a second is this much in each."""


@dataclass(eq=False)
class Service:
    """A resource of any type. Its signals are as a Vm's, by OCI's name; one may also be `Streams`."""

    name: str
    type: str
    namespace: str
    signals: dict = field(default_factory=dict)
    compartment: str = "prod"
    region: str = TOKYO
    state: str = "ACTIVE"
    tags: dict = field(default_factory=dict)
    backends: tuple = ()
    """A balancer's private IPs."""
    resource_group: str | None = None
    id_dimension: str = "resourceId"
    created: datetime = datetime(2020, 1, 1, tzinfo=UTC)
    ended = None
    past = ()

    @property
    def id(self):
        return ocid(self.type.lower(), f"{self.compartment} {self.name}", self.region)

    def signal(self, namespace, name, resource_group=None):
        is_own = (namespace, resource_group) == (self.namespace, self.resource_group)
        return self.signals.get(name) if is_own else None

    def dimensions(self):
        return {self.id_dimension: self.id.upper() if self.type == "AutonomousDatabase" else self.id}

    def streams(self):
        yield self.compartment, self.dimensions(), self.created, None

    def as_indexed(self):
        return {
            "resourceType": self.type,
            "identifier": self.id,
            "displayName": self.name,
            "compartmentId": compartment_id(self.compartment),
            "lifecycleState": self.state,
            "freeformTags": self.tags,
            "timeCreated": stamp(self.created),
        }


def balancer(name, requests=100.0, failures=None, latency=50.0, connections=200.0, unhealthy=0.0, **more):
    """`requests` and `failures` are a second. All but one of two backend sets is quick and healthy.

    Two hosts share the traffic, and report it again for each component. The spelling is not the catalogue's.
    """

    def shared(signal, scale, *components):
        return Streams(
            ({"lbHostId": host, "lbComponent": component}, Scaled(signal, scale / len(_HOSTS)))
            for host in _HOSTS
            for component in components
        )

    def by_set(app, static):
        return Streams(
            ({"lbHostId": host, "lbComponent": "backendSet", "backendSetName": set_name}, signal)
            for host in _HOSTS
            for set_name, signal in (("app", app), ("static", static))
        )

    signals = {
        "HttpRequests": shared(requests, _PER_SAMPLE, "loadBalancer", "backendSet"),
        "HttpResponses": shared(requests, _PER_SAMPLE, "Listener", "backendSet"),
        "ResponseTimeHttpHeader": by_set(latency, 5.0),
        "ActiveConnections": shared(connections, 1, "loadBalancer", "backendSet"),
        "UnHealthyBackendServers": by_set(unhealthy, 0.0),
        "BackendServers": by_set(3.0, 2.0),
    }
    if failures is not None:
        signals["HttpResponses5xx"] = shared(failures, _PER_SAMPLE, "Listener", "backendSet")
    return Service(name, "LoadBalancer", "oci_lbaas", signals, **more)


def every(minutes, signal):
    """The signal, posted only so often."""

    def sparse(times):
        values = (signal(times) if callable(signal) else signal) + 0.0 * times
        values[times % (60 * minutes) > 0] = float("nan")
        return values

    return sparse


def autonomous(name, cpu=20.0, storage=40.0, sessions=30.0, latency=10.0, available=1.0, **more):
    signals = {
        "CpuUtilization": cpu,
        "StorageUtilization": every(60, storage),
        "Sessions": sessions,
        "QueryLatency": every(5, latency),
        "DatabaseAvailability": available,
    }
    return Service(
        name, "AutonomousDatabase", "oci_autonomous_database", signals, **{"state": "AVAILABLE"} | more
    )


def mysql(name, cpu=20.0, memory=60.0, storage=40.0, connections=30.0, **more):
    """A HeatWave node posts a full CPU and memory under the same OCID."""

    def beside_heatwave(signal):
        return Streams([({"resourceType": "mysql"}, signal), ({"resourceType": "heatwave"}, 100.0)])

    signals = {
        "CPUUtilization": beside_heatwave(cpu),
        "MemoryUtilization": beside_heatwave(memory),
        "DbVolumeUtilization": storage,
        "CurrentConnections": connections,
    }
    return Service(name, "MysqlDbSystem", "oci_mysql_database", signals, **more)
