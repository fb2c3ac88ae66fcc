"""An in-memory source made of one sample a minute, which holds every request to OCI's limits."""

import base64
import hashlib
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.catalog.alarm import Alarms
from ocimon.catalog.change import AlarmHistory, Changes
from ocimon.catalog.fleet import UNLISTED, Fleet, Resource
from ocimon.core.times import LOOK_BACK, MINUTE, floor
from ocimon.sources.protocol import (
    MAX_FILTER_VALUES,
    MAX_POINTS,
    MAX_STREAMS,
    Details,
    FoundServices,
    MetricReply,
    Refused,
)

TENANCY = "ocid1.tenancy.oc1..test"


def instance(name, compartment="prod", region="ap-tokyo-1", **more):
    digest = hashlib.sha256(f"{name} {compartment} {region}".encode()).digest()
    ocid = f"ocid1.instance.oc1.{region}.{base64.b32encode(digest).decode().lower().rstrip('=')}"
    return Resource(ocid, name, region, f"ocid1.compartment.oc1..{compartment}", compartment, **more)


def fleet_of(instances, whole_tenancy=True, gaps=()):
    return Fleet(
        {i.id: i for i in instances},
        {i.compartment_id: i.compartment for i in instances},
        tuple(sorted({i.region for i in instances})),
        TENANCY if whole_tenancy else None,
        gaps,
    )


def assert_within_limits(request, now):
    assert floor(request.window.start, request.step) == request.window.start
    assert floor(request.window.end, request.step) == request.window.end
    assert request.window.start < request.window.end <= now
    assert request.window.start + request.step >= now - max(
        LOOK_BACK[s] for s in LOOK_BACK if s <= request.step
    )
    assert len(request.resource_ids) <= MAX_FILTER_VALUES


class MemorySource:
    identity = "memory"
    rate = 1000

    def __init__(self, clock, whole_tenancy=True):
        self.clock = clock
        self.whole_tenancy = whole_tenancy
        self.listed = {}
        self.streams = []
        self.requests = []
        self.delay = timedelta(0)
        self.max_streams = MAX_STREAMS
        self.before_read = lambda request: None
        self.extra = Details()

    def minutes(self, back, ahead=timedelta(0)):
        now = floor(self.clock(), MINUTE)
        return pd.date_range(now - back + MINUTE, now + ahead, freq="min")

    def add(self, instance, listed=True, **samples):
        """Each keyword is a metric's key, with a Series of samples or a level held for two days."""
        if listed:
            self.listed[instance.id] = instance
        for metric, series in samples.items():
            if not isinstance(series, pd.Series):
                series = pd.Series(float(series), self.minutes(timedelta(days=1), timedelta(days=1)))
            self.streams.append((instance, metric, series.dropna()))
        return instance

    def first_inventory(self):
        return self.inventory()

    def inventory(self):
        return fleet_of(list(self.listed.values()), self.whole_tenancy)

    def services(self, fleet):
        return FoundServices()

    def read(self, request):
        assert_within_limits(request, self.clock())
        self.requests.append(request)
        self.before_read(request)
        window, last = request.window, min(request.window.end, self.clock() - self.delay)
        stamps = pd.date_range(window.start + request.step, window.end, freq=request.step)
        rows, seen = [], []
        for owner, metric, series in self.streams:
            if metric == request.metric.key and request.covers(owner):
                inside = series[(series.index > window.start) & (series.index <= last)]
                if len(inside):
                    buckets = inside.groupby(inside.index.ceil(request.step))
                    rows.append(buckets.agg(request.aggregate.replace("rate", "mean")).reindex(stamps))
                    seen.append(replace(owner, state=UNLISTED, compartment="", tags={}, pool=""))
        values = np.array(rows, float).reshape(len(rows), len(stamps))
        if len(rows) > self.max_streams or np.isfinite(values).sum() > MAX_POINTS:
            raise Refused("Too large.")
        return MetricReply(pd.DataFrame(values, [owner.id for owner in seen]), seen)

    def alarms(self, fleet):
        return Alarms()

    def alarm_history(self, alarm, window):
        return AlarmHistory()

    def changes(self, fleet, places, window):
        return Changes()

    def details(self, fleet):
        return self.extra

    def backends(self, fleet, balancers, near):
        return {}

    def checks(self):
        return []
