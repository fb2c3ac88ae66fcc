"""The Fetcher reads from the source what the cache lacks, once however many ask."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from hashlib import sha256

import numpy as np

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, UNLISTED, Fleet, Gap, Resource, distinct
from ocimon.catalog.metric import CPU, SAMPLES_A_MINUTE
from ocimon.core.i18n import _
from ocimon.core.threads import SingleFlight, in_parallel
from ocimon.core.times import DAY, HOUR, MINUTE, Window, floor
from ocimon.metrics.block import Block, Mask, Streams, Values, rows_with
from ocimon.metrics.cache import TileCache
from ocimon.metrics.churn import Churn, Target, census
from ocimon.metrics.inventory import FleetTracker
from ocimon.metrics.planner import plan, plan_series, plan_survey, split, survey_blocks, windows_lacking
from ocimon.metrics.rota import Rota, left_behind
from ocimon.sources.protocol import Denied, MetricReply, MetricRequest, Refused, Source, SourceError

_MOST_SPLITS = 8

Fetched = tuple[Values, Mask, tuple[Gap, ...]]
"""These are a block's points, which of them could not be read, and why."""
Failures = dict[MetricRequest, SourceError]


class Fetcher:
    def __init__(
        self,
        source: Source,
        cache: TileCache,
        tracker: FleetTracker,
        spent: Counter[str],
        closing: threading.Event,
    ) -> None:
        """`spent` counts the requests, their points, and the most raw samples that those can sum up."""
        self.source, self.cache, self.tracker = source, cache, tracker
        self.rota = Rota(source.rate)
        self._spent, self._closing = spent, closing
        self._lock = threading.Lock()
        self._reads = SingleFlight()
        self._denied: dict[tuple[str, str, bool, str], SourceError] = {}
        self._churns: dict[Target, Churn] = {}
        self._counted_on: dict[Target, datetime] = {}
        self._surveyed: dict[tuple[str, tuple[Churn, ...], frozenset[str]], Window] = {}
        self._watched: dict[str, Window] = {}
        """For each region, this is the latest time that refreshes have covered without a break."""

    def forget_denials(self) -> None:
        self._denied = {}

    def note_refresh(self, regions: Iterable[str], window: Window) -> None:
        """A refresh has met whatever ran in these regions, so that this window needs no survey."""
        for region in regions:
            self._watched[region] = _extended(self._watched.get(region), window)

    def fetch(self, block: Block, as_of: datetime, known_gaps: tuple[Gap, ...]) -> Fetched:
        """Places under `known_gaps` are not tried: waiting for them to fail again helps nobody."""
        self.rota.note_view(block, as_of)
        values, missing = self._cached(block, as_of)
        if not missing.any():
            return values, missing, ()
        key = (
            block.metric,
            block.aggregate,
            block.step,
            block.window,
            tuple(block.row_keys),
            as_of,
            known_gaps,
        )
        values, unread, gaps = self._reads.run(key, lambda: self._fill(block, as_of, known_gaps))
        return values.copy(), unread, gaps

    def spans_subtree(self, region: str, metric: Metric = CPU) -> bool:
        """This says whether one request can read all of a region's compartments."""
        tenancy_id = self.tracker.fleet.tenancy_id or self.tracker.fleet.tenancy_above
        return tenancy_id is not None and (region, tenancy_id, True, metric.namespace) not in self._denied

    @property
    def _fleet_to_plan(self) -> Fleet:
        """Part of a tenancy may be read as the whole is. `_watched_part` then drops the rest."""
        fleet = self.tracker.fleet
        return replace(fleet, tenancy_id=fleet.tenancy_above) if fleet.tenancy_above else fleet

    def churns(self, regions: Sequence[str], as_of: datetime) -> list[Churn]:
        """A census is taken once a day, wherever a pool runs. Later reads avoid the pools that it finds."""
        fleet, today = self._fleet_to_plan, floor(as_of, DAY)
        tenancy_ids = {region: fleet.tenancy_id for region in regions if self.spans_subtree(region)}
        targets = {
            (i.region, tenancy_ids.get(i.region) or i.compartment_id, i.region in tenancy_ids)
            for i in fleet.instances.values()
            if i.pool_id and i.running and i.region in regions
        }

        def count(target: Target) -> None:
            # Without a census, members are read one by one, and that read reports what is wrong.
            with suppress(SourceError):
                if self._counted_on.get(target) != today:
                    self._churns[target] = census(self._send, target, fleet, as_of)
                    self._counted_on[target] = today

        in_parallel(lambda target: self._reads.run(target, lambda: count(target)), targets)
        return [churn for target in sorted(targets) if (churn := self._churns.get(target)) and churn.pools]

    def fetch_series(self, request: MetricRequest, churn: Churn, as_of: datetime) -> Fetched:
        """There is a row for each of the request's pools. They are cached apart from instances."""
        source = repr((request.region, request.compartment_id, request.shape))
        metric = replace(
            request.metric, key=f"{request.metric.key}_{sha256(source.encode()).hexdigest()[:16]}"
        )
        pools = [Resource(pool, pool, request.region, request.compartment_id) for pool in request.pools]
        block = Block(metric, request.aggregate, request.step, request.window, pools)

        def fill() -> Fetched:
            values, missing = self.cache.read(block, as_of)
            requests = [
                part
                for window in windows_lacking(block, missing)
                for part in plan_series(replace(request, window=window), churn, self.tracker.fleet)
            ]
            replies, failures = self._run(requests)
            unread = np.zeros_like(missing)
            for failed in failures:
                unread[:, block.columns(failed.window)] = missing[:, block.columns(failed.window)]
            np.copyto(values, block.merge(replies), where=missing & ~unread)
            self.cache.write(block, values, missing & ~unread, as_of)
            return values, unread, distinct(self._gap(*failure) for failure in failures.items())

        values, unread, gaps = self._reads.run((request, as_of), fill)
        return values.copy(), unread, gaps

    def survey(
        self, region: str, start: datetime, as_of: datetime, besides: Sequence[Churn], only: frozenset[str]
    ) -> list[Gap]:
        """A survey shows the tracker every stream since `start`, but for those of the pools in `besides`.

        It keeps to the compartments in `only`, if there are any, and returns the places left unread.
        """
        key = (region, tuple(churn for churn in besides if churn.target[0] == region), only)
        done, watched = self._surveyed.get(key), self._watched.get(region)
        if done and done.start <= start:
            start = max(start, done.end)
        end = min(as_of, watched.start) if watched and watched.end >= as_of else as_of
        if start >= end:
            return []
        fleet, subtree = self._fleet_to_plan, self.spans_subtree(region)
        if only:
            residents = {ocid: i for ocid, i in fleet.instances.items() if i.compartment_id in only}
            compartments = {ocid: path for ocid, path in fleet.compartments.items() if ocid in only}
            fleet = replace(fleet, instances=residents, compartments=compartments)
        blocks = survey_blocks(Window(start, end), region, fleet, as_of)
        requests = [r for block in blocks for r in plan_survey(block, region, fleet, subtree, besides)]
        replies, failures = self._run(requests)
        if any(r.subtree and _is_denial(r, error) for r, error in failures.items()):
            return self.survey(region, start, as_of, besides, only)  # It now goes compartment by compartment.
        if not failures:
            for block in blocks:
                self._keep(block, replies, as_of, besides)
        # What is denied here is denied to the read that follows too, which reports it.
        gaps = [self._gap(r, error) for r, error in failures.items() if not isinstance(error, Denied)]
        if not gaps:
            first, last = blocks[0].window, blocks[-1].window
            self._surveyed[key] = _extended(done, Window(min(start, first.start), last.end))
        return gaps

    def _keep(
        self, block: Block, replies: Sequence[Streams], as_of: datetime, besides: Sequence[Churn]
    ) -> None:
        """A survey's points are cached, as answers often need them, for each instance that it read whole."""
        fleet, window = self.tracker.fleet, block.window
        replies = [(r, frame) for r, frame in replies if window.start <= r.window.start < window.end]
        whole = [
            i
            for i in fleet.instances.values()
            if i.existed_in(window)
            and not any(churn.may_have_held(i) for churn in besides)
            and any(r.covers(i) and (r.subtree or not i.former_compartment_ids) for r, _frame in replies)
            and not fleet.barrier(i)
        ]
        block = replace(block, instances=whole)
        values = block.merge(replies)
        self.cache.write(block, values, np.ones(values.shape, bool), as_of)

    def _cached(self, block: Block, as_of: datetime) -> tuple[Values, Mask]:
        """No point is missing of an unlisted instance that a survey has shown to be far from this window."""
        values, missing = self.cache.read(block, as_of)
        if block.metric.namespace != CPU.namespace or not missing.any():
            return values, missing
        fleet, near = self.tracker.fleet, Window(block.window.start - HOUR, block.window.end + HOUR)
        surveyed = {region for region in fleet.regions if self._has_surveyed(region, block.window)}
        for row in rows_with(missing).tolist() if surveyed else ():
            known = fleet.instances.get(block.instances[row].id)
            if known and known.state == UNLISTED and known.region in surveyed and not known.existed_in(near):
                missing[row] = False
        return values, missing

    def _has_surveyed(self, region: str, window: Window) -> bool:
        if not (done := self._surveyed.get((region, (), frozenset()))):
            return False
        seen = _extended(self._watched.get(region), done)
        return seen.start <= window.start and window.end <= seen.end

    def _fill(self, block: Block, as_of: datetime, known_gaps: Sequence[Gap]) -> Fetched:
        # Another caller may have filled the cache since this one looked.
        values, missing = self._cached(block, as_of)
        gaps, unread = [], np.zeros_like(missing)
        for gap in known_gaps:
            hidden = missing & np.array([gap.hides(i) for i in block.instances])[:, None]
            unread |= hidden
            gaps += [gap] if hidden.any() else []
        if self.rota.concerns(block, as_of):
            waiting, delays = left_behind(block, values, missing & ~unread, self.cache.known(block, as_of))
            missing[waiting] = False
            gaps += delays

        fetched, failures = self._read(block, missing & ~unread)
        for request, error in failures.items():
            rows, columns = [request.covers(i) for i in block.instances], block.columns(request.window)
            unread[rows, columns] = missing[rows, columns]
            gaps.append(self._gap(request, error))

        # A reply for the whole tenancy silently leaves out a compartment that may not be read.
        if (fleet := self.tracker.fleet).gaps and block.metric.kind == INSTANCE:
            empty = np.isnan(fetched).all(axis=1) & (missing & ~unread).any(axis=1)
            for row in np.flatnonzero(empty).tolist():
                if (instance := block.instances[row]).may_report and (barrier := fleet.barrier(instance)):
                    unread[row] = missing[row]
                    gaps.append(barrier)

        fresh = missing & ~unread
        np.copyto(values, fetched, where=fresh)
        self.cache.write(block, values, fresh, as_of)
        return values, unread, distinct(gaps)

    def _read(self, block: Block, missing: Mask) -> tuple[Values, Failures]:
        fleet, regions = _of_kind(self._fleet_to_plan, block.metric), {i.region for i in block.instances}
        tried = {region for region in regions if self.spans_subtree(region, block.metric)}
        churns = dict(self._churns)
        replies, failures = self._run(plan(block, missing, fleet, tried, churns))
        if denied := {r.region for r, error in failures.items() if r.subtree and _is_denial(r, error)}:
            again = np.array([instance.region in denied for instance in block.instances])
            retried, failed = self._run(plan(block, missing & again[:, None], fleet, (), churns))
            replies = [(r, frame) for r, frame in replies if r.region not in denied] + retried
            failures = {r: error for r, error in failures.items() if r.region not in denied} | failed
        for at, (request, frame) in enumerate(replies):
            if request.without_pools:  # Whatever the pools may have held was read whole, by OCID.
                churn = churns[request.region, request.compartment_id, request.subtree]
                held = [i.id for i in block.instances if churn.may_have_held(fleet.instances.get(i.id, i))]
                replies[at] = request, frame[~frame.index.isin(held)]
        return block.merge(replies), failures

    def _gap(self, request: MetricRequest, error: SourceError) -> Gap:
        path = "" if request.subtree else self.tracker.fleet.compartments.get(request.compartment_id, "")
        return Gap(request.region, path, error.cause, error.remedy)

    def _run(self, requests: Sequence[MetricRequest]) -> tuple[list[Streams], Failures]:
        failures: Failures = {}
        outages: dict[str, SourceError] = {}

        def attempt(request: MetricRequest) -> list[Streams]:
            place = (request.region, request.compartment_id, request.subtree, request.metric.namespace)
            if error := self._denied.get(place) or outages.get(request.region):
                failures[request] = error
                return []
            try:
                replies = self._read_in_parts(request)
            except SourceError as error:
                failures[request] = error
                if _is_denial(request, error):
                    self._denied[place] = error
                elif not isinstance(error, Refused):
                    outages[request.region] = error
                return []
            if request.metric.from_agent:
                for part, reply in replies:
                    self.tracker.learn(part, reply)
            return [(part, reply.values) for part, reply in replies]

        with self.rota.giving_way(requests):
            return [reply for replies in in_parallel(attempt, requests) for reply in replies], failures

    def _read_in_parts(
        self, request: MetricRequest, splits: int = 0
    ) -> list[tuple[MetricRequest, MetricReply]]:
        try:
            return [(request, self._send(request))]
        except Refused:
            if splits == _MOST_SPLITS or not (
                parts := split(request, _of_kind(self.tracker.fleet, request.metric))
            ):
                raise
            return [read for part in parts for read in self._read_in_parts(part, splits + 1)]

    def _send(self, request: MetricRequest) -> MetricReply:
        if self._closing.is_set():
            raise SourceError(_("ocimon is shutting down."))
        with self._lock:
            self._spent["requests"] += 1
        reply = self.source.read(request)
        points = int(np.isfinite(reply.values.to_numpy(float)).sum()) + reply.dropped_points
        with self._lock:
            self._spent.update(points=points, samples=points * SAMPLES_A_MINUTE * (request.step // MINUTE))
        return _watched_part(reply, self.tracker.fleet) if request.subtree and not request.pools else reply


def _of_kind(fleet: Fleet, metric: Metric) -> Fleet:
    """The planner takes a fleet's instances for whatever has the metric."""
    return fleet if metric.kind == INSTANCE else replace(fleet, instances=fleet.of_kinds(metric.kind))


def _watched_part(reply: MetricReply, fleet: Fleet) -> MetricReply:
    if fleet.tenancy_id or not reply.sightings:
        return reply
    rows = [row for row, seen in enumerate(reply.sightings) if seen.compartment_id in fleet.compartments]
    return replace(reply, values=reply.values.iloc[rows], sightings=[reply.sightings[row] for row in rows])


def _extended(earlier: Window | None, window: Window) -> Window:
    """Two windows that touch become one. Otherwise the earlier one is dropped."""
    if earlier and earlier.start <= window.end and window.start <= earlier.end:
        return Window(min(earlier.start, window.start), max(earlier.end, window.end))
    return window


def _is_denial(request: MetricRequest, error: SourceError) -> bool:
    """OCI may turn down a subtree with either status."""
    return isinstance(error, Denied) or (request.subtree and not request.pools and isinstance(error, Refused))
