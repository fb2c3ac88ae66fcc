"""This module says what the metrics layer asks of OCI, or of the demo fleet that stands in for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Literal, Protocol

import pandas as pd

from ocimon.catalog.alarm import Alarm, Alarms
from ocimon.catalog.change import AlarmHistory, Changes
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Backends, Fleet, Gap, Place, Resource
from ocimon.core.errors import Check, OcimonError
from ocimon.core.times import DAY, Window, short_duration

MAX_POINTS = 100_000
MAX_STREAMS = 2_000
MAX_FILTER_VALUES = 50
NO_POOL = ""
_POOL_ENDING = 12
"""A filter names a pool by this much of the end of its OCID, as OCI may limit a query's length."""

Aggregate = Literal["mean", "max", "min", "sum", "count", "rate"]


class SourceError(OcimonError):
    """The source did not answer, even after its own retries."""


class Denied(SourceError):
    """No policy allows the call, or its target does not exist: OCI does not say which."""


class Refused(SourceError):
    """The query was rejected, or its reply reached a cap and may be cut short. A smaller one may work."""


def mql_interval(step: timedelta) -> str:
    return "1d" if step == DAY else short_duration(step)


def mql(metric: Metric, aggregate: Aggregate, step: timedelta, selector: str = "") -> str:
    streams = f"{metric.oci_name}[{mql_interval(step)}]{selector}"
    if metric.divided_by:
        return f"{streams}.sum() / {metric.divided_by}[{mql_interval(step)}]{selector}.sum() * 100"
    if (metric.type, aggregate) == ("count", "rate"):
        return f"{streams}.sum() / {step.total_seconds():.0f}"  # OCI's rate() is for running totals.
    return f"{streams}.{aggregate}()"


@dataclass(frozen=True)
class MetricRequest:
    """A request is one call, for the buckets stamped `window.start + step` to `window.end`."""

    metric: Metric
    aggregate: Aggregate
    step: timedelta
    window: Window
    region: str
    compartment_id: str
    subtree: bool = False
    resource_ids: tuple[str, ...] = ()
    """If any are given, only these are read. Each is a whole OCID, or `*` followed by the end of one."""
    without_pools: tuple[str, ...] = ()
    """What an instance sent while it was in one of these pools, or in NO_POOL, is left out."""
    pools: tuple[str, ...] = ()
    """If any are given, the reply has one series for each, over all its members, and no sightings."""
    shape: str = ""
    """A pool's series may be of only the members that have this shape."""

    @property
    def buckets(self) -> int:
        return self.window.length // self.step

    def covers(self, instance: Resource) -> bool:
        """It is true if a reply would hold this instance's points."""
        compartment_ids = (instance.compartment_id, *instance.former_compartment_ids)
        return (
            instance.region == self.region
            and (self.subtree or self.compartment_id in compartment_ids)
            and self.selects(instance.id)
            and instance.pool_id not in self.without_pools
        )

    def selects(self, ocid: str) -> bool:
        return not self.resource_ids or ocid.endswith(self._endings)

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple(pattern.removeprefix("*") for pattern in self.resource_ids)

    @property
    def query(self) -> str:
        ids = "|".join(self.resource_ids)
        filters = {
            f"{self.metric.id_dimension} =~": ids.upper() if self.metric.upper_case_ids else ids,
            "instancePoolId !~": _pool_patterns(self.without_pools),
            "instancePoolId =~": _pool_patterns(self.pools),
            "shape =": self.shape,
        }
        terms = ", ".join(f'{test} "{values}"' for test, values in filters.items() if values)
        selector = f"{{{terms}}}" if terms else ""
        grouping = ".groupBy(instancePoolId)" if self.pools else ""
        return mql(self.metric, self.aggregate, self.step, selector + grouping)


def _pool_patterns(pool_ids: Sequence[str]) -> str:
    return "|".join("Default" if ocid == NO_POOL else f"*{ocid[-_POOL_ENDING:]}" for ocid in pool_ids)


@dataclass(frozen=True)
class MetricReply:
    values: pd.DataFrame
    """Each stream is a float64 row, indexed by OCID, and each bucket is a column, oldest first.

    A gap is NaN. An OCID repeats where a rename or a change of shape began a new stream.
    """
    sightings: Sequence[Resource] = ()
    """Each stream's dimensions describe an instance, which has the state UNLISTED and no compartment path."""
    dropped_points: int = 0
    """This many more points were sent than `values` holds. They are billed all the same."""


@dataclass(frozen=True)
class Details:
    """Details add to the inventory. They take optional permissions, and are empty without them."""

    addresses: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Private IPs and host names are listed by instance OCID."""
    group_names: Mapping[str, str] = field(default_factory=dict)
    """Pools, clusters and node pools are named by OCID."""
    alarm_names: frozenset[str] = frozenset()
    vnics: Mapping[str, int] = field(default_factory=dict)
    """Each instance's attached VNICs are counted."""


@dataclass(frozen=True)
class FoundServices:
    found: Mapping[str, Resource] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    """These regions could not be searched."""


class Source(Protocol):
    """A Source is thread-safe, paces and retries its own calls, and raises only SourceError."""

    @property
    def identity(self) -> str | None:
        """It tells tenancies, principals and scopes apart on disk, and is None if nothing is to be saved."""

    @property
    def rate(self) -> float:
        """It allows this many metric queries a second."""

    def first_inventory(self) -> Fleet:
        """Somebody is waiting for this one, so where `inventory` is slow it may be provisional."""

    def inventory(self) -> Fleet:
        """What could not be read is in `gaps`. It raises only when nothing at all could be."""

    def services(self, fleet: Fleet) -> FoundServices:
        """These are the resources of every other kind, in the fleet's regions and compartments."""

    def read(self, request: MetricRequest) -> MetricReply: ...

    def alarms(self, fleet: Fleet) -> Alarms: ...

    def alarm_history(self, alarm: Alarm, window: Window) -> AlarmHistory: ...

    def changes(self, fleet: Fleet, places: Collection[Place], window: Window) -> Changes:
        """These were made in the places. It never raises: the result says what could not be read."""

    def details(self, fleet: Fleet) -> Details:
        """This may be slow, so no page waits for it."""

    def backends(
        self, fleet: Fleet, balancers: Sequence[Resource], near: Sequence[Resource]
    ) -> Mapping[str, Backends]:
        """A balancer that cannot be read is left out. Addresses are looked up only of those `near`."""

    def checks(self) -> list[Check]:
        """The checks cover credentials, clock, regions and permissions."""
