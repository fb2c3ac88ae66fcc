"""A Snapshot is the fleet and its metrics as of one minute."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, count
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from ocimon.catalog.alarm import Alarm, Alarms
from ocimon.catalog.change import AlarmHistory, Changes
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import UNLISTED, Backends, Fleet, Gap, Place, Resource, distinct, gaps_about
from ocimon.catalog.metric import ALL_METRICS, CPU
from ocimon.core.i18n import _
from ocimon.core.threads import SingleFlight, in_parallel
from ocimon.core.times import FIVE_MINUTES, LATE, MINUTE, Window, floor
from ocimon.metrics.block import Block, rows_with
from ocimon.metrics.churn import Churn
from ocimon.metrics.fetcher import Fetched, Fetcher
from ocimon.metrics.grid import Segment, coarsest_step, cover, readable, steps_for
from ocimon.sources.protocol import Aggregate, MetricRequest, SourceError, mql

Value = TypeVar("Value")
Combined = TypeVar("Combined")
Fields = ParamSpec("Fields")
_versions = count(1)


@dataclass(frozen=True)
class Provenance:
    """A Provenance says where some numbers came from, and what they lack."""

    queries: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    unread: frozenset[str] = frozenset()
    """These instances have points that could not be read, as opposed to points that do not exist."""
    from_hypervisor: frozenset[str] = frozenset()

    @classmethod
    def combine(
        cls: Callable[Fields, Combined],
        parts: Iterable["Provenance"],
        *args: Fields.args,
        **own: Fields.kwargs,
    ) -> Combined:
        """The result has the provenance of all the parts. A subclass is also given its own fields."""
        parts = list(parts)
        merged: dict[str, Any] = {
            "queries": tuple(dict.fromkeys(query for part in parts for query in part.queries)),
            "gaps": distinct(gap for part in parts for gap in part.gaps),
            "unread": frozenset().union(*(part.unread for part in parts)),
            "from_hypervisor": frozenset().union(*(part.from_hypervisor for part in parts)),
        }
        own.update(merged)
        return cls(*args, **own)

    @property
    def query(self) -> str:
        return "\n".join(self.queries)


@dataclass(frozen=True, kw_only=True)
class Reading(Provenance):
    frame: pd.DataFrame
    """It has a row for each bucket, stamped with its end in UTC, and a column for each OCID. A gap is NaN."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A Snapshot never changes. Reading fills the cache, and each `with_` method returns another."""

    as_of: datetime
    fleet: Fleet
    outages: tuple[Gap, ...]
    """The last refresh failed in these places. Nothing is read from there until the next one."""
    _fetcher: Fetcher
    _memo: SingleFlight = field(default_factory=lambda: SingleFlight(remember=True))
    unsurveyed: tuple[Gap, ...] = ()
    """`with_departed` could not look in these places, so instances may be missing."""
    is_loading_details: bool = False
    """`with_details` returned while addresses and names were still being looked up."""
    version: int = field(init=False, default_factory=_versions.__next__)
    """A later snapshot has a higher one. The layer hands out the same until its minute or fleet changes."""

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return distinct((*self.fleet.gaps, *self.outages))

    @property
    def outage(self) -> Gap | None:
        """This is why nothing newer could be read, if the last refresh failed everywhere."""
        return next((gap for gap in self.outages if gap.everywhere), None)

    @property
    def reachable_regions(self) -> list[str]:
        down = {gap.region for gap in self.outages if not gap.compartment}
        return [region for region in self.fleet.regions if down.isdisjoint(("", region))]

    def read(
        self,
        metric: Metric,
        aggregate: Aggregate,
        step: timedelta,
        window: Window,
        instances: Sequence[Resource],
    ) -> Reading:
        """This reads the whole buckets stamped inside the window, and waits for any that are not cached.

        A level that is posted less often than the step stands until the next one is due.
        """
        interval = metric.interval_minutes * MINUTE
        if interval <= step:
            return self.read_as_posted(metric, aggregate, step, window, instances)
        reach, start = interval + LATE, floor(window.start, step)
        reading = self.read_as_posted(metric, aggregate, step, Window(start - reach, window.end), instances)
        return replace(reading, frame=reading.frame.ffill(limit=reach // step).loc[start + step :])

    def read_as_posted(
        self,
        metric: Metric,
        aggregate: Aggregate,
        step: timedelta,
        window: Window,
        instances: Sequence[Resource],
    ) -> Reading:
        block = Block(metric, aggregate, step, self._whole_buckets(window, step), instances)
        values, unread, gaps = self._fetch(block)
        from_hypervisor = []
        if metric.fallback and (rows := [n for n, i in enumerate(instances) if not i.monitoring]):
            fallback = ALL_METRICS[metric.fallback]
            agentless = replace(block, metric=fallback, instances=[instances[row] for row in rows])
            outside, _unread, outside_gaps = self._fetch(agentless)
            seen = rows_with(~np.isnan(outside))
            values[np.array(rows)[seen]] = outside[seen]
            gaps += gaps_about("hypervisor", outside_gaps, besides=gaps)
            from_hypervisor = list(agentless.ids[seen])
        stamps = pd.DatetimeIndex(block.stamps.astype("datetime64[s]"), tz="UTC")
        return Reading(
            (mql(metric, aggregate, step),),
            gaps,
            frozenset(block.ids[rows_with(unread)]),
            frozenset(from_hypervisor),
            frame=pd.DataFrame(values.T, stamps, block.ids, copy=False),
        )

    def churning(self) -> list[Churn]:
        """These pools have had too many members to read one by one. Reads avoid them once this is known."""
        return self.once("churning", lambda: self._fetcher.churns(self.reachable_regions, self.as_of))

    def read_pools(
        self,
        metric: Metric,
        aggregate: Aggregate,
        step: timedelta,
        window: Window,
        pool_ids: Collection[str],
        shape: str = "",
    ) -> Reading:
        """Each of the pools that churns gets a column: the statistic of all samples of all its members."""
        window = self._whole_buckets(window, step)
        stamps = pd.date_range(window.start, window.end, freq=step, unit="s")[1:]
        parts, frames = [], [pd.DataFrame(index=stamps)]
        for churn in self.churning():
            if pools := tuple(pool for pool in churn.pools if pool in pool_ids):
                request = MetricRequest(
                    metric, aggregate, step, window, *churn.target, pools=pools, shape=shape
                )
                values, unread, gaps = self._fetcher.fetch_series(request, churn, self.as_of)
                lacking = frozenset(pools[row] for row in rows_with(unread))
                parts.append(Provenance((request.query,), gaps, lacking))
                frames.append(pd.DataFrame(values.T, stamps, pools))
        # A pool that spans compartments which are read apart has a series in each.
        frame = pd.concat(frames, axis=1).T.groupby(level=0).agg(aggregate.replace("count", "sum")).T
        return Reading.combine(parts, frame=frame)

    def read_segments(
        self, metric: Metric, aggregate: Aggregate, segments: Sequence[Segment], instances: Sequence[Resource]
    ) -> list[Reading]:
        return in_parallel(lambda s: self.read(metric, aggregate, s.step, s.window, instances), segments)

    def alarms(self) -> Alarms:
        def read() -> Alarms:
            try:
                found = self._fetcher.source.alarms(self.fleet)
            except SourceError as error:
                found = Alarms(gaps=(Gap("", "", error.cause, error.remedy),))
            self._fetcher.tracker.learn_alarm_names(alarm.name for alarm in found.alarms)
            return replace(found, gaps=gaps_about("alarms", found.gaps))

        return self.once("alarms", read)

    def alarm_history(self, alarm: Alarm, window: Window) -> AlarmHistory | Gap:
        def read() -> AlarmHistory | Gap:
            try:
                return self._fetcher.source.alarm_history(alarm, window)
            except SourceError as error:
                return Gap(alarm.region, "", error.cause, error.remedy, "alarm_history")

        return self.once(("alarm history", alarm.id, window), read)

    def changes(self, places: Collection[Place], window: Window) -> Changes:
        key = ("changes", frozenset(places), window)
        return self.once(key, lambda: self._fetcher.source.changes(self.fleet, places, window))

    def backends(
        self, balancers: Sequence[Resource], near: Sequence[Resource] = ()
    ) -> Mapping[str, Backends]:
        """Until `with_details` knows every address, backends are found only among the instances `near`."""
        tracker = self._fetcher.tracker
        near = () if tracker.detail_lookup.has_run else near
        key = ("backends", tuple(one.id for one in balancers), tuple(one.id for one in near))
        return self.once(key, lambda: self._fetcher.source.backends(tracker.fleet, balancers, near))

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value is computed at most once for this minute, however many ask."""
        return self._memo.run(key, compute)

    def renewed(self) -> "Snapshot":
        """The result is of the same minute, with whatever reading has since revealed about the fleet."""
        fleet = self._fetcher.tracker.fleet
        if fleet.edition != self.fleet.edition:  # What was worked out from another listing no longer holds.
            return replace(self, fleet=fleet, _memo=SingleFlight(remember=True))
        return self if fleet is self.fleet else replace(self, fleet=fleet)

    def with_sizes(self) -> "Snapshot":
        """The result's fleet is not provisional, which may mean waiting for the full listing."""
        if not self.fleet.provisional:
            return self
        while self._fetcher.tracker.fleet.provisional:
            self._fetcher.tracker.complete(self.as_of).result()
        return self.renewed()

    def with_details(self, patience: float | None = None) -> "Snapshot":
        """The result knows the names of hosts, pools, services and alarms, which may mean waiting for them.

        With `patience`, in seconds, it may not know them yet, and `is_loading_details` then says so.
        """
        if not self.outage:
            self._fetcher.tracker.detail_lookup.keep_current(self.as_of, patience)
            self._fetcher.tracker.service_lookup.keep_current(self.as_of, patience)
        is_loading = self._fetcher.tracker.detail_lookup.is_running
        snapshot = self.with_sizes().renewed() if patience is None else self.renewed()
        return (
            snapshot
            if snapshot.is_loading_details == is_loading
            else replace(snapshot, is_loading_details=is_loading)
        )

    def with_services(self, patience: float | None = None) -> "Snapshot":
        """The result knows the load balancers and databases, or its `service_gaps` say where it may not.

        They are searched for beside the first refresh, so that there is seldom any wait.
        """
        if not self.outage:
            self._fetcher.tracker.service_lookup.keep_current(self.as_of, patience)
        return self.renewed()

    @property
    def service_gaps(self) -> tuple[Gap, ...]:
        tracker = self._fetcher.tracker
        if self.outage:  # The list of services is then as old as everything else, which is said once.
            return tuple(gap for gap in self.fleet.service_gaps if gap.region not in tracker.searched_regions)
        if tracker.service_lookup.has_run:
            return self.fleet.service_gaps
        return (Gap("", "", _("OCI Search has not answered yet."), subject="services"),)

    def with_departed(
        self, window: Window, besides: Sequence[Churn] = (), homes: Iterable[str] = ()
    ) -> "Snapshot":
        """The result knows all that ran in a window, listed or not, and the pools and places they were in.

        The members of the pools in `besides` are not looked for. Where places take turns, only the
        compartments in `homes` are searched, unless one of their instances may have come from another.
        """
        only = frozenset(homes if self._fetcher.rota.in_force else ())
        survey = partial(
            self._fetcher.survey, start=window.start, as_of=self.as_of, besides=besides, only=only
        )
        key = ("survey", window.start, only, *besides)
        by_region = self.once(key, lambda: in_parallel(survey, self.reachable_regions))
        snapshot = replace(self.renewed(), unsurveyed=distinct(chain(self.unsurveyed, *by_region)))
        residents = (i for i in snapshot.fleet.instances.values() if i.compartment_id in only) if only else ()
        older = [
            i for i in residents if i.running and i.monitoring and i.created and i.created < window.start
        ]
        return snapshot.with_moves(window, older) if older else snapshot

    def present_in(self, window: Window, instances: Iterable[Resource]) -> list[Resource]:
        """These existed in the window, whatever was read before: the listed, then the unlisted by OCID.

        An unlisted instance's life is known only to the buckets that it was seen in, which may be whole days.
        """
        present = [instance for instance in instances if instance.existed_in(window)]
        unlisted = sorted((i for i in present if i.state == UNLISTED), key=lambda instance: instance.id)
        if not unlisted:
            return present
        absent: set[str] = set()
        if unconfirmed := [instance for instance in unlisted if not instance.lived_within(window)]:
            segments = cover(window, self.as_of, coarsest_step(window))
            readings = self.read_segments(CPU, "mean", segments, unconfirmed)
            heard = pd.concat([reading.frame for reading in readings]).notna().any()
            absent = set(heard.index[~heard]) - Provenance.combine(readings).unread
        return [i for i in present if i.state != UNLISTED] + [i for i in unlisted if i.id not in absent]

    def with_moves(self, window: Window, instances: Sequence[Resource]) -> "Snapshot":
        """The result knows the compartments that these instances have left, if reads must name each one."""
        if not self._reads_by_compartment:
            return self
        step = max(FIVE_MINUTES, steps_for(window.start, self.as_of)[0])
        start = readable(window, self.as_of).start
        opening = self.read(CPU, "count", step, Window(start, start + 2 * step), instances)
        return self if opening.frame.notna().any().all() else self.with_departed(window)

    def _whole_buckets(self, window: Window, step: timedelta) -> Window:
        start = floor(window.start, step)
        return Window(start, max(start, floor(min(window.end, self.as_of), step)))

    @property
    def _reads_by_compartment(self) -> bool:
        return not all(map(self._fetcher.spans_subtree, self.fleet.regions))

    def _fetch(self, block: Block) -> Fetched:
        fetched = self._fetcher.fetch(block, self.as_of, self.outages)
        if (fleet := self._fetcher.tracker.fleet) is self.fleet or not self._reads_by_compartment:
            return fetched
        # The reply may have shown that an instance has moved, and left points in its former compartment.
        located = replace(block, instances=[fleet.resources.get(i.id, i) for i in block.instances])
        if located.row_keys.equals(block.row_keys):
            return fetched
        return self._fetcher.fetch(located, self.as_of, self.outages)
