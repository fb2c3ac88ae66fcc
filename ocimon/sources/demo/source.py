"""The demo fleet, served as OCI would serve it."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from ocimon.catalog.alarm import Alarm, Alarms
from ocimon.catalog.change import AlarmHistory, Changes, Transition
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, UNLISTED, Backends, Fleet, Place, Resource
from ocimon.catalog.metric import CPU, MEMORY, SAMPLES_A_MINUTE
from ocimon.core.errors import Check
from ocimon.core.i18n import _
from ocimon.core.times import MINUTE, Clock, Window, ceil, utc_now
from ocimon.sources.demo import tenancy
from ocimon.sources.demo.changes import changes
from ocimon.sources.demo.services import BACKENDS, Service, services
from ocimon.sources.demo.signals import DAY, HOUR, Machine, Values, minute_of
from ocimon.sources.demo.tenancy import ASHBURN, COMPARTMENT_IDS, TENANCY, TOKYO, moment_of
from ocimon.sources.protocol import Aggregate, Details, FoundServices, MetricReply, MetricRequest

_POOL_SIZE = 4
_PENDING = 10
"""An alarm fires for an instance once the metric has been over the level for this many minutes."""
_EVENTS_A_MINUTE = 6000
"""A share, such as the error rate, is of this many."""
_ALARMS = {
    "Checkout CPU high": ("CRITICAL", "prod/checkout", TOKYO, CPU, 90),
    "Web CPU high": ("WARNING", "prod/web", TOKYO, CPU, 90),
    "API memory high": ("WARNING", "prod/api", ASHBURN, MEMORY, 90),
    "Worker memory high": ("ERROR", "prod/workers", TOKYO, MEMORY, 95),
    "Database CPU high": ("CRITICAL", "prod/data", TOKYO, CPU, 85),
    "Staging CPU high": ("INFO", "staging", TOKYO, CPU, 95),
}
"""Each has a severity, a compartment, a region, a metric and a level. The last one is disabled."""


class DemoSource:
    """`size` is about how many instances there are. Past the 60 or so with a story, it adds ordinary ones."""

    identity = None
    rate = 1000

    def __init__(self, clock: Clock = utc_now, seed: int = 0, size: int = 60) -> None:
        self._clock = clock
        self._seed = seed
        standing = tenancy.standing(seed)
        self._standing = [*standing, *tenancy.ordinary(seed, size - len(standing) - _POOL_SIZE)]
        self._services = list(services(seed))

    def first_inventory(self) -> Fleet:
        return self.inventory()

    def inventory(self) -> Fleet:
        now = minute_of(self._clock())
        # OCI goes on listing a terminated instance for a while.
        instances = (_as_listed(machine, now) for machine in self._machines(range(now - HOUR, now + 1)))
        return Fleet(
            {instance.id: instance for instance in instances},
            {ocid: path for path, ocid in COMPARTMENT_IDS.items()},
            tenancy.REGIONS,
            TENANCY,
        )

    def services(self, fleet: Fleet) -> FoundServices:
        return FoundServices({service.instance.id: service.instance for service in self._services})

    def read(self, request: MetricRequest) -> MetricReply:
        step, start = request.step // MINUTE, minute_of(request.window.start)
        complete = min(request.buckets, max(0, (minute_of(self._clock()) - start) // step))
        minutes = range(start + 1, start + 1 + complete * step)
        everyone: Sequence[Machine | Service] = (
            self._machines(minutes) if request.metric.kind == INSTANCE else self._services
        )
        asked = [one for one in everyone if _matches(request, one.instance)]
        values = np.full((len(asked), request.buckets), np.nan)
        samples = _EVENTS_A_MINUTE if request.metric.divided_by else SAMPLES_A_MINUTE
        for row, machine in zip(values, asked, strict=True):
            by_bucket = machine.measure(request.metric, minutes).reshape(complete, step)
            row[:complete] = _aggregate(by_bucket, request.aggregate, samples)
        heard = ~np.isnan(values).all(axis=1)
        streams = [machine.instance for machine, has_data in zip(asked, heard, strict=True) if has_data]
        return MetricReply(
            pd.DataFrame(values[heard], index=pd.Index([instance.id for instance in streams], dtype=str)),
            [_as_sighted(instance) for instance in streams if request.metric.from_agent],
        )

    def alarms(self, fleet: Fleet) -> Alarms:
        *enabled, disabled = (self._alarm(name, *rule) for name, rule in _ALARMS.items())
        return Alarms((*enabled, replace(disabled, enabled=False)))

    def alarm_history(self, alarm: Alarm, window: Window) -> AlarmHistory:
        """An alarm fires for as long as it does for any of its instances."""
        _severity, path, region, metric, level = _ALARMS[alarm.name]
        asked = self._minutes(window)
        minutes = range(asked.start - _PENDING, asked.stop)
        firing = np.zeros(len(asked) + 1, bool)
        for machine in self._machines(minutes) if alarm.enabled and asked else ():
            if (machine.instance.compartment, machine.instance.region) == (path, region):
                lived = range(max(minutes.start, machine.life.start), min(minutes.stop, machine.life.stop))
                if len(lived) >= _PENDING:
                    held = np.convolve(machine.measure(metric, lived) > level, np.ones(_PENDING), "valid")
                    firing[lived.start - minutes.start :][: len(held)] |= held == _PENDING
        return AlarmHistory(
            tuple(
                Transition(moment_of(asked[n]), "alarm_fired" if firing[n + 1] else "alarm_cleared")
                for n in np.flatnonzero(np.diff(firing)).tolist()
            )
        )

    def changes(self, fleet: Fleet, places: Collection[Place], window: Window) -> Changes:
        resources = [service.instance for service in self._services]
        made = changes(self._seed, self._standing, resources, self._minutes(window))
        return Changes(tuple(one for one in made if Place(one.region, one.compartment_id) in places))

    def details(self, fleet: Fleet) -> Details:
        places = {machine.instance.id: place for place, machine in enumerate(self._standing)}
        addresses: dict[str, tuple[str, ...]] = {}
        for instance in fleet.instances.values():
            network, number = 0, places.get(instance.id)
            if number is None:
                network, number = 1, zlib.crc32(instance.id.encode()) % 50_000
            host = instance.name if instance.name.isascii() else f"host-{number}"
            subnet = instance.compartment.rpartition("/")[2]
            addresses[instance.id] = (
                f"10.{network}.{number // 240}.{number % 240 + 10}",
                f"{host}.{subnet}.demo.oraclevcn.com",
            )
        return Details(addresses, tenancy.GROUP_NAMES, frozenset(_ALARMS), dict.fromkeys(addresses, 1))

    def backends(
        self, fleet: Fleet, balancers: Sequence[Resource], near: Sequence[Resource]
    ) -> Mapping[str, Backends]:
        def behind(name: str, balancer: Resource) -> Backends:
            beside = (i for i in fleet.instances.values() if i.compartment_id == balancer.compartment_id)
            return Backends(tuple(i.id for i in beside if i.name.startswith(name)))

        return {one.id: behind(BACKENDS[one.name], one) for one in balancers if one.name in BACKENDS}

    def checks(self) -> list[Check]:
        return [Check(_("Source"), "ok", _("The demo fleet, which needs no credentials."))]

    def _minutes(self, window: Window) -> range:
        return range(minute_of(ceil(window.start, MINUTE)), minute_of(min(window.end, self._clock())) + 1)

    def _machines(self, minutes: range) -> list[Machine]:
        return [*self._standing, *tenancy.pool_members(self._seed, minutes)]

    def _alarm(self, name: str, severity: str, path: str, region: str, metric: Metric, level: int) -> Alarm:
        now = minute_of(self._clock())
        minutes = range(now - 3 * DAY, now + 1)
        firing = {}
        for machine in self._machines(minutes):
            if (machine.instance.compartment, machine.instance.region) == (path, region):
                minutes_over = int(np.argmin(machine.measure(metric, minutes)[::-1] > level))
                if minutes_over >= _PENDING:
                    firing[machine.instance.id] = moment_of(now - minutes_over + _PENDING)
        return Alarm(
            id=tenancy.ocid("alarm", name, region),
            name=name,
            region=region,
            severity=severity,
            namespace=metric.namespace,
            query=f"{metric.oci_name}[1m].mean() > {level}",
            metric_compartment_id=COMPARTMENT_IDS[path],
            firing_since=min(firing.values(), default=None),
            firing_on=firing,
        )


def _as_listed(machine: Machine, now: int) -> Resource:
    instance = machine.instance
    if instance.created is None:
        # The one instance that has always just been launched, and so has never reported.
        return replace(instance, created=moment_of(now - 1))
    if instance.maintenance_due:
        return replace(instance, maintenance_due=moment_of(now - now % (7 * DAY)) + timedelta(days=9))
    return (
        replace(instance, state="TERMINATED") if instance.pool_id and now >= machine.life.stop else instance
    )


def _as_sighted(instance: Resource) -> Resource:
    return Resource(
        instance.id,
        instance.name,
        instance.region,
        instance.compartment_id,
        state=UNLISTED,
        shape=instance.shape,
        availability_domain=instance.availability_domain,
        fault_domain=instance.fault_domain,
        image=instance.image,
        pool_id=instance.pool_id,
    )


def _matches(request: MetricRequest, instance: Resource) -> bool:
    above = (COMPARTMENT_IDS[instance.compartment.partition("/")[0]], TENANCY) if request.subtree else ()
    inside = request.compartment_id in (instance.compartment_id, *above)
    is_selected = request.selects(instance.id) and instance.pool_id not in request.without_pools
    return (
        inside and is_selected and (instance.region, instance.kind) == (request.region, request.metric.kind)
    )


def _aggregate(by_bucket: Values, aggregate: Aggregate, samples_a_minute: int) -> Values:
    """One value from each row of minutes; NaN for a row with none."""
    if aggregate in ("max", "min"):
        extremes: Values = (np.fmax if aggregate == "max" else np.fmin).reduce(by_bucket, axis=1)
        return extremes
    present = ~np.isnan(by_bucket)
    minutes = np.where(present.any(axis=1), present.sum(axis=1), np.nan)
    if aggregate == "count":
        return minutes * samples_a_minute
    means: Values = by_bucket.sum(axis=1, where=present) / minutes
    return means * minutes * samples_a_minute if aggregate == "sum" else means
