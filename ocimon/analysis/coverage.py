"""This module works out which instances an alarm watches, through an index of their dimensions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ocimon.catalog import mql
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.metric import ALL_METRICS, NAMESPACES

Mask = NDArray[np.bool_]
"""A Mask has an entry for each instance of a Coverage."""

_DIMENSIONS: dict[str, Callable[[Resource], str]] = {
    "resourceid": lambda i: i.id,
    "resourcedisplayname": lambda i: i.name,
    "instancepoolid": lambda i: i.pool_id or "Default",
    "availabilitydomain": lambda i: i.availability_domain,
    "faultdomain": lambda i: i.fault_domain,
    "imageid": lambda i: i.image,
    "region": lambda i: i.region,
    "shape": lambda i: i.shape,
}


class Coverage:
    """A Coverage matches any number of alarms with some instances, and works out each distinct test once."""

    def __init__(self, instances: Iterable[Resource], fleet: Fleet) -> None:
        self.instances = list(instances)
        self._fleet = fleet
        self._masks: dict[Hashable, Mask] = {}
        self._rows: dict[str, dict[str, list[int]]] = {}

    def among(self, mask: Mask) -> list[Resource]:
        return [self.instances[row] for row in np.flatnonzero(mask).tolist()]

    def nobody(self) -> Mask:
        return np.zeros(len(self.instances), bool)

    def selected(self, alarm: Alarm) -> Mask:
        """One of the alarm's rules selects the metrics of these instances, in whatever compartment."""
        found = self.nobody()
        # OCI's compute metrics are in no resource group.
        if not alarm.on_compute or alarm.resource_group:
            return found
        queries = {alarm.query, *alarm.queries}
        for filters in (filters for query in queries for filters in mql.filters(query)):
            passing = self._where(("region", alarm.region), lambda i: i.region == alarm.region)
            # OCI ignores a filter on a dimension that the metric does not have.
            for each in (each for each in filters if each.dimension in _dimensions_of(alarm.namespace)):
                passing = passing & self._passing(each)
            found |= passing
        if metrics := metrics_in(alarm, queries):
            keys = frozenset(metric.key for metric in metrics)
            found &= self._where(keys, lambda i: any(metric.applies_to(i) for metric in metrics))
        return found

    def placed(self, alarm: Alarm, subtree: bool) -> Mask:
        """These instances are in the alarm's compartment or, given `subtree`, below it."""
        # OCI allows a subtree only from the tenancy, so it reaches every compartment.
        own, below = alarm.metric_compartment_id, self._fleet.compartments if subtree else {}
        return self._where((own, subtree), lambda i: i.compartment_id == own or i.compartment_id in below)

    def able_to_fire(self, alarm: Alarm) -> Mask:
        """The alarm is enabled, and these instances post what it reads."""
        if not (alarm.enabled and alarm.on_compute):
            return self.nobody()
        needs_agent = NAMESPACES[alarm.namespace].agent
        return self._where(("agent", alarm.namespace), lambda i: i.monitoring or not needs_agent)

    def _where(self, key: Hashable, test: Callable[[Resource], bool]) -> Mask:
        if key not in self._masks:
            self._masks[key] = np.array([test(instance) for instance in self.instances], bool)
        return self._masks[key]

    def _passing(self, given: mql.Filter) -> Mask:
        if given not in self._masks:
            rows, mask = self._rows_by(given.dimension), self.nobody()
            mask[[row for value in given.named(rows.keys()) for row in rows[value]]] = True
            self._masks[given] = ~mask if given.operator.startswith("!") else mask
        return self._masks[given]

    def _rows_by(self, dimension: str) -> dict[str, list[int]]:
        if dimension not in self._rows:
            self._rows[dimension] = defaultdict(list)
            for row, instance in enumerate(self.instances):
                self._rows[dimension][_DIMENSIONS[dimension](instance).lower()].append(row)
        return self._rows[dimension]


def watches(alarm: Alarm, metric: Metric) -> bool:
    return any(each.key == metric.key for each in metrics_in(alarm, {alarm.query, *alarm.queries}))


def metrics_in(alarm: Alarm, queries: Iterable[str]) -> list[Metric]:
    """A name that the catalogue lacks may be like any metric of its namespace, and stands for them all."""
    known = _metrics_of(alarm.namespace)
    names = [name for query in queries for name in mql.metric_names(query)]
    return [known[name] for name in names] if known.keys() >= set(names) else list(known.values())


@cache
def _metrics_of(namespace: str) -> dict[str, Metric]:
    return {m.oci_name.lower(): m for m in ALL_METRICS.values() if m.namespace == namespace}


@cache
def _dimensions_of(namespace: str) -> set[str]:
    return _DIMENSIONS.keys() & map(str.lower, NAMESPACES[namespace].dimensions or _DIMENSIONS)
