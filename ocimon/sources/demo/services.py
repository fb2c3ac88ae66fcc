"""The demo's load balancers and databases. A kind that has no story here gets two ordinary members."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.sources.demo.signals import HOUR, Episode, Values, daily_wave
from ocimon.sources.demo.tenancy import (
    ASHBURN,
    COMPARTMENT_IDS,
    INCIDENT_EVERY,
    TOKYO,
    ocid,
    usual_tags,
)

BACKENDS = {"checkout-lb": "checkout-api-", "storefront-lb": "web-"}
"""Behind each balancer are the machines of its compartment whose names begin so."""
_STEADY = ("storage", "memory", "backends", "unhealthy_backends", "availability")
_ORDINARY_PEAK = 100


def _incident(amount: float, after: int) -> Episode:
    """The balancer suffers for the first hours in which a checkout machine is saturated."""
    points = ((0, 0), (after, 0), (after + 1, amount), (8 * HOUR, amount))
    return Episode(points, INCIDENT_EVERY)


@dataclass(frozen=True)
class Service:
    instance: Resource
    levels: Mapping[str, float]
    """This is the usual value of each metric."""
    episodes: Mapping[str, Episode] = field(default_factory=dict)

    def measure(self, metric: Metric, minutes: range) -> Values:
        values = np.full(len(minutes), float(self.levels.get(metric.key, self._ordinary_level(metric))))
        if metric.key not in _STEADY:
            swing = 0.35 if metric.key in ("requests", "connections") else 0.03
            values *= daily_wave(self.instance, metric, minutes, swing, jitter=0.02)
        if episode := self.episodes.get(metric.key):
            values += episode.over(minutes)
        is_posted = np.arange(minutes.start, minutes.stop) % metric.interval_minutes == 0
        return np.where(is_posted, np.minimum(values, 100) if metric.unit == "%" else values, np.nan)

    def _ordinary_level(self, metric: Metric) -> float:
        """A metric without a story stays clear of trouble, at another level on each resource."""
        share = 0.25 + zlib.crc32(self.instance.id.encode()) % 20 / 100
        if metric.trouble_at is None:
            return share * (metric.demo_peak or _ORDINARY_PEAK)
        if metric.bad == "low":
            return metric.trouble_at + max(1, share * metric.trouble_at)
        return float(np.floor(share * metric.trouble_at))


def _resource(seed: int, kind: str, name: str, path: str, region: str) -> Resource:
    identifier = ocid(SERVICE_KINDS[kind].search_type.lower(), f"{seed} {path} {name}", region)
    created = datetime(2024, 3, 1, tzinfo=UTC)
    tags = usual_tags(path)
    return Resource(identifier, name, region, COMPARTMENT_IDS[path], path, kind, tags=tags, created=created)


def services(seed: int) -> Iterator[Service]:
    healthy = {"errors": 0.1, "unhealthy_backends": 0}
    storied = [
        Service(
            _resource(seed, "load_balancer", "checkout-lb", "prod/checkout", TOKYO),
            healthy | {"requests": 420, "latency": 180, "connections": 950, "backends": 5},
            {
                "latency": _incident(720, 1),
                "errors": _incident(3.4, 2),
                "unhealthy_backends": _incident(1, 3),
            },
        ),
        Service(
            _resource(seed, "load_balancer", "storefront-lb", "prod/web", ASHBURN),
            healthy | {"requests": 1300, "latency": 45, "connections": 3100, "backends": 4},
        ),
        Service(
            _resource(seed, "autonomous_database", "orders-db", "prod/checkout", TOKYO),
            {"cpu": 38, "storage": 61, "connections": 140, "latency": 12, "availability": 1},
        ),
        Service(
            _resource(seed, "autonomous_database", "reporting-db", "prod/data", TOKYO),
            {"cpu": 84, "storage": 47, "connections": 35, "latency": 260, "availability": 1},
        ),
        Service(
            _resource(seed, "mysql", "catalog-mysql", "prod/data", ASHBURN),
            {"cpu": 22, "memory": 74, "storage": 93, "connections": 210},
        ),
    ]
    yield from storied
    for kind in sorted(SERVICE_KINDS.keys() - {service.instance.kind for service in storied}):
        for number in (1, 2):
            yield Service(_resource(seed, kind, f"{kind.replace('_', '-')}-{number:02}", "shared", TOKYO), {})
