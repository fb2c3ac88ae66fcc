"""Filling what the cache lacks from the source, once however many ask."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from weakref import WeakValueDictionary

import numpy as np

from ocimon.catalog.fleet import Gap, distinct
from ocimon.catalog.metric import CPU, SAMPLES_A_MINUTE
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.metrics.block import Block, Mask, Values
from ocimon.metrics.cache import TileCache
from ocimon.metrics.grid import cover
from ocimon.metrics.inventory import FleetTracker
from ocimon.metrics.merger import Merger
from ocimon.metrics.planner import plan, plan_survey, split
from ocimon.sources.protocol import Denied, MetricReply, MetricRequest, Refused, Source, SourceError

_MOST_SPLITS = 8


@dataclass(frozen=True)
class Fetched:
    values: Values
    unread: Mask
    gaps: tuple[Gap, ...] = ()


class Fetcher:
    def __init__(self, source: Source, cache: TileCache, inventory: FleetTracker) -> None:
        self.requests = 0
        self.points = 0
        self.samples = 0
        """The most raw samples that those points can sum up."""
        self.closed = False
        self._source = source
        self._cache = cache
        self._tracker = inventory
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[object, threading.Lock] = WeakValueDictionary()
        self._denied: dict[tuple[str, str, bool, str], SourceError] = {}
        self._surveyed: dict[str, Window] = {}

    def forget_denials(self) -> None:
        self._denied = {}

    def fetch(self, block: Block, as_of: datetime, known_gaps: Sequence[Gap] = ()) -> Fetched:
        """Places under `known_gaps` are not tried: waiting for them to fail again helps nobody."""
        values, missing = self._cache.read(block, as_of)
        if not missing.any():
            return Fetched(values, missing)
        with self._lock:
            key = (block.metric, block.aggregate, block.step, block.window, hash(tuple(block.ids)))
            turn = self._turns.setdefault(key, threading.Lock())
        # Whoever waits here finds the points in the cache when their turn comes.
        with turn:
            values, missing = self._cache.read(block, as_of)
            gaps = []
            unread = np.zeros_like(missing)
            for gap in known_gaps:
                hidden = missing & np.array([gap.hides(i) for i in block.instances])[:, None]
                unread |= hidden
                gaps += [gap] if hidden.any() else []

            fetched, failures = self._read(block, missing & ~unread)
            for request, error in failures.items():
                rows, columns = [request.covers(i) for i in block.instances], block.columns(request.window)
                unread[rows, columns] = missing[rows, columns]
                gaps.append(self._gap(request, error))

            # A reply for the whole tenancy leaves out, unsaid, a compartment that may not be read.
            if (fleet := self._tracker.fleet).gaps:
                empty = np.isnan(fetched).all(axis=1) & (missing & ~unread).any(axis=1)
                for row in np.flatnonzero(empty).tolist():
                    if (instance := block.instances[row]).may_report and (barrier := fleet.barrier(instance)):
                        unread[row] = missing[row]
                        gaps.append(barrier)

            fresh = missing & ~unread
            np.copyto(values, fetched, where=fresh)
            self._cache.write(block, values, fresh, as_of)
        return Fetched(values, unread, distinct(gaps))

    def spans_subtree(self, region: str, namespace: str = CPU.namespace) -> bool:
        """Whether one request can read all of a region's compartments."""
        tenancy_id = self._tracker.fleet.tenancy_id
        return tenancy_id is not None and (region, tenancy_id, True, namespace) not in self._denied

    def survey(self, region: str, window: Window, as_of: datetime) -> list[Gap]:
        """Let the inventory see every stream from the window's start until now, or say where it could not."""
        done = self._surveyed.get(region)
        # Whatever ran in the last hour is still listed, or was seen by a refresh.
        if done and done.start <= window.start and window.end <= done.end + HOUR and done.end <= as_of:
            return []
        fleet = self._tracker.fleet
        window = Window(floor(window.start, DAY if window.length > DAY else HOUR), floor(as_of, FIVE_MINUTES))
        known = [i for i in fleet.instances.values() if i.region == region and i.existed_in(window)]
        blocks = [
            Block(CPU, "count", p.step, p.window, known) for p in cover(window, as_of) if p.window.length
        ]
        requests = [
            r for block in blocks for r in plan_survey(block, region, fleet, self.spans_subtree(region))
        ]
        # What is denied here is denied to the read that follows too, which reports it.
        gaps = [
            self._gap(r, error) for r, error in self._run(requests).items() if not isinstance(error, Denied)
        ]
        if not gaps:
            self._surveyed[region] = window
        return gaps

    def _read(self, block: Block, missing: Mask) -> tuple[Values, dict[MetricRequest, SourceError]]:
        fleet, merger = self._tracker.fleet, Merger(block)
        regions = {instance.region for instance in block.instances}
        tried = {region for region in regions if self.spans_subtree(region, block.metric.namespace)}
        failures = self._run(plan(block, missing, fleet, tried), merger)
        if turned_down := {r.region for r, error in failures.items() if r.subtree and _is_denial(r, error)}:
            again = np.array([instance.region in turned_down for instance in block.instances])
            merger.clear(again)
            failures = {r: error for r, error in failures.items() if r.region not in turned_down}
            failures |= self._run(plan(block, missing & again[:, None], fleet, ()), merger)
        return merger.values(), failures

    def _gap(self, request: MetricRequest, error: SourceError) -> Gap:
        path = "" if request.subtree else self._tracker.fleet.compartments.get(request.compartment_id, "")
        return Gap(request.region, path, error.cause, error.remedy)

    def _run(
        self, requests: Sequence[MetricRequest], merger: Merger | None = None
    ) -> dict[MetricRequest, SourceError]:
        failures: dict[MetricRequest, SourceError] = {}
        outages: dict[str, SourceError] = {}

        def attempt(request: MetricRequest) -> None:
            place = (request.region, request.compartment_id, request.subtree, request.metric.namespace)
            if error := self._denied.get(place) or outages.get(request.region):
                failures[request] = error
                return
            try:
                replies = self._read_in_parts(request)
            except SourceError as error:
                failures[request] = error
                if _is_denial(request, error):
                    self._denied[place] = error
                elif not isinstance(error, Refused):
                    outages[request.region] = error
                return
            for part, reply in replies:
                if merger:
                    merger.add(part, reply)
                if request.metric.namespace == CPU.namespace:
                    self._tracker.learn(part, reply)

        in_parallel(attempt, requests)
        return failures

    def _read_in_parts(
        self, request: MetricRequest, splits: int = 0
    ) -> list[tuple[MetricRequest, MetricReply]]:
        if self.closed:
            raise SourceError("ocimon is shutting down.")
        with self._lock:
            self.requests += 1
        try:
            reply = self._source.read(request)
        except Refused:
            if splits == _MOST_SPLITS or not (parts := split(request, self._tracker.fleet)):
                raise
            return [read for part in parts for read in self._read_in_parts(part, splits + 1)]
        points = int(np.isfinite(reply.values.to_numpy(float)).sum()) + reply.dropped_points
        with self._lock:
            self.points += points
            self.samples += points * SAMPLES_A_MINUTE * (request.step // MINUTE)
        return [(request, reply)]


def _is_denial(request: MetricRequest, error: SourceError) -> bool:
    """OCI may turn down a subtree with either status."""
    return isinstance(error, Denied) or (request.subtree and isinstance(error, Refused))
